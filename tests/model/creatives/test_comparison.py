from itertools import permutations

import numpy as np
import pytest

from model.creatives.comparison.folds import separate_folds
from model.creatives.comparison.metrics import Forecast, Outcomes, clear_pairs, log_normalised, measure, ndcg
from model.simulation.ads import simulate_ads
from schemas.creatives import Creative
from schemas.errors import UserError


def test_folds_share_no_campaign_and_no_text():
    creatives = [ad.creative for ad in simulate_ads(600)]
    creatives += [Creative(str(n), f"own{n}", title) for n, title in enumerate(["Sale", "ＳＡＬＥ", "sale"] * 3)]
    folds = separate_folds(creatives)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(creatives)))
    for training, test in folds:
        for key in (lambda c: c.campaign_id, lambda c: (c.title, c.description)):
            assert not {key(creatives[row]) for row in training} & {key(creatives[row]) for row in test}
        assert (test >= 600).sum() in (0, 9)


def test_campaigns_that_all_share_a_text_cannot_be_split():
    with pytest.raises(UserError, match="the table has 1"):
        separate_folds([Creative(str(n), str(n), "sale") for n in range(20)])


def test_equal_scores_give_the_mean_ndcg_of_all_orders():
    gains = np.array([3.0, 0, 1, 0])
    assert ndcg(gains, np.zeros(4)) == pytest.approx(
        np.mean([ndcg(gains, np.array(o)) for o in permutations(range(4))])
    )
    assert ndcg(gains, np.array([1, 0, 2, 0])) == pytest.approx((1 + 3 / np.log2(3)) / (3 + 1 / np.log2(3)))


def test_clear_pairs_are_siblings_whose_rates_differ_beyond_chance():
    winners, losers = clear_pairs(np.array([50, 52, 100, 900]), np.array([1e3, 1e3, 1e4, 1e3]), np.array([0, 0, 0, 1]))
    assert sorted(zip(winners, losers, strict=True)) == [(0, 2), (1, 2)]


def test_the_results_themselves_are_a_perfect_forecast(examples):
    outcomes, rows = Outcomes(examples), np.arange(len(examples.creatives))
    label = log_normalised(examples.conversions, examples.conversions)
    forecast = Forecast(label, examples.conversions, examples.clicks / examples.impressions, outcomes.cvr)
    figures = measure(forecast, outcomes, rows)
    # Counts are partly budget, so even the true ones do not order every pair of rates.
    assert 0.7 < figures.pop("pairs") < 0.95
    perfect = dict.fromkeys(["ndcg", "ndcg_top", "ndcg_cvr", "click_pairs", "calibration"], 1)
    assert figures == pytest.approx(perfect | {"mse": 0, "mse_converting": 0})
