"""The time to fit levels, score and compare simulated accounts.

python -m benchmarks.estimates_speed
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from timeit import repeat, timeit

import msgspec
import numpy as np

from model.estimates.comparison import compare
from model.estimates.levels import fit_levels
from model.estimates.scoring import score_gists, score_ledger
from model.evidence import DELAY_BUCKETS, Ledger
from model.simulation.ads import simulate_ads, simulate_predictions
from model.simulation.counts import daily_ledger
from model.simulation.traffic import SIZE_EFFECTS


def account(creatives: int, days: int) -> Ledger:
    ads = simulate_ads(creatives)
    ctr = np.array([ad.ctr for ad in ads])[:, None, None] * SIZE_EFFECTS
    ledger = daily_ledger([ad.creative for ad in ads], np.full((1, days, 1), 100), ctr)
    for entry, prediction in zip(ledger.entries, simulate_predictions(ads), strict=True):
        entry.prediction = prediction
    random, cells = np.random.default_rng(0), ledger.cells
    cells["conversions"] = random.binomial(cells["clicks"], np.array([ad.cvr for ad in ads])[cells["creative"]])
    delays = np.zeros((creatives, DELAY_BUCKETS), np.int32)
    np.add.at(delays, (cells["creative"], random.integers(10, 28, len(cells))), cells["conversions"])
    return replace(ledger, delays=delays)


def milliseconds(work: Callable[[], object]) -> str:
    """The median of nine runs, or one run if that takes long."""
    first = timeit(work, number=1)
    return f"{1000 * (first if first > 0.7 else np.median(repeat(work, number=1, repeat=9))):10.1f}"


def main() -> None:
    print("creatives  cells each     fit ms   score ms   gists ms compare ms  levels kB")
    for creatives, days in ((1, 10), (1000, 10), (1000, 100), (100_000, 10)):
        ledger = account(creatives, days)
        levels = fit_levels(ledger)
        score = partial(score_ledger, ledger, levels, "1", 1, datetime.now(UTC))
        scores = score()
        work = partial(fit_levels, ledger), score, partial(score_gists, ledger, levels), partial(compare, scores)
        size = len(msgspec.json.encode(levels)) / 1000
        print(f"{creatives:9}  {3 * days:10}", *map(milliseconds, work), f"{size:10.0f}")
    together = [msgspec.structs.replace(each, campaign_id="one", conversion_goal=None) for each in scores]
    print(f"compare, {len(together)} in one campaign: {milliseconds(partial(compare, together)).strip()} ms")


if __name__ == "__main__":
    main()
