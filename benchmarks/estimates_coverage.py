"""How often the 90% intervals hold the true rate: in simulation, and on a table of real counts, thinned.

python -m benchmarks.estimates_coverage [TABLE]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from scipy.stats import betabinom

from model.estimates.examples import ledger_of
from model.estimates.scoring import score_account
from model.evidence import DAY, Ledger
from model.simulation.ads import simulate_ads, simulate_predictions
from model.simulation.counts import FIRST_DAY, daily_ledger
from model.simulation.traffic import SIZE_EFFECTS, simulate_traffic
from schemas.creatives import Creative, Totals
from schemas.scores import Rate

START = FIRST_DAY * DAY


def inside(rate: Rate | None, truth: float) -> float:
    return np.nan if rate is None else float(rate.low <= truth <= rate.high)


def streamed(creatives: int, each: int, predicted: bool, seed: int) -> tuple[list, list]:
    """Three days of traffic, with conversions two hours behind; a fifth more creatives have not run yet."""
    ads = simulate_ads(creatives * 6 // 5, seed)
    np.random.default_rng(seed).shuffle(ads)
    traffic = simulate_traffic(ads[:creatives], creatives * each, START, START + 3 * DAY, seed, median_delay=7200)
    ledger = traffic.ledger(START + 3 * DAY)
    entries = ledger_of([(ad.creative, None) for ad in ads]).entries
    if predicted:
        for entry, prediction in zip(entries, simulate_predictions(ads, seed), strict=True):
            entry.prediction = prediction
    delays = np.pad(ledger.delays, ((0, len(ads) - creatives), (0, 0)))
    scores = score_account(Ledger(entries, ledger.cells, ledger.now, ledger.size_names, delays))
    mix = SIZE_EFFECTS[traffic.size].mean()  # Scores are stated for the sizes that the account really ran.
    hits = [(inside(s.ctr, ad.ctr * mix), inside(s.cvr, ad.cvr)) for s, ad in zip(scores, ads, strict=True)]
    return hits[:creatives], hits[creatives:]


def drifting(daily_drift: float, each_day: int) -> float:
    """Sixty days in which the log rate takes a random walk; the truth is the last day's."""
    ads = simulate_ads(3000)
    walk = np.random.default_rng(1).normal(0, daily_drift, (len(ads), 60, 1)).cumsum(axis=1)
    ctr = np.minimum(np.array([ad.ctr for ad in ads])[:, None, None] * np.exp(walk), 1)
    scores = score_account(daily_ledger([ad.creative for ad in ads], np.array(each_day), ctr))
    return float(np.mean([inside(s.ctr, truth) for s, truth in zip(scores, ctr[:, -1, 0], strict=True)]))


def thinned(table: pl.DataFrame, share: float) -> float:
    """Scores a random share of the impressions, and asks whether the others' clicks fall where the Beta says."""
    random = np.random.default_rng(0)
    impressions, clicks = table["impressions"].to_numpy(), table["clicks"].to_numpy()
    kept_clicks = random.binomial(clicks, share)
    kept = kept_clicks + random.binomial(impressions - clicks, share)
    creatives = [Creative(*map(str, row)) for row in table.select("creative_id", "campaign_id", "title").rows()]
    totals = map(Totals, kept.tolist(), kept_clicks.tolist(), strict=True)
    scores = score_account(ledger_of(list(zip(creatives, totals, strict=True))))
    others = betabinom(impressions - kept, [s.ctr.alpha for s in scores], [s.ctr.beta for s in scores])
    # Counts are discrete, so the observed one is placed at random within its own step of the distribution.
    position = others.cdf(clicks - kept_clicks) - random.random(len(scores)) * others.pmf(clicks - kept_clicks)
    return float(np.mean((position > 0.05) & (position < 0.95)))


def main(arguments: list[str]) -> None:
    print("creatives  impressions each  predictions    ctr    cvr  new ctr  new cvr")
    for creatives, each, seeds in ((1000, 100, 5), (1000, 1000, 5), (200, 20_000, 10), (20, 1000, 150)):
        for predicted in (False, True):
            runs = [streamed(creatives, each, predicted, seed) for seed in range(seeds)]
            running, new = (np.nanmean(np.concatenate(part), axis=0) for part in zip(*runs, strict=True))
            print(f"{creatives:9}  {each:16}  {predicted!s:11}", *(f"{x:6.1%} " for x in (*running, *new)))
    for drift in (0, 0.01, 0.03):
        shares = ", ".join(f"{drifting(drift, each):.1%} at {each} a day" for each in (100, 1000, 10_000))
        print(f"60 days, drifting {drift:.0%} a day: {shares}")
    for path in map(Path, arguments):
        table = pl.read_csv(path)
        for share in (0.01, 0.05, 0.2, 0.5):
            print(f"{path.name}, {share:.0%} of impressions: {thinned(table, share):.1%}")


if __name__ == "__main__":
    main(sys.argv[1:])
