"""Simulated histories that could mislead: a Simpson's paradox, changes of size mix, noisy days, and real wear.

python -m benchmarks.estimates_history
"""

import numpy as np

from model.estimates.scoring import score_account
from model.simulation.ads import simulate_ads
from model.simulation.counts import daily_ledger
from schemas.creatives import Creative

DAYS = 28
EFFECTS = np.array([0.5, 1.5])


def simpson(impressions: int, seed: int) -> tuple[bool, bool]:
    """The better of two ads, by 25% in each size, runs mostly in the poor size. Is it first as counted? As scored?"""
    shown = np.array([[[0.9, 0.1]], [[0.1, 0.9]]]) * impressions
    ctr = np.array([0.025, 0.02])[:, None, None] * EFFECTS
    better, worse = score_account(daily_ledger([Creative(name, "c", name) for name in "ab"], shown, ctr, seed))
    return better.counts.clicks > worse.counts.clicks, better.score > worse.score


def wear(each_day: int, course: np.ndarray, mix: np.ndarray) -> tuple[float, float]:
    """The share flagged, and the median of estimate over truth, when ads of 2% follow `course` and `mix`."""
    creatives = [ad.creative for ad in simulate_ads(4000)]
    ctr = 0.02 * np.broadcast_to(course, (len(creatives), len(mix)))
    shown = np.broadcast_to(np.stack([mix, 1 - mix], axis=-1) * each_day, (*ctr.shape, 2))
    scores = score_account(daily_ledger(creatives, shown, ctr[:, :, None] * EFFECTS))
    truth = ctr[:, -1] * (np.array([mix.mean(), 1 - mix.mean()]) @ EFFECTS)
    return float(np.mean([s.worn_out for s in scores])), float(np.median([s.ctr.mean for s in scores] / truth))


def main() -> None:
    for impressions in (10_000, 100_000):
        counted, scored = np.mean([simpson(impressions, seed) for seed in range(200)], axis=0)
        print(f"Simpson's paradox, {impressions} impressions each: right {counted:.0%} counted, {scored:.0%} scored")

    day, even = np.arange(DAYS), np.full(DAYS, 0.5)
    histories = {
        "steady": (np.ones(DAYS), even),
        "days that vary by 10%": (np.random.default_rng(0).lognormal(0, 0.1, (4000, DAYS)), even),
        "days that vary by 25%": (np.random.default_rng(0).lognormal(0, 0.25, (4000, DAYS)), even),
        "weekends down 30%": (np.where(day % 7 < 5, 1, 0.7), even),
        "moved to the poor size": (np.ones(DAYS), np.where(day < DAYS - 7, 0.1, 0.9)),
        "down 30% for a week": (np.where(day < DAYS - 7, 1, 0.7), even),
        "halved for a week": (np.where(day < DAYS - 7, 1, 0.5), even),
        "halved for three days": (np.where(day < DAYS - 3, 1, 0.5), even),
        "halved gradually": (0.5 ** (day / (DAYS - 1)), even),
    }
    print("Flagged (estimate / last day's rate) at 200, 2,000 and 20,000 impressions a day")
    for name, history in histories.items():
        results = (wear(each_day, *history) for each_day in (200, 2000, 20_000))
        print(f"{name:24}", *(f"{flagged:8.2%} ({ratio:.2f})" for flagged, ratio in results))
    first_week = (wear(each_day, np.where(day[:7] < 5, 1, 0.7), even[:7]) for each_day in (200, 2000, 20_000))
    print(f"{'a first weekend down 30%':24}", *(f"{flagged:8.2%} ({ratio:.2f})" for flagged, ratio in first_week))


if __name__ == "__main__":
    main()
