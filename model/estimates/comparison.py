"""How each creative stands among its rivals: those of the same campaign and conversion goal."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, poch

from model.estimates.arrays import Floats, Ints, Mask, numbered, ratio, sums
from schemas.scores import Rate, Score

GRID_POINTS = 40
BELOW, ABOVE = 3.2, 5.0  # Standard deviations of a creative's distribution that the grid covers.
CREDIBLE = 1.2816  # Standard deviations for 90%, one-sided.


@dataclass(frozen=True)
class Comparison:
    """One value for each score, in order."""

    # That its true `score` is the highest. Sums to 1 among rivals.
    probability_best: Floats
    # Its ctr is credibly above its rivals' average, its cvr credibly below, and another has a higher `score`.
    wins_clicks_only: Mask


def compare(scores: Sequence[Score]) -> Comparison:
    """Pass every score of a campaign, and filter afterwards."""
    groups, group = numbered((score.campaign_id, score.conversion_goal) for score in scores)
    converts = (sums(group, np.array([score.cvr is None for score in scores]), len(groups)) == 0)[group]
    ctr = _moments([score.ctr for score in scores])
    cvr = np.where(converts, _moments([score.cvr or score.ctr for score in scores]), 1.0)
    mean, deviation = _normal(ctr * cvr)
    return Comparison(
        _probability_best(group, mean, deviation),
        converts & (_lead(group, ctr) > CREDIBLE) & (_lead(group, cvr) < -CREDIBLE) & (mean < _highest(group, mean)),
    )


def _moments(rates: list[Rate]) -> Floats:
    """The first two moments of each rate's cube root, which is close to normal and ranks as the rate does."""
    alpha, beta = np.array([rate.alpha for rate in rates]), np.array([rate.beta for rate in rates])
    powers = np.array([[1 / 3], [2 / 3]])
    return poch(alpha, powers) / poch(alpha + beta, powers)


def _normal(moments: Floats) -> tuple[Floats, Floats]:
    mean = moments[0]
    return mean, np.sqrt(np.maximum(moments[1] - mean**2, (1e-6 * mean) ** 2))


def _highest(group: Ints, values: Floats) -> Floats:
    highest = np.full(len(group), -np.inf)
    np.maximum.at(highest, group, values)
    return highest[group]


def _lead(group: Ints, moments: Floats) -> Floats:
    """By how many standard deviations each creative is above the average of its rivals."""
    mean, deviation = _normal(moments)
    rivals = np.bincount(group)[group] - 1
    average = ratio(np.bincount(group, mean)[group] - mean, rivals)
    variance = ratio(np.maximum(np.bincount(group, deviation**2)[group] - deviation**2, 0), rivals**2)
    return (mean - average) / np.sqrt(deviation**2 + variance) * (rivals > 0)


def _probability_best(group: Ints, mean: Floats, deviation: Floats) -> Floats:
    """Walks up the distribution of each group's maximum, and shares each step among those who made it.

    Every contender straddles the floor of that distribution, so steps that grow geometrically from the floor suit
    narrow and wide distributions alike.
    """
    probability = np.zeros(len(group))
    floor = _highest(group, mean - BELOW * deviation)
    contends = mean + ABOVE * deviation > floor
    group, mean, deviation = group[contends], (mean - floor)[contends], deviation[contends]
    first_step = -_highest(group, -deviation)
    growth = (1 + _highest(group, mean + ABOVE * deviation) / first_step) ** (1 / GRID_POINTS)

    won = np.zeros(len(group))
    own = log_ndtr(-mean / deviation)
    joint = np.bincount(group, own)[group]
    for step in range(1, GRID_POINTS + 1):
        own_next = log_ndtr((first_step * (growth**step - 1) - mean) / deviation)
        joint_next = np.bincount(group, own_next)[group]
        won += (np.exp(joint_next) - np.exp(joint)) * ratio(own_next - own, joint_next - joint)
        own, joint = own_next, joint_next
    probability[contends] = won / np.bincount(group, won)[group]
    return probability
