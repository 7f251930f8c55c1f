import re

import numpy as np
import polars as pl
import pytest
import torch

from model.impressions import evaluation
from model.impressions.log import read_log
from model.impressions.metrics import log_loss
from model.impressions.paper import NETWORKS, UNITS, LstmLayer
from model.impressions.paper_features import paper_user_ids, scaled_features
from model.impressions.paper_training import PaperModel, windows_of


def test_without_peepholes_the_layer_is_a_standard_lstm():
    torch.manual_seed(0)
    layer, reference, inputs = LstmLayer(5), torch.nn.LSTM(5, UNITS), torch.rand(4, 3, 5)
    weights = (layer.from_input.weight, layer.from_hidden.weight, layer.from_input.bias, torch.zeros(4 * UNITS))
    reference.load_state_dict(dict(zip(reference.state_dict(), weights, strict=True)))
    assert torch.allclose(torch.stack(layer(list(inputs))), reference(inputs)[0], atol=1e-6)
    torch.nn.init.ones_(layer.peepholes)
    assert not torch.allclose(torch.stack(layer(list(inputs))), reference(inputs)[0], atol=1e-3)


@pytest.mark.parametrize("name", NETWORKS)
def test_a_row_moves_only_itself_and_in_a_recurrent_network_its_users_later_rows(name):
    users, times = np.array([1, 2, 1, 1, 2], np.uint64), np.array([5, 1, 3, 1, 9])
    windows = windows_of(users, times, np.ones(5, bool))
    features = np.random.default_rng(0).random((5, 4), np.float32)
    before = PaperModel(name, features, 0.2).predict(windows)
    features[2] += 5
    moved = np.abs(PaperModel(name, features, 0.2).predict(windows) - before) > 1e-6
    assert np.flatnonzero(moved).tolist() == ([0, 2] if name in ("RNN", "LSTM") else [2])


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_learns_a_plain_signal(name):
    features = np.random.default_rng(0).random((256, 2), np.float32) * 8 - 4
    labels, rows = features[:, 0] > 0, np.arange(256)
    model, windows = PaperModel(name, features, 0.5), windows_of(rows.astype(np.uint64) // 2, rows, rows >= 0)
    for _ in range(30):
        model.iterate(windows, labels)
    assert log_loss(labels, model.predict(windows)) < 0.5


def test_the_papers_user_id_has_eight_characters_and_includes_the_creative(save):
    ids = paper_user_ids(next(read_log(save("C14,device_ip\n7,a\n7,a\n8,a\n7,b\n"))))
    assert all(re.fullmatch("[0-9a-f]{8}", text) for text in ids)
    assert ids[0] == ids[1]
    assert ids.n_unique() == 3


def test_scaling_is_fitted_on_the_training_rows_alone(save):
    rows = next(read_log(save("C14\n10\n20\n15\n1000\n")))
    scaled = scaled_features(rows, np.array([True, True, True, False]))
    assert scaled[:, 1].tolist() == [0, 1, 0.5, 1]
    assert (scaled.min(), scaled.max()) == (0, 1)


def test_the_filter_drops_rare_devices_from_training_and_none_from_scoring(save):
    addresses = ["common"] * 281 + ["ten"] * 10 + ["nine"] * 9 + ["nine"] * 100
    log = pl.DataFrame({"C14": 7, "device_ip": addresses, "click": [0, 0, 0, 1] * 100})
    result = evaluation.evaluate(save(log), "UTC", 1, 1000)
    assert (result.train_rows, result.paper_rows, result.scored_rows, result.filtered) == (300, 291, 100, True)
    assert result.results[0].log_loss == pytest.approx(0.562335)


def test_a_long_log_is_scored_on_a_sample_with_the_right_labels(save, monkeypatch):
    monkeypatch.setattr(evaluation, "SAMPLE_ROWS", 800)
    monkeypatch.setattr("model.impressions.blocks.BLOCK_CHARACTERS", 5000)
    monkeypatch.setattr("model.impressions.features.SLICE_ROWS", 300)
    clicks = np.random.default_rng(0).integers(2, size=4000)
    log = pl.DataFrame({"C14": clicks, "click": clicks, "user_id": np.arange(4000) % 900})
    result = evaluation.evaluate(save(log), "UTC", 1, 100)
    assert 100 < result.scored_rows < 300
    assert result.paper_rows == 100
    assert result.results[1].auc == pytest.approx(1)
