import numpy as np
import pytest

from model.estimates.examples import training_examples
from model.estimates.levels import fit_levels
from model.estimates.scoring import score_account
from model.simulation.counts import daily_ledger
from tests.model.estimates.accounts import creatives

SIZES = np.array([0.5, 1.5])


def paradox(seed=0):
    """The first ad is a quarter better in each size, but runs mostly in the poor one."""
    shown = np.array([[[900_000, 100_000]], [[100_000, 900_000]]])
    ledger = daily_ledger(creatives(2), shown, np.array([0.025, 0.02])[:, None, None] * SIZES, seed)
    ledger.cells["conversions"] = ledger.cells["clicks"] // 10
    return ledger


@pytest.mark.parametrize("seed", range(5))
def test_the_ad_that_is_better_in_every_size_ranks_first(seed):
    better, worse = score_account(paradox(seed))
    assert better.lifetime.ctr < worse.lifetime.ctr
    assert all(better.by_size[size].ctr > worse.by_size[size].ctr for size in ("320x50", "728x90"))
    assert (better.ctr.mean, worse.ctr.mean) == pytest.approx((0.025, 0.02), rel=0.06)
    assert better.score > worse.score


def test_training_examples_are_restated_for_banner_size():
    ledger = paradox()
    examples = training_examples(ledger, fit_levels(ledger))
    assert examples.clicks / examples.impressions == pytest.approx([0.025, 0.02], rel=0.06)


def test_a_size_is_not_credited_with_the_strong_campaign_that_runs_in_it():
    # The strong campaign mostly runs in the poor size, so over the account that size looks the better one.
    shown = np.array([[0.95, 0.05], [0.8, 0.2], [0.2, 0.8], [0.05, 0.95]])[:, None, :] * 400_000
    truth = np.array([0.12, 0.1, 0.012, 0.01])
    ledger = daily_ledger(creatives(2, "strong") + creatives(2, "weak"), shown, truth[:, None, None] * SIZES)
    poor, good = ledger.cells["clicks"].reshape(4, 2).sum(0)
    assert poor > good
    assert [score.ctr.mean for score in score_account(ledger)] == pytest.approx(truth, rel=0.05)


def test_a_size_that_converts_better_does_not_reverse_the_conversion_rates():
    ledger = daily_ledger(creatives(2), np.array([[[900_000, 100_000]], [[100_000, 900_000]]]), np.array(0.05))
    ledger.cells["conversions"] = ledger.cells["clicks"] * np.outer([0.125, 0.1], SIZES).ravel()
    better, worse = score_account(ledger)
    assert better.lifetime.cvr < worse.lifetime.cvr
    assert (better.cvr.mean, worse.cvr.mean) == pytest.approx((0.125, 0.1), rel=0.03)


def test_sizes_that_no_creative_shares_leave_rates_as_counted():
    ledger = daily_ledger(creatives(2), np.eye(2)[:, None, :] * 500_000, np.array([0.01, 0.04]))
    assert [score.ctr.mean for score in score_account(ledger)] == pytest.approx([0.01, 0.04], rel=0.04)


def test_a_new_ad_starts_at_its_campaigns_level():
    ads = creatives(6, "strong") + creatives(6, "weak")
    shown = np.tile([50_000] * 5 + [0], 2)[:, None, None]
    scores = score_account(daily_ledger(ads, shown, np.repeat([0.06, 0.01], 6)[:, None, None]))
    assert (scores[5].ctr.mean, scores[11].ctr.mean) == pytest.approx((0.06, 0.01), rel=0.15)
