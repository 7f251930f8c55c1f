"""The paper's measures of a forecast, and two that ask whether it found the better wording."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.metrics import ndcg_score

from model.estimates.arrays import Floats, Ints, numbered, ratio
from model.evidence import Examples

TOP_SHARE, LEAST_TOP = 0.01, 5
CLEAR = 1.96  # Standard errors between two creatives' rates.


@dataclass(frozen=True)
class Outcomes:
    """A table's results. The main outcome is conversions, or clicks in a table that has none."""

    examples: Examples

    @cached_property
    def converts(self) -> bool:
        return bool(self.examples.conversions.any())

    @cached_property
    def counts(self) -> Floats:
        return self.examples.conversions if self.converts else self.examples.clicks

    @cached_property
    def cvr(self) -> Floats:
        return ratio(self.examples.conversions, self.examples.clicks).clip(max=1)

    @cached_property
    def campaign(self) -> Ints:
        return numbered(creative.campaign_id for creative in self.examples.creatives)[1]


@dataclass(frozen=True)
class Forecast:
    """What a model says of some creatives; None for what it does not predict."""

    label: Floats | None = None  # The main outcome, log-normalised.
    expected: Floats | None = None  # The same as a count. A model of rates is told the impressions, for this alone.
    clicks: Floats | None = None  # Anything that orders them by clicks.
    cvr: Floats | None = None


def log_normalised(counts: Floats, among: Floats) -> Floats:
    """From 0, for none, to 1 for the largest of `among`."""
    return np.log1p(counts) / np.log1p(among.max())


def as_counts(labels: Floats, among: Floats) -> Floats:
    return np.expm1(labels.clip(0) * np.log1p(among.max()))


def measure(forecast: Forecast, outcomes: Outcomes, rows: Ints) -> dict[str, float]:
    """Leaves out what the forecast or the rows give no means to measure."""
    counts, clicks = outcomes.counts[rows], outcomes.examples.clicks[rows]
    shown, campaign = outcomes.examples.impressions[rows], outcomes.campaign[rows]
    figures = {}
    if forecast.label is not None:
        label = log_normalised(counts, outcomes.counts)
        squares = np.square(forecast.label - label)
        top = np.argsort(-counts, kind="stable")[: max(math.ceil(TOP_SHARE * len(rows)), LEAST_TOP)]
        figures["mse"], figures["mse_converting"] = _mean(squares), _mean(squares[counts > 0])
        figures["ndcg"], figures["ndcg_top"] = ndcg(label, forecast.label), ndcg(label[top], forecast.label[top])
        figures["pairs"] = pair_accuracy(forecast.label, *clear_pairs(counts, shown, campaign))
    if forecast.expected is not None and counts.any():
        figures["calibration"] = forecast.expected.sum() / counts.sum()
    if forecast.clicks is not None and outcomes.converts:
        figures["click_pairs"] = pair_accuracy(forecast.clicks, *clear_pairs(clicks, shown, campaign))
    if forecast.cvr is not None:
        figures["ndcg_cvr"] = ndcg(outcomes.cvr[rows][clicks > 0], forecast.cvr[clicks > 0])
    return {name: float(value) for name, value in figures.items() if not math.isnan(value)}


def ndcg(gains: Floats, scores: Floats) -> float:
    """Ties share their gains, so equal scores give exactly what a random order can expect."""
    return float(ndcg_score([gains], [scores])) if len(gains) > 1 and gains.any() else math.nan


def clear_pairs(successes: Floats, trials: Floats, campaign: Ints) -> tuple[Ints, Ints]:
    """Winners and losers: siblings whose rates differ by more than chance explains."""
    members = sparse.csr_array((np.ones(len(campaign), bool), (np.arange(len(campaign)), campaign)))
    one, other = (members @ members.T).nonzero()
    rate = successes / trials
    pooled = ((successes[one] + successes[other]) / (trials[one] + trials[other])).clip(max=1)
    clear = rate[one] - rate[other] > CLEAR * np.sqrt(pooled * (1 - pooled) * (1 / trials[one] + 1 / trials[other]))
    return one[clear], other[clear]


def pair_accuracy(scores: Floats, winners: Ints, losers: Ints) -> float:
    """A tie is half right."""
    return _mean((np.sign(scores[winners] - scores[losers]) + 1) / 2)


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else math.nan
