"""One rate, ctr or cvr: what the account says of it, and each creative's posterior."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct, field, structs

from model.estimates.arrays import Floats, Ints, numbered, rounded, sums
from model.estimates.drift import Drift, fit_drift
from model.estimates.fading import faded
from model.estimates.history import History, history_of
from model.estimates.priors import (
    HIGHEST_RATE,
    LOWEST_RATE,
    Prior,
    Sample,
    baseline_rates,
    beta_prior,
    fit_prior,
    testimony,
)
from model.estimates.sizes import fit_size_effects, restated_trials
from model.estimates.tally import Outcome, Tally, goals_of
from model.evidence import Entry, Ledger, Prediction

# Where an account starts; they are worth half a click and half a conversion.
FIRST_CTR, FIRST_CVR = 0.02, 0.05
SILENT = (0.0, 0.0)


class RateLevels(Struct, frozen=True):
    size_effects: dict[int, float] = {}
    drift: Drift = field(default_factory=Drift)
    # For creatives with a prediction, and for those without.
    predicted: Prior = field(default_factory=Prior)
    plain: Prior = field(default_factory=Prior)
    # Each campaign's summed testimony, and each creative's part of it, to be taken out of its own prior.
    campaigns: dict[str, tuple[float, float]] = {}
    parts: dict[str, tuple[float, float]] = {}


@dataclass(frozen=True)
class Subjects:
    """Creatives as one rate sees them. `prediction` is NaN where there is none."""

    entries: list[Entry]
    goals: list[str]
    goal: Ints
    prediction: Floats
    first_rate: float

    def guesses(self) -> tuple[Floats, Floats]:
        """The starting points for the `predicted` prior and for the `plain` one."""
        return np.clip(self.prediction, LOWEST_RATE, HIGHEST_RATE), np.full(len(self.goal), self.first_rate)


def prediction_of(entry: Entry) -> Prediction | None:
    return None if entry.creative.placeholder else entry.prediction


def subjects_of(ledger: Ledger) -> tuple[Subjects, Subjects]:
    """For ctr, which knows no goals, and for cvr."""
    entries = ledger.entries
    held_out = [(p.held_out_ctr, p.held_out_cvr) if p else (None, None) for p in map(prediction_of, entries)]
    ctr, cvr = np.array(held_out, np.float64).reshape(-1, 2).T
    return (
        Subjects(entries, [""], np.zeros(len(entries), np.int64), ctr, FIRST_CTR),
        Subjects(entries, *goals_of(ledger), cvr, FIRST_CVR),
    )


def fit_rate(subjects: Subjects, tally: Tally, outcome: Outcome) -> RateLevels:
    effects = fit_size_effects(tally, outcome)
    history = history_of(tally, outcome, restated_trials(tally, outcome, effects))
    drift = fit_drift(history)
    trials, successes = faded(history, drift)
    # A goal that has never had a success is not being measured.
    trials = trials * (sums(subjects.goal, successes, len(subjects.goals)) > 0)[subjects.goal]
    if not trials.any():
        return RateLevels()
    names, campaign = numbered(entry.creative.campaign_id for entry in subjects.entries)
    predicted, plain = (
        Sample(subjects.goals, subjects.goal, campaign, guess, trials, successes) for guess in subjects.guesses()
    )
    levels = RateLevels(effects, drift, fit_prior(predicted[~np.isnan(predicted.guess)]), fit_prior(plain))

    baseline, within, _ = _baselines(levels, subjects)
    parts = rounded(testimony(campaign, baseline * trials, successes, within), 6)
    totals = rounded(np.stack([sums(campaign, row, len(names)) for row in parts]), 9)
    ids = [entry.creative.creative_id for entry in subjects.entries]
    return structs.replace(levels, campaigns=_by_name(names, totals), parts=_by_name(ids, parts))


def posterior(levels: RateLevels, subjects: Subjects, tally: Tally, outcome: Outcome) -> tuple[Floats, Floats, History]:
    """Alpha and beta of each creative's current rate, and the history that they rest on."""
    creatives = [entry.creative for entry in subjects.entries]
    campaigns = np.array([levels.campaigns.get(c.campaign_id, SILENT) for c in creatives]).reshape(-1, 2)
    own = np.array([levels.parts.get(c.creative_id, SILENT) for c in creatives]).reshape(-1, 2)
    baseline, within, between = _baselines(levels, subjects)
    alpha, beta = beta_prior(baseline, np.maximum(campaigns - own, 0).T, within, between)
    history = history_of(tally, outcome, restated_trials(tally, outcome, levels.size_effects))
    trials, successes = faded(history, levels.drift)
    return alpha + successes, beta + (trials - successes), history


def _baselines(levels: RateLevels, subjects: Subjects) -> Floats:
    """Three rows: each creative's baseline, and the variances within and between campaigns."""
    choices = []
    for prior, guess in zip((levels.predicted, levels.plain), subjects.guesses(), strict=True):
        baseline, between = baseline_rates(prior, subjects.goals, subjects.goal, guess)
        choices.append(np.stack([baseline, np.full(len(guess), prior.within), between]))
    return np.where(np.isnan(subjects.prediction), choices[1], choices[0])


def _by_name(names: list[str], pairs: Floats) -> dict[str, tuple[float, float]]:
    return {name: pair for name, pair in zip(names, zip(*pairs.tolist(), strict=True), strict=True) if pair[1] > 0}
