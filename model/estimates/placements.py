"""Each creative's results in each of its banner sizes, lately and before."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from model.estimates.arrays import Floats, Ints, Mask, distinct, sums
from model.estimates.tally import Tally


@dataclass(frozen=True)
class Placements:
    """One column for each pair of creative and size that occurs. The rows are those of `Tally.counts`."""

    creatives: int
    creative: Ints
    size: Ints
    earlier: Floats
    recent: Floats

    def per_creative(self, rows: Iterable[Floats]) -> Floats:
        return np.stack([sums(self.creative, row, self.creatives) for row in rows])


def placements_of(tally: Tally, recent: Mask) -> Placements:
    width = max(len(tally.sizes), 1)
    pairs, pair = distinct(tally.creative * width + tally.size)
    place = pair + recent * len(pairs)
    totals = np.stack([sums(place, values, 2 * len(pairs)) for values in tally.counts])
    return Placements(tally.creatives, pairs // width, pairs % width, *np.hsplit(totals, 2))
