"""Conversions foretold at a cut-off, against those that came in the end, for the clicks made by then.

python -m benchmarks.estimates_delay talkingdata.csv.gz
"""

import sys

import numpy as np
import polars as pl

from model.estimates.examples import training_examples
from model.estimates.levels import fit_levels
from model.evidence import DAY, HOUR
from model.simulation.ads import Ad, simulate_ads
from model.simulation.traffic import Traffic, simulate_traffic
from schemas.creatives import Creative


def talkingdata(path: str) -> Traffic:
    """Each app is a creative. The log holds clicks only, so each is its own impression."""
    log = pl.read_csv(path).sort("click_time")
    clicked_at, converted_at = (
        log[name].replace("", None).str.to_datetime().dt.epoch("s").cast(float).fill_null(np.inf).to_numpy()
        for name in ("click_time", "attributed_time")
    )
    apps, app = np.unique(log["app"].to_numpy(), return_inverse=True)
    ads = [Ad(Creative(str(name), str(name), str(name)), 0, 0) for name in apps]
    return Traffic(ads, "log", app, np.zeros_like(app), app, clicked_at, clicked_at, converted_at)


def cut(traffic: Traffic, now: float) -> tuple[float, float, float]:
    """Conversions seen by `now`, foretold from the corrected rates, and eventual."""
    ledger = traffic.ledger(now)
    examples = training_examples(ledger, fit_levels(ledger))
    foretold = examples.conversions * examples.clicks / np.maximum(examples.matured_clicks, 1e-9)
    eventual = np.isfinite(traffic.converted_at[traffic.clicked_at < now]).sum()
    return examples.conversions.sum(), foretold.sum(), eventual


def report(name: str, traffic: Traffic, hours: list[int]) -> np.ndarray:
    rows = np.array([cut(traffic, traffic.shown_at[0] + hour * HOUR) for hour in hours])
    print(f"{name}\nhours     seen  foretold  eventual")
    for hour, (seen, foretold, eventual) in zip(hours, rows, strict=True):
        print(f"{hour:5} {seen:8.0f} {foretold:9.1f} {eventual:9.0f}")
    return rows


def main(path: str) -> None:
    traffic = talkingdata(path)
    report("TalkingData", traffic, [6, 12, 24, 36, 48, 60, 71])
    rows = np.array([cut(traffic, traffic.shown_at[0] + hour * HOUR) for hour in range(12, 72)])
    errors = rows[:, :2] / rows[:, 2:] - 1
    for name, error in zip(("uncorrected", "corrected"), errors.T, strict=True):
        print(f"Hourly cuts from 12 to 71, {name}: bias {error.mean():+.1%}, mean error {np.abs(error).mean():.1%}")
    simulated = simulate_traffic(simulate_ads(200), 3_000_000, 0, 14 * DAY, median_delay=12 * HOUR)
    report("Simulated, median delay 12 hours", simulated, [12, 24, 72, 168, 336])


if __name__ == "__main__":
    main(sys.argv[1])
