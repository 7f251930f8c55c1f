"""How much each banner size raises or lowers a rate, whichever creative it shows."""

import numpy as np

from model.estimates.arrays import Floats, Mask, ratio, sums
from model.estimates.tally import Outcome, Tally

MOST_SIZES = 64  # Rarer ones are taken to have no effect.
PRIOR_VARIANCE = 0.5  # Of an effect's logarithm.
CREDIBLE = 2  # Standard errors.


def fit_size_effects(tally: Tally, outcome: Outcome) -> dict[int, float]:
    """Multipliers that average 1 over the account's traffic.

    Sizes are compared only within a creative (a conditional Poisson likelihood), so a size is not credited with
    the creatives that happen to run in it.
    """
    traffic = sums(tally.size, outcome.trials, len(tally.sizes))
    common = np.argsort(-traffic, kind="stable")[: min(MOST_SIZES, np.count_nonzero(traffic))]
    if len(common) < 2:
        return {}
    column = np.full(len(traffic), len(common))
    column[common] = np.arange(len(common))
    place = tally.creative * (len(common) + 1) + column[tally.size]
    trials, successes = (
        sums(place, values, tally.creatives * (len(common) + 1)).reshape(tally.creatives, -1)[:, :-1]
        for values in (outcome.trials, outcome.successes)
    )
    telling = (np.count_nonzero(trials, axis=1) > 1) & successes.any(axis=1)
    logs, covariance = _log_effects(trials[telling], successes[telling])

    # Row s of `average` takes the mean over the traffic of the family of size s.
    average = _families(trials[telling]) * traffic[common]
    average /= average.sum(1, keepdims=True)
    contrast = np.eye(len(common)) - average
    logs = contrast @ logs
    # An effect moves every creative that runs in the size, however well measured, so one in doubt is dropped.
    doubt = ratio(CREDIBLE**2 * np.diag(contrast @ covariance @ contrast.T), logs**2, 1)
    effects = np.exp(logs * (1 - np.minimum(doubt, 1) ** 2))
    effects /= average @ effects
    return {tally.sizes[s]: round(float(e), 6) for s, e in zip(common, effects, strict=True)}


def restated_trials(tally: Tally, outcome: Outcome, effects: dict[int, float]) -> Floats:
    """Each row's trials as the number that would bring as many successes in the account's mix of sizes."""
    return outcome.trials * np.array([effects.get(size, 1.0) for size in tally.sizes])[tally.size]


def _log_effects(trials: Floats, successes: Floats) -> tuple[Floats, Floats]:
    """The estimates and their covariance, by Newton's method on matrices shaped (creatives, sizes)."""
    by_creative, by_size = successes.sum(1, keepdims=True), successes.sum(0)
    effects = np.zeros(trials.shape[1])
    for _ in range(30):
        shares = trials * np.exp(effects)
        shares /= shares.sum(1, keepdims=True)
        expected = shares * by_creative
        curvature = np.diag(expected.sum(0) + 1 / PRIOR_VARIANCE) - expected.T @ shares
        step = np.linalg.solve(curvature, by_size - expected.sum(0) - effects / PRIOR_VARIANCE)
        longest = np.abs(step).max()
        effects += step / max(longest, 1)
        if longest < 1e-4:
            break
    return effects, np.linalg.inv(curvature)


def _families(trials: Floats) -> Mask:
    """Which sizes are connected through creatives that ran in both. Nothing is known of one family against another."""
    linked = (trials.T @ trials > 0) | np.eye(trials.shape[1], dtype=bool)
    for _ in range(MOST_SIZES.bit_length()):
        linked = linked @ linked
    return linked
