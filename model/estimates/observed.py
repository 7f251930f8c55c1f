"""The plain rates that stand beside the estimates: over a creative's life, lately, and by banner size."""

import numpy as np

from model.estimates.arrays import Floats, ratio, rounded, sums
from model.estimates.placements import Placements
from model.estimates.tally import Tally
from model.hashing import NO_SIZE
from schemas.scores import Observed


def lifetime(tally: Tally, placements: Placements) -> list[Observed | None]:
    imported = [x for o in (tally.clicks, tally.conversions) for x in (o.imported_trials, o.imported_successes)]
    return _observed(*(placements.per_creative(placements.earlier + placements.recent) + imported))


def lately(placements: Placements) -> list[Observed | None]:
    return _observed(*placements.per_creative(placements.recent))


def by_size(tally: Tally, placements: Placements, size_names: dict[int, str]) -> list[dict[str, Observed]]:
    names = ["unknown" if size == NO_SIZE else size_names.get(size, f"#{size}") for size in tally.sizes]
    results: list[dict[str, Observed]] = [{} for _ in range(tally.creatives)]
    rates = _observed(*(placements.earlier + placements.recent))
    for creative, size, observed in zip(placements.creative.tolist(), placements.size.tolist(), rates, strict=True):
        if observed:
            results[creative][names[size]] = observed
    return results


def daily(tally: Tally) -> list[dict[int, Observed]]:
    """Each creative's results by day since the epoch, in order."""
    days, day = np.unique(np.stack([tally.creative, tally.day], axis=1), axis=0, return_inverse=True)
    results: list[dict[int, Observed]] = [{} for _ in range(tally.creatives)]
    rates = _observed(*(sums(day, column, len(days)) for column in tally.counts))
    for (creative, number), observed in zip(days.tolist(), rates, strict=True):
        if observed:
            results[creative][number] = observed
    return results


def _observed(impressions: Floats, clicks: Floats, matured: Floats, conversions: Floats) -> list[Observed | None]:
    ctr = rounded(np.minimum(ratio(clicks, impressions), 1), 4)
    cvr = rounded(np.minimum(ratio(conversions, matured, -1), 1), 4)
    return [
        Observed(int(shown), int(clicked), click_rate, None if conversion_rate < 0 else conversion_rate)
        if shown
        else None
        for shown, clicked, click_rate, conversion_rate in zip(
            impressions.tolist(), clicks.tolist(), ctr.tolist(), cvr.tolist(), strict=True
        )
    ]
