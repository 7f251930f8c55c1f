"""What to expect of a creative before its own results: rate = baseline × campaign level × the creative's own luck.

The baseline is the goal's typical rate, tilted by the prediction where there is one. Both other factors average 1,
and their variances, fitted by marginal likelihood, set the prior's strength.
"""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from scipy.special import gammaln

from model.estimates.arrays import Floats, Ints, Mask, last_rows, later_sums, ratio, sums

LOWEST_RATE, HIGHEST_RATE = 1e-9, 0.99
WIDEST = 2.0  # The relative variance of a rate about which nothing is known.
NARROWEST = 1e-3
FEWEST_DRAWS = 10  # With fewer, a fitted variance is mostly the default.
FITTED_CREATIVES = 16_000  # More would not sharpen four numbers.


class Baseline(Struct, frozen=True):
    """`rate` is for a creative whose log prediction is `centre`; `doubt` is its relative variance."""

    rate: float
    centre: float
    doubt: float


class Prior(Struct, frozen=True):
    baselines: dict[str, Baseline] = {}
    slope: float = 1.0  # Of the log rate on the log prediction.
    within: float = 0.15  # Relative variance of creatives in a campaign.
    between: float = 0.2  # Relative variance of campaigns.


@dataclass(frozen=True)
class Sample:
    """Creatives with their effective counts. `guess` is the held-out prediction, or one constant."""

    goals: list[str]
    goal: Ints
    campaign: Ints
    guess: Floats
    trials: Floats
    successes: Floats

    def __getitem__(self, rows: Mask | Ints) -> Sample:
        columns = (self.goal, self.campaign, self.guess, self.trials, self.successes)
        return Sample(self.goals, *(column[rows] for column in columns))  # type: ignore[arg-type]


def baseline_rates(prior: Prior, goals: list[str], goal: Ints, guess: Floats) -> tuple[Floats, Floats]:
    """Each creative's baseline and the variance of its campaign's level. For an unknown goal, the guess stands."""
    known = [prior.baselines.get(name, Baseline(np.nan, 0, 0.5)) for name in goals]
    rate, centre, doubt = np.array([(b.rate, b.centre, b.doubt) for b in known]).reshape(-1, 3)[goal].T
    tilted = rate * np.exp(prior.slope * (np.log(guess) - centre))
    return np.clip(np.where(np.isnan(rate), guess, tilted), LOWEST_RATE, HIGHEST_RATE), prior.between + doubt


def testimony(campaign: Ints, expected: Floats, successes: Floats, within: Floats | float) -> Floats:
    """What each creative says of its campaign's level, as two rows: successes, and those expected.

    Both are scaled down, since even endless results of one creative are only one draw from its campaign.
    """
    weight = 1 / (1 + within * expected)
    level = (np.bincount(campaign, weight * successes) + 1) / (np.bincount(campaign, weight * expected) + 1)
    return np.stack([successes, expected]) / (1 + within * expected * level[campaign])


def beta_prior(
    baseline: Floats, siblings: Floats, within: Floats | float, between: Floats | float
) -> tuple[Floats, Floats]:
    """Alpha and beta, given the summed `testimony` of the campaign's other creatives."""
    successes, expected = siblings + 1 / between
    mean = np.clip(baseline * successes / expected, LOWEST_RATE, HIGHEST_RATE)
    variance = np.minimum(within + (1 + within) / successes, WIDEST)
    return 1 / (variance * (1 - mean)), 1 / (variance * mean)


def fit_prior(sample: Sample) -> Prior:
    sample = sample[sample.trials > 0]
    if not len(sample.trials):
        return Prior()
    rough = _with_baselines(Prior(slope=0), sample)
    return _with_baselines(_with_spreads(rough, _thinned(sample)), sample)


