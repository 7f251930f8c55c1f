"""Counts restated as log odds with a known noise, so that what is learned is a rate, whatever the budget.

log odds = the goal's level + the campaign's + the creative's own. Linearising the binomial likelihood about the best
estimate of that sum makes every later fit a weighted least squares, also for creatives without a single success.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from model.creatives.inputs import FOLDS, folds_of
from model.estimates.arrays import Floats, Ints, numbered, ratio, sums
from model.evidence import Examples

COMPARISONS_A_DOUBT = 5
LEAST_BETWEEN = 0.1
_USUAL_VARIANCE, _USUAL_WEIGHT = 0.1, 2.0


@dataclass(frozen=True)
class Target:
    """One rate: clicks of impressions, or conversions of clicks. Each array has one value for each creative."""

    trials: Floats
    successes: Floats
    goals: list[str]
    goal: Ints
    campaign: Ints
    fold: Ints
    level: Floats  # One for each goal.
    odds: Floats  # Above the goal's level.
    weight: Floats  # The precision of `odds`, given the campaign's level.
    within: float  # Variances of log odds.
    between: float

    @cached_property
    def training(self) -> NDArray[np.bool_]:
        """(creatives, FOLDS): whether each head may learn from each creative."""
        return self.fold[:, None] != np.arange(FOLDS)

    @cached_property
    def wording(self) -> Whitening:
        """The more siblings there are to compare, the less heed is paid to differences between campaigns.

        So wording earns no credit for the campaigns that it happens to appear in, yet lone creatives still teach.
        """
        alone = ratio(self.weight, np.bincount(self.campaign, self.weight)[self.campaign])
        comparisons = float(self.within * self.weight @ (1 - alone))
        doubt = 1 + comparisons / COMPARISONS_A_DOUBT
        return Whitening(self.weight, self.campaign, doubt * max(self.between, LEAST_BETWEEN))

    @cached_property
    def plain(self) -> Whitening:
        return Whitening(self.weight, self.campaign, self.between)

    @cached_property
    def worth(self) -> Floats:
        """The share of its trials that a creative counts for: endless results of one ad are still one ad."""
        rate = ratio(self._per_goal(self.successes), self._per_goal(self.trials))[self.goal]
        return 1 / (1 + self.within * self.trials * rate * (1 - rate))

    def held_out(self, by_head: NDArray) -> NDArray:
        """From (creatives, FOLDS, ...), what the head that never saw each creative says."""
        return by_head[np.arange(len(self.fold)), self.fold]

    def levels(self, scores: Floats) -> Floats:
        """(goals, FOLDS): what each head adds to its `scores` to expect as many successes as there were."""
        share = self.worth / (1 + self.between * np.bincount(self.campaign, self.weight)[self.campaign])
        overall = (self._per_goal(share * self.successes) + 0.5) / (self._per_goal(share * self.trials) + 1)
        levels = np.repeat(logit(overall)[:, None], FOLDS, axis=1)
        for head, level in enumerate(levels.T):
            seen = share * self.training[:, head]
            # Half a success at the overall rate serves a head that has seen nothing of a goal.
            successes = self._per_goal(seen * self.successes) + 0.5
            for _ in range(12):
                rate, bare = expit(level[self.goal] + scores[:, head]), expit(level)
                expected = self._per_goal(seen * self.trials * rate) + 0.5 * bare / overall
                slope = self._per_goal(seen * self.trials * rate * (1 - rate)) + 0.5 * bare * (1 - bare) / overall
                level += np.clip((successes - expected) / slope, -1, 1)
        return levels

    def _per_goal(self, values: Floats) -> Floats:
        return sums(self.goal, values, len(self.goals))


class Whitening:
    """Makes errors independent and of unit variance, given that a campaign's creatives share one level."""

    def __init__(self, weight: Floats, campaign: Ints, between: float) -> None:
        self.between = between
        total = np.bincount(campaign, weight)[campaign]
        self.root = np.sqrt(weight).astype(np.float32)
        # Of a campaign's weighted mean, whitening removes the share 1 - 1 / sqrt(1 + between × total).
        self.shared = np.sqrt(ratio(weight * (1 - (1 + between * total) ** -0.5), total)).astype(np.float32)
        self._members = sparse.csr_array((self.shared, (np.arange(len(weight)), campaign)))

    def __call__(self, values: NDArray) -> NDArray:
        """`values` is shaped (creatives, columns)."""
        return self._centred(self.root[:, None] * values)

    def transposed(self, values: NDArray) -> NDArray:
        return self.root[:, None] * self._centred(values)

    def _centred(self, values: NDArray) -> NDArray:
        return values - self._members @ (self._members.T @ values)


def targets_of(examples: Examples) -> list[Target]:
    """Clicks, and then conversions if any goal has some."""
    creatives = examples.creatives
    campaign, fold = numbered(c.campaign_id for c in creatives)[1], folds_of(creatives)
    clicks = _target(examples.impressions, examples.clicks, [""], np.zeros_like(campaign), campaign, fold)
    goals, goal = numbered(c.conversion_goal or "" for c in creatives)
    conversions = np.minimum(examples.conversions, examples.matured_clicks)
    if not conversions.any():
        return [clicks]
    trials = examples.matured_clicks * (np.bincount(goal, conversions) > 0)[goal]
    return [clicks, _target(trials, conversions, goals, goal, campaign, fold)]


def _target(trials: Floats, successes: Floats, goals: list[str], goal: Ints, campaign: Ints, fold: Ints) -> Target:
    successes = np.minimum(successes, trials)
    level = logit((np.bincount(goal, successes) + 0.5) / (np.bincount(goal, trials) + 1))
    estimate, shift = level[goal], np.zeros(len(goal))
    within = between = _USUAL_VARIANCE
    for _ in range(25):
        rate = expit(estimate)
        information = trials * rate * (1 - rate)
        observed = estimate + ratio(successes - trials * rate, information)
        weight = information / (1 + within * information)
        total = np.bincount(campaign, weight)
        known = between * total / (1 + between * total)
        # Steps are bounded: far from the estimate, the linearisation overshoots.
        apart = weight * (1 - known)[campaign]
        level += ratio(np.bincount(goal, apart * (observed - level[goal])), np.bincount(goal, apart)).clip(-1, 1)
        shifts = known * ratio(np.bincount(campaign, weight * (observed - level[goal])), total)
        shift = shift + np.clip(shifts[campaign] - shift, -1, 1)
        own = within * weight * (observed - level[goal] - shift)
        estimate = estimate + np.clip(level[goal] + shift + own - estimate, -1, 1)
        freedom = within * weight * (1 - ratio(weight, total[campaign]) * known[campaign])
        within, between = _variance(own, freedom), _variance(shifts, known)
    odds = observed - level[goal]
    return Target(trials, successes, goals, goal, campaign, fold, level, odds, weight, within, between)


def _variance(effects: Floats, freedom: Floats) -> float:
    """MacKay's update: the effects' squares over the number of them that the data determine."""
    squares = np.square(effects.clip(-5, 5)).sum() + _USUAL_WEIGHT * _USUAL_VARIANCE
    return float(np.clip(squares / (freedom.sum() + _USUAL_WEIGHT), 0.003, 4))
