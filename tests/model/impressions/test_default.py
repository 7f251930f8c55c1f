from pathlib import Path

import numpy as np
import pytest

from model.impressions import blocks
from model.impressions.default import FORMAT, ImpressionModel, Summary
from model.impressions.features import creative_token, hash_candidates, with_counts
from model.impressions.learner import Learner, Planner
from model.impressions.machine import Machine, sigmoid
from model.impressions.metrics import log_loss
from model.impressions.offline import predict_log, train_on_log
from model.impressions.terms import terms_of
from model.impressions.training import train_in_memory
from schemas.errors import UserError
from schemas.events import Slot

AVAZU = Path(__file__).parents[4] / "shared" / "data" / "avazu.csv.gz"
EARLIER, LATER = slice(30_000), slice(30_000, None)


@pytest.fixture(scope="module")
def model(tiring_users):
    features, labels, _ = tiring_users
    return train_in_memory(features.take(EARLIER), labels[EARLIER])


def test_history_brings_predictions_nearer_the_true_rates(model, tiring_users):
    features, labels, rates = tiring_users
    blind = with_counts(features, 0, 0)
    without = train_in_memory(blind.take(EARLIER), labels[EARLIER]).predict(blind.take(LATER))
    predictions = (rates[LATER], model.predict(features.take(LATER)), without, labels[EARLIER].mean())
    best, own, no_history, constant = (log_loss(rates[LATER], predicted) for predicted in predictions)
    assert own < no_history < constant
    assert (constant - own) / (constant - best) > 0.7


@pytest.mark.skipif(not AVAZU.exists(), reason="the Avazu sample is not in ../shared/data")
def test_the_last_quarter_of_avazu_is_predicted_well_and_calibrated(featurise):
    features, labels = featurise(AVAZU)
    split = len(labels) * 3 // 4
    predicted = train_in_memory(features.take(slice(split)), labels[:split]).predict(features.take(slice(split, None)))
    assert log_loss(labels[split:], predicted) < 0.411
    assert predicted.mean() / labels[split:].mean() == pytest.approx(1, abs=0.05)


def test_training_descends_the_loss_of_what_is_served(tiring_users):
    """Labels equal to the served probabilities leave no gradient."""
    terms, labels = terms_of(tiring_users[0].take(slice(200))), tiring_users[1][:200].astype(np.float32)
    machine = Machine()
    for _ in range(30):
        Learner(machine).learn(Planner().plan(terms, labels), 3.0)
    before = machine.logits(terms)
    Learner(machine).learn(Planner().plan(terms, sigmoid(before)), 1.0)
    assert log_loss(labels, sigmoid(before)) < 0.2
    assert machine.logits(terms) == pytest.approx(before, abs=1e-3)


@pytest.mark.parametrize("prior", [0.002, 0.05, 0.4])
def test_a_new_creative_averages_its_prior_and_still_varies_by_slot(model, tiring_users, prior):
    features = tiring_users[0].take(EARLIER)
    features.rows["creative"] = creative_token("new")
    predicted = model.predict(features, np.full(len(features), prior))
    assert predicted.mean() == pytest.approx(prior, rel=0.1)
    assert predicted.max() > 2 * predicted.min()


def test_history_outweighs_the_prior_and_no_prior_changes_nothing(model):
    features = hash_candidates(Slot(context={"site_id": 1}), ["new", 1], 0)
    new, known = model.predict(features, [0.3, 0.3]) / model.predict(features, [0.03, 0.03])
    assert 1 < known < new / 2
    assert model.predict(features, [np.nan, np.nan]).tolist() == model.predict(features).tolist()
    assert all(0 < value < 1 for value in model.predict(features, [0.0, 1.0]))


def test_no_candidates_get_no_probabilities(model):
    assert model.predict(hash_candidates(Slot(), [], 0), []).tolist() == []


def test_a_row_is_predicted_alike_alone_and_in_a_batch(save, random_log, featurise):
    features, labels = featurise(save(random_log(0)))
    model = train_in_memory(features, labels)
    alone = [model.predict(features.take([row]))[0] for row in range(50)]
    assert alone == pytest.approx(model.predict(features)[:50], rel=1e-5)


def test_the_model_does_not_depend_on_the_block_size(save, random_log, monkeypatch):
    path = save(random_log(0))
    expected = train_on_log(path).to_bytes()
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", 1000)
    assert train_on_log(path).to_bytes() == expected


@pytest.mark.parametrize("seed", range(5))
def test_any_optional_columns_may_be_missing_in_training_or_prediction(save, random_log, seed):
    log, random = random_log(seed), np.random.default_rng(seed)
    optional = [name for name in log.columns if name not in ("C14", "click")]
    first, second = (
        log.drop(random.choice(optional, count, replace=False).tolist()) for count in (len(optional) - 2 * seed, 5)
    )
    predicted = np.concatenate(list(predict_log(save(second), train_on_log(save(first, "first.csv")))))
    assert len(predicted) == len(log)
    assert predicted.mean() == pytest.approx(log["click"].mean(), abs=0.06)


def test_a_saved_model_predicts_the_same(model, tiring_users, tmp_path):
    model.save(tmp_path)
    loaded, features = ImpressionModel.load(tmp_path), tiring_users[0].take(LATER)
    assert loaded.describe() == {"impressions": 30_000, "clicks": tiring_users[1][EARLIER].sum(), "creatives": 60}
    assert np.array_equal(loaded.predict(features, 0.1), model.predict(features, 0.1))


@pytest.mark.parametrize("seed", range(10))
def test_a_cut_or_altered_model_file_is_refused(model, seed):
    data = bytearray(model.to_bytes())
    position = int(len(data) ** np.random.default_rng(seed).random())
    with pytest.raises(UserError, match="impression model"):
        ImpressionModel.from_bytes(bytes(data[:position]))
    data[position] ^= 0x55
    with pytest.raises(UserError, match="impression model"):
        ImpressionModel.from_bytes(bytes(data))


def test_a_model_file_with_other_tables_is_refused():
    with pytest.raises(UserError, match="tables do not fit"):
        ImpressionModel.from_bytes(FORMAT.pack(Summary(), {"slopes": np.zeros(1)}))