def _with_baselines(prior: Prior, sample: Sample) -> Prior:
    """Each goal's typical rate, in which no one creative or campaign counts for more than it can tell."""
    count, goal, campaign = len(sample.goals), sample.goal, sample.campaign
    members = np.bincount(goal, minlength=count)
    centre = ratio(sums(goal, np.log(sample.guess), count), members)
    exposure = sample.trials * np.exp(prior.slope * (np.log(sample.guess) - centre[goal]))
    # Half a success at the guessed rate keeps a goal without any from a rate of 0.
    pseudo = 1 / WIDEST
    weight = np.ones(len(goal))
    for _ in range(5):
        successes = sums(goal, weight * sample.successes, count) + pseudo
        rate = successes / (sums(goal, weight * exposure, count) + pseudo / np.exp(centre))
        expected = exposure * rate[goal]
        weight = 1 / (1 + prior.within * expected)
        weight /= 1 + prior.between * np.bincount(campaign, weight * expected)[campaign]
    baselines = {
        sample.goals[g]: Baseline(float(rate[g]), float(centre[g]), float(1 / successes[g]))
        for g in np.flatnonzero(members)
    }
    return Prior(baselines, prior.slope, prior.within, prior.between)


def _thinned(sample: Sample) -> Sample:
    """Whole campaigns as far as possible, sorted, each with its best-known creative last."""
    stride = -(-len(sample.trials) // FITTED_CREATIVES)
    rank = np.unique(sample.campaign, return_inverse=True)[1]
    sample = sample[rank % stride == 0]
    order = np.lexsort((sample.successes, sample.trials, sample.campaign))
    return sample[order[:: -(-len(order) // (2 * FITTED_CREATIVES))]]


def _with_spreads(prior: Prior, sample: Sample) -> Prior:
    """The slope and variances under which each creative is best foretold by the siblings that follow it."""
    from scipy.optimize import minimize  # Slow to import, and scoring alone does not need it.

    baseline = baseline_rates(prior, sample.goals, sample.goal, sample.guess)[0]
    centres = np.array([prior.baselines[name].centre if name in prior.baselines else 0 for name in sample.goals])
    tilt = np.log(sample.guess) - centres[sample.goal]
    last = last_rows(sample.campaign)
    # Beyond this many trials the likelihood only loses digits.
    scale = np.minimum(1e7 / sample.trials, 1)
    trials, successes = sample.trials * scale, sample.successes * scale
    # A shift of all baselines, the slope, and the log variances; and how far each may be expected to stray.
    usual = np.array([0, Prior().slope, np.log(prior.within), np.log(prior.between)])
    stray = np.array([1, 0.4, 1.2, 1.2])

    def loss(point: Floats) -> float:
        within, between = np.exp(point[2:])
        rate = np.minimum(baseline * np.exp(point[0] + (point[1] - prior.slope) * tilt), HIGHEST_RATE)
        siblings = later_sums(testimony(sample.campaign, rate * trials, successes, within), last)
        alpha, beta = beta_prior(rate, siblings, within, between)
        posterior = gammaln(alpha + successes) + gammaln(beta + trials - successes) - gammaln(alpha + beta + trials)
        likelihood = posterior - gammaln(alpha) - gammaln(beta) + gammaln(alpha + beta)
        return ((((point - usual) / stray) ** 2).sum() / 2 - likelihood.sum()) / len(trials)

    # Wild predictions would start the search among clipped rates, so it trusts them less the wider they range.
    start = usual * [1, 1 / (1 + tilt.var()), 1, 1]
    variances, offset = (np.log(NARROWEST), np.log(WIDEST)), loss(start)
    best = minimize(
        lambda point: loss(point) - offset,
        start,
        method="L-BFGS-B",
        bounds=[(-3, 3), (0.01, 3), variances, variances],
        # Sparse counts leave the loss nearly flat, so the tolerance is on the whole likelihood, not on each creative's.
        options={"eps": 1e-5, "ftol": 1e-3 / len(trials), "gtol": 0, "maxiter": 50},
    ).x
    # Few draws understate a variance (Bessel: one for each baseline) and leave it in doubt (Student: about two more).
    draws = np.maximum([len(trials), len(np.unique(last))], FEWEST_DRAWS)
    within, between = np.exp(best[2:]) * (1 + np.minimum((len(prior.baselines) + 2) / draws, 1))
    return Prior(prior.baselines, float(best[1]), float(within), float(between))
