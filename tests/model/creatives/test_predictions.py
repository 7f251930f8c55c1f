import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from model.creatives.predictor import CreativeModel
from model.creatives.reader import TextReader
from model.simulation.ads import active_words, simulate_ads
from schemas.creatives import Creative

AD = Creative("a", "a", "新しい美容液", "詳しくはこちら。", "beauty", "all", "purchase")
ODD = {
    "unseen genre": replace(AD, genre="spaceships"),
    "no genre": replace(AD, genre=None),
    "unseen words": replace(AD, title="Zyxxy ฟรี مجانا"),
    "no description": replace(AD, description=None),
    "emoji": replace(AD, title="👨‍👩‍👧🎉 新しい美容液 🇯🇵"),
    "half-width kana": replace(AD, title="ﾊﾟｽﾞﾙｹﾞｰﾑ ｾｰﾙ中"),
    "very long": replace(AD, title="今なら無料の美容液。" * 1000, description="x" * 10_000),
    "control characters": replace(AD, title="新しい\x00美容液\r\n\t\ud800"),
    "symbols alone": replace(AD, title="！？…", description=None),
    "case that changes length": replace(AD, title="İİİ ẞ ㍿ ﬃ sale"),
}


def assert_highlights_are_words(creative, prediction):
    for word in prediction.highlights:
        assert word.text.strip() and getattr(creative, word.field)[word.start : word.end] == word.text
        assert 0 <= word.weight <= 1


@pytest.mark.parametrize("creative", ODD.values(), ids=ODD)
def test_an_odd_creative_gets_a_plausible_prediction(either_model, creative):
    [prediction] = either_model.predict([creative])
    assert 0.004 < prediction.ctr < 0.3 and 0.015 < prediction.cvr < 0.6
    assert prediction.highlights
    assert_highlights_are_words(creative, prediction)


@settings(max_examples=60)
@given(title=st.text(), description=st.none() | st.text())
def test_any_text_gets_rates_and_highlights_in_place(pretrained_model, title, description):
    creative = replace(AD, title=title, description=description)
    [prediction] = pretrained_model.predict([creative])
    assert 0 < prediction.ctr < 1 and 0 < prediction.cvr < 1
    assert_highlights_are_words(creative, prediction)


def test_a_prediction_does_not_depend_on_its_batch(either_model):
    def afresh():
        return CreativeModel.from_bytes(either_model.to_bytes(), TextReader())

    creatives = [*ODD.values(), *(ad.creative for ad in simulate_ads(80, seed=5))]
    alone = afresh()
    assert afresh().predict(creatives) == [alone.predict([creative])[0] for creative in creatives]
    assert alone.predict([]) == []


def test_predictions_follow_the_true_rates_of_unseen_ads(model):
    ads = simulate_ads(500, seed=1, campaign_spread=0, luck=0)
    predicted = np.log([(p.ctr, p.cvr) for p in model.predict([ad.creative for ad in ads])])
    true = np.log([(ad.ctr, ad.cvr) for ad in ads])
    assert (np.std(predicted - true, axis=0) < 0.35 * np.std(true, axis=0)).all()
    assert np.abs(np.mean(predicted - true, axis=0)).max() < 0.06


def test_half_width_kana_read_as_their_full_width_forms(model):
    full, half = model.predict([replace(AD, title=title) for title in ("新しいパズルゲーム", "新しいﾊﾟｽﾞﾙｹﾞｰﾑ")])
    assert half.ctr == pytest.approx(full.ctr, rel=0.1)


def test_saying_a_good_word_again_adds_next_to_nothing(model):
    none, once, often = model.predict([replace(AD, title="無料の" * times + "美容液") for times in (0, 1, 12)])
    assert once.ctr > 1.4 * none.ctr and often.ctr < 1.2 * once.ctr


def test_only_a_campaign_that_it_trained_on_is_left_to_one_head(model, examples):
    new, known = model.predict([AD, replace(AD, campaign_id=examples.creatives[0].campaign_id)])
    assert (new.held_out_ctr, new.held_out_cvr) == (new.ctr, new.cvr) == (known.ctr, known.cvr)
    assert known.held_out_ctr != known.ctr and known.held_out_cvr != known.cvr


def test_a_goal_that_was_never_seen_has_no_conversion_rate(model):
    [prediction] = model.predict([replace(AD, conversion_goal="donation")])
    assert (prediction.cvr, prediction.held_out_cvr) == (None, None)
    assert prediction.ctr == model.predict([AD])[0].ctr


def test_the_first_highlight_is_a_planted_word(model):
    creatives = [ad.creative for ad in simulate_ads(400, seed=1) if active_words(ad.creative)]
    found = [
        any(prediction.highlights[0].text in planted.word for planted in active_words(creative))
        for creative, prediction in zip(creatives, model.predict(creatives), strict=True)
    ]
    assert np.mean(found) > 0.85


@pytest.mark.parametrize(
    ("title", "word", "gender", "other"),
    [
        ("自分へのご褒美に無料の美容液", "褒美", "female", "male"),
        ("最強の美容液、無料でここに", "最強", "male", "female"),
    ],
)
def test_a_word_is_highlighted_and_credited_for_the_gender_it_works_on(model, title, word, gender, other):
    right, wrong = (replace(AD, title=title, target_gender=each) for each in (gender, other))
    shares = [sum(h.weight for h in p.highlights if h.text == word) for p in model.predict([right, wrong])]
    assert shares[0] > 0.15 and shares[1] < shares[0] / 2
    effects = [sum(w.weight for w in model.word_effects(each) if w.text == word) for each in (right, wrong)]
    assert effects[0] > effects[1] + 0.3
