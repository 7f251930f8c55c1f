"""The replay in benchmarks/benefit.py must not flatter any policy."""

from functools import partial

import numpy as np
import pytest

from benchmarks.benefit import Replay, flat, halves, published
from model.simulation.ads import simulate_ads, simulate_predictions, simulate_totals
from schemas.creatives import Totals
from tests.model.estimates.accounts import creatives


def test_no_policy_gains_where_headlines_differ_by_chance_alone():
    ads = [creative for test in range(2000) for creative in creatives(3, str(test))]
    clicks = np.random.default_rng(7).binomial(1000, 0.02, len(ads)).tolist()
    replay = Replay([(ad, Totals(1000, count)) for ad, count in zip(ads, clicks, strict=True)], seed=0)
    assert [replay.run(policy)[-1].mean() for policy in (None, flat)] == pytest.approx([20, 20], rel=0.015)


def test_scores_with_good_predictions_bring_more_clicks_than_without():
    ads = simulate_ads(400)
    rows = [(ad.creative, Totals(600, round(600 * ad.ctr))) for ad in ads]
    policies = [partial(published, [ad.creative for ad in ads], known) for known in ([], simulate_predictions(ads, 1))]
    even, plain, informed = (Replay(rows, seed=0).run(policy)[-1].sum() for policy in (None, *policies))
    assert even < plain < informed


def test_a_replayed_campaign_or_headline_is_never_trained_on():
    for training, replayed in halves(simulate_totals(simulate_ads(500))):
        assert training and replayed
        for field in ("campaign_id", "title"):
            assert not {getattr(c, field) for c, _ in training} & {getattr(c, field) for c, _ in replayed}
