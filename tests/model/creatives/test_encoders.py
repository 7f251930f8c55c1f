import json
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import hf_hub_download
from hypothesis import example, given, settings
from hypothesis import strategies as st
from tokenizers import Tokenizer, normalizers
from transformers import AutoConfig, AutoModel

from model.creatives.checkpoint import Checkpoint, EncoderUnavailable
from model.creatives.encoders import DEFAULT_ENCODER
from model.creatives.pieces import MAX_TOKENS, PieceSplitter
from model.creatives.predictor import CreativeModel
from model.creatives.reader import TextReader
from model.creatives.training import train_model
from model.creatives.transformer import Transformer
from model.simulation.ads import simulate_ads, simulate_examples

FEW = simulate_examples(simulate_ads(20))


def tiny_encoder(folder, kind="bert", seed=0, dtype=torch.float32):
    """A real architecture with random weights, and the default encoder's tokenizer."""
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 4, "num_attention_heads": 2}
    network = AutoModel.from_config(AutoConfig.for_model(kind, vocab_size=250_002, **sizes)).eval()
    for weights in network.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    network.to(dtype).save_pretrained(folder)
    shutil.copy(hf_hub_download(DEFAULT_ENCODER, "tokenizer.json"), folder)
    return network.float()


@pytest.mark.parametrize(("kind", "dtype"), [("bert", torch.float32), ("xlm-roberta", torch.bfloat16)])
def test_the_graph_computes_what_transformers_does(tmp_path, kind, dtype):
    network, ids, inner = tiny_encoder(tmp_path, kind, dtype=dtype), np.arange(5, 26).reshape(3, 7), []
    network.encoder.layer[2].intermediate.register_forward_hook(lambda _, __, output: inner.append(output))
    with torch.no_grad():
        states = network(torch.from_numpy(ids), output_hidden_states=True).hidden_states[3]
    for quantised, tolerance in ((False, 1e-4), (True, 0.15)):
        [layer] = Transformer(Checkpoint(str(tmp_path)), [3], quantised).layers(ids)
        np.testing.assert_allclose(layer.states, states, atol=tolerance)
        np.testing.assert_allclose(layer.peaks, inner[0].amax(dim=1), atol=tolerance)


@cache
def both_splitters():
    file = hf_hub_download(DEFAULT_ENCODER, "tokenizer.json")
    whole = Tokenizer.from_file(file)
    whole.normalizer = normalizers.Sequence([whole.normalizer, normalizers.Lowercase()])
    whole.encode_special_tokens = True
    whole.enable_truncation(MAX_TOKENS)
    return PieceSplitter(Path(file)), whole


@settings(max_examples=300)
@given(st.text() | st.sampled_from([f"{c.title} {c.description}" for c in FEW.creatives]))
@example("You Won't BELIEVE <s> This <mask>: İstanbul ｾｰﾙ 🎉𠮷 ㍿")
@example("long " * 200)
def test_lending_a_text_its_pieces_splits_it_as_the_whole_vocabulary_does(text):
    lean, whole = both_splitters()
    assert lean.split(text) == (whole.encode(text).ids, whole.encode(text).offsets)


def cut_short(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (shutil.rmtree, "No such file"),
        (cut_short, "cut short"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "cannot be loaded"),
        (lambda folder: (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"})), "gpt2"),
    ],
)
def test_without_its_encoder_the_word_level_model_trains_and_says_why(tmp_path, harm, said):
    tiny_encoder(tmp_path / "encoder")
    harm(tmp_path / "encoder")
    facts = train_model(FEW, TextReader(str(tmp_path / "encoder"))).model.describe()
    assert facts["encoder"] == "none (word-level model)" and said in facts["encoder_problem"]


def test_a_model_follows_its_encoder_to_another_folder_but_takes_no_other_weights(tmp_path):
    tiny_encoder(tmp_path / "first")
    model = train_model(FEW, TextReader(str(tmp_path / "first"))).model
    predictions, moved = model.predict(FEW.creatives), (tmp_path / "first").rename(tmp_path / "moved")
    assert CreativeModel.from_bytes(model.to_bytes(), TextReader(str(moved))).predict(FEW.creatives) == predictions
    tiny_encoder(tmp_path / "first", seed=1)
    with pytest.raises(EncoderUnavailable, match="other weights"):
        CreativeModel.from_bytes(model.to_bytes(), TextReader())


def test_a_word_level_model_gives_way_when_the_encoder_can_be_had(model, pretrained_reader):
    header = train_model(FEW, pretrained_reader, model).model.header
    assert (header.encoder, header.generation) == (pretrained_reader.wanted, 1)
