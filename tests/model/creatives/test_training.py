from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs
from scipy.special import expit

from model.creatives.inputs import folds_of
from model.creatives.training import train_model
from model.evidence import Examples
from model.simulation.ads import Ad, simulate_ads, simulate_examples
from schemas.creatives import Creative
from schemas.errors import UserError


def clicks_only(creatives, impressions, rates):
    clicks = np.random.default_rng(0).binomial(impressions, rates).astype(float)
    return Examples(creatives, np.asarray(impressions, float), clicks, 0 * clicks, 0 * clicks)


def lift(model, title, baseline, **attributes):
    one, other = model.predict([Creative("new", "new", text, **attributes) for text in (title, baseline)])
    return one.ctr / other.ctr


def test_wording_is_not_credited_for_its_campaigns(reader):
    """Simpson's paradox: "luxury" loses in every campaign, but mostly runs in those where everything is clicked."""
    creatives, odds = [], []
    for campaign in range(60):
        rich = campaign % 2
        for number in range(6):
            luxury = number < (5 if rich else 1)
            title = f"{'luxury' if luxury else 'everyday'} shoes, style {number * 7 % 5}"
            creatives.append(Creative(f"{campaign}-{number}", str(campaign), title))
            odds.append(-4 + 2 * rich - 0.3 * luxury)
    examples = clicks_only(creatives, [5000] * len(odds), expit(odds))
    luxury = np.array(["luxury" in creative.title for creative in creatives])
    assert examples.clicks[luxury].mean() > 1.5 * examples.clicks[~luxury].mean()
    assert 0.7 < lift(train_model(examples, reader).model, "luxury shoes, style 1", "everyday shoes, style 1") < 0.85


def test_budget_is_not_mistaken_for_quality(reader):
    creatives = [Creative(str(n), str(n // 4), f"{['big', 'small'][n % 2]} sale {n % 7}") for n in range(240)]
    model = train_model(clicks_only(creatives, [100_000, 2000] * 120, 0.03), reader).model
    assert lift(model, "big sale 1", "small sale 1") == pytest.approx(1, abs=0.05)


def test_creatives_without_campaigns_still_teach(reader):
    creatives = [Creative(str(n), str(n), f"{['free', 'paid'][n % 2]} lesson {n % 7}") for n in range(200)]
    model = train_model(clicks_only(creatives, [3000] * 200, [0.04, 0.02] * 100), reader).model
    assert 1.6 < lift(model, "free lesson 1", "paid lesson 1") < 2.3


def test_text_that_tells_nothing_moves_nothing(reader):
    creatives = [ad.creative for ad in simulate_ads(400)]
    rates = expit(np.random.default_rng(1).normal(-3, 0.4, 400))
    model = train_model(clicks_only(creatives, [3000] * 400, rates), reader).model
    assert np.std(np.log([p.ctr for p in model.predict(creatives)])) < 0.1


def test_a_table_without_conversions_predicts_clicks_alone(reader):
    ads = simulate_ads(100)
    model = train_model(replace(simulate_examples(ads), conversions=np.zeros(100)), reader).model
    assert {prediction.cvr for prediction in model.predict([ad.creative for ad in ads])} == {None}
    assert model.describe()["conversion_goals"] == "none"


@pytest.mark.parametrize("rows", [1, 2, 20])
def test_a_tiny_table_gives_rates_near_its_own(reader, rows):
    examples = simulate_examples(simulate_ads(rows))
    predictions = train_model(examples, reader).model.predict([ad.creative for ad in simulate_ads(50, seed=1)])
    overall = examples.clicks.sum() / examples.impressions.sum()
    assert all(overall / 4 < rate < overall * 4 for p in predictions for rate in (p.ctr, p.held_out_ctr))


def test_a_table_without_clicks_is_refused(reader):
    with pytest.raises(UserError, match="nothing to learn"):
        train_model(clicks_only([Creative("a", "a", "sale")], [100], 0), reader)


def test_a_warm_start_learns_new_words_and_genres_and_keeps_the_old(model, reader):
    ads = [
        Ad(Creative(f"pet{n}", f"pets{n // 4}", f"{['もふもふ', 'ふつう'][n % 2]}の猫{n % 5}", genre="pets"), rate, 0.1)
        for n, rate in enumerate([0.16, 0.08] * 100)
    ]
    assert lift(model, "もふもふの猫", "ふつうの猫", genre="pets") < 1.3
    tuned = train_model(simulate_examples([*simulate_ads(1200), *ads]), reader, model).model
    assert (tuned.header.generation, tuned.header.genres) == (2, [*model.header.genres, "pets"])
    assert 1.6 < lift(tuned, "もふもふの猫", "ふつうの猫", genre="pets") < 2.4
    assert tuned.predict([ads[1].creative])[0].ctr == pytest.approx(0.08, rel=0.25)
    assert lift(tuned, "今なら無料の美容液", "新しい美容液") > 1.4


def test_a_held_out_rate_has_not_learned_its_own_campaign_after_many_fine_tunes(reader):
    """Each creative has a word of its own and a rate that is pure luck: only memory could predict it."""
    creatives = [Creative(str(n), str(n // 4), " ".join([chr(0x4E00 + n)] * 2)) for n in range(300)]
    luck = np.random.default_rng(2).normal(0, 0.5, 300)
    examples, model = clicks_only(creatives, [20_000] * 300, expit(luck - 3)), None
    for _ in range(4):
        model = train_model(examples, reader, model).model
    held_out = np.log([p.held_out_ctr for p in model.predict(creatives)])
    assert np.cov(held_out, luck)[0, 1] / luck.var() < 0.03
    assert list(folds_of(creatives)) == list(folds_of([structs.replace(c, title="edited") for c in creatives]))


def test_training_is_repeatable(reader):
    examples = simulate_examples(simulate_ads(40))
    assert train_model(examples, reader).model.to_bytes() == train_model(examples, reader).model.to_bytes()
