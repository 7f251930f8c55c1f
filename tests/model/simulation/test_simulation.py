from collections import Counter

import msgspec
import numpy as np
import pytest

from model.evidence import DAY
from model.simulation.ads import simulate_ads, simulate_examples, wording_effect
from model.simulation.traffic import creative_message, simulate_traffic
from schemas.creatives import Creative, CreativeMessage


def test_a_seed_fixes_the_ads_and_their_ids_are_distinct():
    ads = simulate_ads(100, seed=1)
    assert ads == simulate_ads(100, seed=1) != simulate_ads(100, seed=2)
    assert len({ad.creative.creative_id for ad in ads}) == 100


def test_a_gendered_word_works_on_its_gender_alone():
    effects = [wording_effect(Creative("a", "c", "ご褒美", target_gender=g))[0] for g in ("female", "male", "all")]
    assert effects == [0.65, 0, 0]


def test_totals_follow_the_true_rates():
    ads = simulate_ads(20)
    examples = simulate_examples(ads, 50_000_000)
    assert examples.clicks / examples.impressions == pytest.approx([ad.ctr for ad in ads], rel=0.02)
    assert examples.conversions / examples.matured_clicks == pytest.approx([ad.cvr for ad in ads], rel=0.03)


def test_creative_messages_read_back_as_the_creatives():
    for ad in simulate_ads(30):
        assert msgspec.convert(creative_message(ad.creative), CreativeMessage).creative() == ad.creative


@pytest.mark.parametrize("now", [DAY / 2, 10 * DAY])
def test_the_messages_and_the_ledger_tell_the_same_story(now):
    traffic = simulate_traffic(simulate_ads(5), 10_000, 0, DAY)
    events, ledger = list(traffic.events(now)), traffic.ledger(now)
    assert (np.diff([message["timestamp"] for _, message in events]) >= 0).all()
    counted = Counter(topic for topic, _ in events)
    assert counted == {name: ledger.cells[name].sum() for name in ("impressions", "clicks", "conversions")}
    assert ledger.delays.sum() == counted["conversions"] > 0
