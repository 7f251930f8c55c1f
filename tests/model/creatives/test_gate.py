import math
from dataclasses import replace

import numpy as np

from model.creatives.gate import fine_tune
from model.creatives.training import subset, train_model
from model.simulation.ads import Ad, simulate_ads, simulate_examples


def test_with_too_little_evidence_it_says_so_and_waits(reader):
    verdict = fine_tune(simulate_examples(simulate_ads(20)), None, reader)
    assert (verdict.outcome, verdict.model) == ("waiting", None)
    assert "Too little evidence" in verdict.reason


def test_the_first_model_serves_once_it_beats_the_no_text_prior(reader):
    verdict = fine_tune(simulate_examples(simulate_ads(200)), None, reader)
    assert verdict.outcome == "promoted" and verdict.model
    assert all(map(math.isfinite, verdict.figures.values()))
    for rate in ("click", "conversion"):
        assert verdict.figures[f"candidate_{rate}_loss"] < verdict.figures[f"prior_{rate}_loss"]


def test_a_first_model_of_text_that_tells_nothing_is_rejected(reader):
    luck = np.random.default_rng(0).lognormal(0, 0.3, (300, 2))
    ads = [Ad(ad.creative, 0.04 * a, 0.1 * b) for ad, (a, b) in zip(simulate_ads(300), luck, strict=True)]
    verdict = fine_tune(simulate_examples(ads), None, reader)
    assert (verdict.outcome, verdict.model) == ("rejected", None)
    assert "no-text prior" in verdict.reason


def test_more_evidence_replaces_the_serving_model(examples, reader):
    serving = train_model(subset(examples, np.arange(100)), reader).model
    verdict = fine_tune(examples, serving, reader)
    assert (verdict.outcome, verdict.model.header.generation) == ("promoted", 2)
    assert verdict.figures["candidate_click_loss"] < verdict.figures["serving_click_loss"]


def test_a_candidate_that_is_worse_on_unseen_campaigns_is_rejected(model, pretrained_reader):
    """The serving model comes from a large table. The candidate has another encoder, so it starts afresh on few."""
    few = simulate_examples(simulate_ads(70, seed=3, prefix="new"))
    verdict = fine_tune(few, model, pretrained_reader)
    assert (verdict.outcome, verdict.model) == ("rejected", None)
    assert "worse than that of the serving model" in verdict.reason


def test_the_first_conversions_are_learned_by_a_model_that_had_none(examples, reader):
    some = subset(examples, np.arange(200))
    serving = train_model(replace(some, conversions=np.zeros(200)), reader).model
    verdict = fine_tune(some, serving, reader)
    assert verdict.outcome == "promoted"
    assert verdict.model.predict(some.creatives[:1])[0].cvr
