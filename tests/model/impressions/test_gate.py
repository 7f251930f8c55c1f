import numpy as np
import pytest

from model.impressions.default import ImpressionModel
from model.impressions.gate import fine_tune


@pytest.fixture(scope="module")
def traffic(tiring_users):
    return lambda start, stop: (tiring_users[0].take(slice(start, stop)), tiring_users[1][start:stop].copy())


@pytest.fixture(scope="module")
def serving(traffic):
    return ImpressionModel.from_bytes(fine_tune(*traffic(0, 8000), None).model.to_bytes())


def test_the_first_model_beats_a_constant_on_rows_it_never_saw(traffic):
    verdict = fine_tune(*traffic(0, 8000), None)
    assert verdict.outcome == "promoted"
    assert verdict.model.describe()["impressions"] == 6000
    assert verdict.figures["log_loss"] < verdict.figures["constant_log_loss"]


@pytest.mark.parametrize("seed", range(3))
def test_random_clicks_give_no_model(traffic, seed):
    features, labels = traffic(0, 4000)
    verdict = fine_tune(features, np.random.default_rng(seed).permutation(labels), None)
    assert (verdict.outcome, verdict.model) == ("rejected", None)


@pytest.mark.parametrize("rows", [0, 1, 600])
def test_too_little_traffic_waits(traffic, rows):
    assert fine_tune(*traffic(0, rows), None).outcome == "waiting"


def test_traffic_without_clicks_waits(traffic):
    assert fine_tune(traffic(0, 4000)[0], np.zeros(4000), None).outcome == "waiting"


@pytest.mark.parametrize("oldest_kept", [0, 3000])
def test_only_new_rows_are_learned_and_the_serving_model_is_untouched(traffic, serving, oldest_kept):
    before = serving.to_bytes()
    verdict = fine_tune(*traffic(oldest_kept, oldest_kept + 24_000), serving)
    assert verdict.outcome == "promoted"
    assert verdict.model.describe()["impressions"] == oldest_kept + 18_000
    assert serving.to_bytes() == before


def test_the_same_traffic_is_not_learned_twice(traffic, serving):
    assert fine_tune(*traffic(0, 8000), serving).outcome == "waiting"


def test_an_outage_of_clicks_does_not_replace_the_serving_model(traffic, serving):
    features, labels = traffic(0, 24_000)
    labels[6000:18_000] = False
    assert fine_tune(features, labels, serving).outcome == "rejected"
