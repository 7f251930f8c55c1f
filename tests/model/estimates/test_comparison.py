import numpy as np
import pytest
from msgspec.structs import replace

from model.estimates.comparison import compare
from model.estimates.scoring import score_account
from tests.model.estimates.accounts import table


@pytest.mark.parametrize("seed", range(12))
def test_the_probability_of_being_best_matches_sampling(seed):
    random = np.random.default_rng(seed)
    shown = (10 ** random.uniform(0, 5.5, random.choice([2, 5, 30]))).astype(int)
    clicks = random.binomial(shown, 0.03 * random.lognormal(0, 0.3, len(shown)))
    conversions = random.binomial(clicks, 0.1 * (seed % 3 > 0))
    scores = score_account(table(*np.transpose([shown, clicks, conversions]).tolist()))
    draws = [
        np.prod([random.beta(rate.alpha, rate.beta, 100_000) for rate in (score.ctr, score.cvr) if rate], axis=0)
        for score in scores
    ]
    sampled = np.bincount(np.argmax(draws, axis=0), minlength=len(scores)) / 100_000
    assert compare(scores).probability_best == pytest.approx(sampled, abs=0.02)


def test_equals_share_the_probability():
    assert compare(score_account(table(*[(1000, 30, 3)] * 200))).probability_best == pytest.approx([0.005] * 200)


def test_rivals_share_a_campaign_and_a_goal():
    best, rival, *others = score_account(table((50_000, 2000, 200), *[(50_000, 500, 50)] * 3))
    others = [replace(others[0], campaign_id="other"), replace(others[1], conversion_goal="other")]
    assert compare([best, rival, *others]).probability_best == pytest.approx([1, 0, 1, 1])


def test_no_scores_compare_to_nothing():
    assert compare([]).probability_best.shape == compare([]).wins_clicks_only.shape == (0,)


@pytest.mark.parametrize(
    ("totals", "flagged"),
    [
        pytest.param((50_000, 3000, 30), True, id="click-bait"),
        pytest.param((50_000, 3000, 300), False, id="converts as well"),
        pytest.param((50_000, 5000, 250), False, id="converts worse but brings the most"),
        pytest.param((50_000, 500, 5), False, id="loses both"),
        pytest.param((30, 2, 0), False, id="too early to say"),
    ],
)
def test_only_credible_click_bait_wins_clicks_only(totals, flagged):
    scores = score_account(table(totals, (50_000, 1000, 100), (50_000, 1100, 105)))
    assert compare(scores).wins_clicks_only.tolist() == [flagged, False, False]
