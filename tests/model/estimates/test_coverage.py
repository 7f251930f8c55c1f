from pathlib import Path

import numpy as np
import polars as pl
import pytest

from benchmarks.estimates_coverage import streamed, thinned
from model.estimates.examples import ledger_of
from model.estimates.levels import fit_levels
from model.estimates.scoring import score_account
from model.simulation.ads import simulate_ads, simulate_predictions, simulate_totals
from schemas.creatives import Creative, Totals

UPWORTHY = Path(__file__).parents[4] / "shared/data/upworthy.csv.gz"


@pytest.mark.parametrize("impressions", [100, 3000, 100_000])
@pytest.mark.parametrize("error", [None, 0.15, 2.0], ids=["no model", "good model", "useless model"])
def test_intervals_of_a_report_hold_nine_in_ten_true_rates(impressions, error):
    ads = simulate_ads(4000)
    ledger = ledger_of(simulate_totals(ads, impressions, seed=1))
    if error:
        for entry, prediction in zip(ledger.entries, simulate_predictions(ads, 2, error), strict=True):
            entry.prediction = prediction
    pairs = list(zip(score_account(ledger), ads, strict=True))
    assert 0.87 <= np.mean([score.ctr.low <= ad.ctr <= score.ctr.high for score, ad in pairs]) <= 0.93
    # Under one conversion each says little about how creatives differ, and the intervals then err on the wide side.
    most = 0.95 if impressions == 100 else 0.93
    assert 0.87 <= np.mean([score.cvr.low <= ad.cvr <= score.cvr.high for score, ad in pairs]) <= most


def test_intervals_of_a_stream_with_sizes_and_delays_hold_nine_in_ten_true_rates():
    running, _ = streamed(1500, 700, predicted=True, seed=0)
    assert np.mean(running, axis=0) == pytest.approx([0.9, 0.9], abs=0.03)


def test_the_spread_of_creatives_is_found_from_half_a_click_each():
    random = np.random.default_rng(0)
    rates = 0.01 * random.gamma(3, 1 / 3, 4000).repeat(4) * random.gamma(50, 1 / 50, 16_000)
    clicks = random.binomial(50, rates).tolist()
    prior = fit_levels(ledger_of([(Creative(str(i), str(i // 4), "t"), Totals(50, n)) for i, n in enumerate(clicks)]))
    assert prior.ctr.plain.within < 0.08
    assert prior.ctr.plain.between == pytest.approx(1 / 3, rel=0.2)


@pytest.mark.skipif(not UPWORTHY.exists(), reason="needs ../shared/data/upworthy.csv.gz")
@pytest.mark.parametrize("share", [0.01, 0.2])
def test_intervals_are_right_on_real_counts(share):
    assert 0.87 <= thinned(pl.read_csv(UPWORTHY), share) <= 0.93
