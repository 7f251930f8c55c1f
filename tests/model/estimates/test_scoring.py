from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from scipy.stats import beta

from model.estimates.examples import ledger_of, training_examples
from model.estimates.levels import FORMAT_VERSION, Levels, fit_levels
from model.estimates.scoring import score_account, score_ledger
from model.evidence import Prediction
from model.hashing import NO_SIZE
from schemas.creatives import Creative, Totals
from schemas.errors import UserError
from tests.model.estimates.accounts import course, only, table


def test_an_empty_account_has_no_scores_or_examples():
    assert score_account(table()) == []
    assert training_examples(table(), Levels()).creatives == []


@pytest.mark.parametrize("row", [None, (0, 0), (0, 0, 0.0)])
def test_a_creative_without_impressions_gets_a_wide_estimate(row):
    score = only(table(row))
    assert 0 < score.ctr.low < score.ctr.mean / 3 and score.ctr.high > 2 * score.ctr.mean
    assert (score.cvr, score.predicted, score.lifetime, score.recent, score.by_size) == (None, None, None, None, {})


def test_a_lone_creative_gets_its_own_rates():
    score = only(table((100_000, 7000, 700)))
    assert (score.ctr.mean, score.cvr.mean, score.score) == pytest.approx((0.07, 0.1, 7), rel=0.01)
    assert (score.ctr.low, score.ctr.high) == pytest.approx(beta.ppf([0.05, 0.95], score.ctr.alpha, score.ctr.beta))


@pytest.mark.parametrize("conversions", [None, 0.0])
def test_without_conversions_the_score_is_clicks_per_thousand(conversions):
    ledger = table((5000, 50, conversions), (5000, 150, conversions), None)
    for score in score_account(ledger):
        assert score.cvr is None
        assert score.score == pytest.approx(1000 * score.ctr.mean)
    assert not training_examples(ledger, fit_levels(ledger)).matured_clicks.any()


def test_a_goal_without_conversions_is_untouched_by_one_with_them():
    rows = [(Creative(goal, "c", goal, conversion_goal=goal), Totals(5000, 100, n)) for goal, n in (("a", 9), ("b", 0))]
    ledger = ledger_of(rows)
    assert [score.cvr is None for score in score_account(ledger)] == [False, True]
    assert training_examples(ledger, fit_levels(ledger)).matured_clicks.tolist() == [100, 0]


def test_a_stream_without_conversions_does_not_dilute_a_reports():
    ledger = course([0.03] * 10)
    ledger.entries[0].imported = table((10_000, 300, 30)).entries[0].imported
    assert only(ledger).cvr.mean == pytest.approx(0.1, rel=0.05)


def test_fractional_conversions_count_as_fractions():
    rates = [score.cvr.mean for score in score_account(table((900, 40, 2), (900, 40, 2.5), (900, 40, 3)))]
    assert rates[0] < rates[1] < rates[2]


def test_more_conversions_than_clicks_give_a_high_rate_below_one():
    excess, usual = score_account(table((1000, 20, 55.5), (1000, 20, 2)))
    assert usual.cvr.mean < 0.5 < excess.cvr.mean <= excess.cvr.high <= 1
    assert excess.imported.conversions == 55.5


def test_twenty_rows_rank_a_lucky_small_ad_below_a_proven_one():
    *_, proven, lucky = score_account(table(*[(3000, 45 + 2 * i) for i in range(18)], (20_000, 800), (10, 1)))
    assert lucky.lifetime.ctr > proven.lifetime.ctr
    assert lucky.ctr.mean < proven.ctr.low


def test_the_prediction_is_the_estimate_until_results_come():
    ledger = table(None, (200_000, 2000, 20))
    for entry in ledger.entries:
        entry.prediction = Prediction(0.05, 0.2, 0.05, 0.2, [])
    new, run = score_ledger(ledger, Levels(), "3", 8, datetime.now(UTC))
    assert (new.ctr.mean, new.cvr.mean, new.score) == pytest.approx((0.05, 0.2, 10))
    assert (run.ctr.mean, run.cvr.mean) == pytest.approx((0.01, 0.01), rel=0.1)
    assert (run.predicted.ctr, run.model_version, run.sequence) == (0.05, "3", 8)


def test_a_prediction_that_learnt_the_creatives_results_does_not_count_them_twice():
    def scored(ctr):
        ledger = table((1000, 60), (1000, 20))
        for entry in ledger.entries:
            entry.prediction = Prediction(ctr, None, 0.03, None, [])
        return [score.ctr for score in score_account(ledger)]

    assert scored(0.06) == scored(0.03)


def test_a_placeholder_has_no_prediction_and_teaches_nothing():
    ledger = ledger_of([(Creative("a", "c", "a", placeholder=True), Totals(100, 5))])
    ledger.entries[0].prediction = Prediction(0.5, None, 0.5, None, [])
    assert only(ledger).predicted is None
    assert training_examples(ledger, fit_levels(ledger)).creatives == []


def test_rates_by_size_are_plain_counts():
    ledger = course([0.02, 0.02], each_day=1000)
    ledger.cells["size"][1], ledger.cells["clicks"], ledger.cells["conversions"] = NO_SIZE, [10, 40], [1, 10]
    assert msgspec.to_builtins(only(ledger).by_size) == {
        "320x50": {"impressions": 1000, "clicks": 10, "ctr": 0.01, "cvr": 0.1},
        "unknown": {"impressions": 1000, "clicks": 40, "ctr": 0.04, "cvr": 0.25},
    }


def test_counts_in_the_trillions_keep_their_order():
    scores = score_account(table((10**13, 2 * 10**11, 1e10), (10**13, 3 * 10**11, 1e10), (5, 0, 0)))
    assert np.array([score.ctr.mean for score in scores[:2]]) == pytest.approx([0.02, 0.03])


def test_levels_from_a_later_kikime_are_refused():
    with pytest.raises(UserError, match="upgrade kikime"):
        msgspec.convert({"format_version": FORMAT_VERSION + 1}, Levels)
