import gzip
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from model.creatives.paper.corpus import corpus_of
from model.creatives.paper.network import PRESETS, WILDCARD, Design, Network, TextEncoder
from model.creatives.paper.training import network_predictions
from model.creatives.paper.vectors import read_vectors
from schemas.creatives import Creative
from schemas.errors import UserError

SMALL = replace(PRESETS["quick"], units=8, word_width=8, epochs=25)
DESIGNS = [
    Design(encoder, pooling, attributes_in_words=inside)
    for encoder, pooling, inside in product(["mlp", "gru"], ["vanilla", "attention", "conditional"], [False, True])
]


def test_the_papers_preset_has_its_published_settings():
    paper = PRESETS["paper"]
    assert (paper.units, paper.epochs, paper.batch, paper.weight_decay, paper.click_weight) == (200, 50, 64, 1e-4, 1)


@pytest.mark.parametrize("design", DESIGNS, ids=str)
def test_padding_and_batch_do_not_change_a_prediction(design):
    torch.manual_seed(0)
    network = Network(design, SMALL, torch.randn(9, 8), 3).eval()
    words, attributes = torch.tensor([[[2, 3, 0, 0], [0, 0, 0, 0]], [[4, 5, 6, 7], [8, 2, 3, 0]]]), torch.eye(3)[:2]
    torch.testing.assert_close(network(words, attributes)[:1], network(words[:1], attributes[:1]))


@pytest.mark.parametrize(("pooling", "differs"), [("attention", False), ("conditional", True)])
def test_only_conditional_attention_lets_a_gender_favour_one_word_over_another(pooling, differs):
    torch.manual_seed(0)
    encoder = TextEncoder(Design(pooling=pooling), SMALL, 8, 2)
    torch.nn.init.normal_(encoder.projection)
    weights = encoder.weights(torch.randn(1, 5, 8).expand(2, -1, -1), torch.ones(2, 5, dtype=bool), torch.eye(2))
    first, second = weights / weights.sum(dim=1, keepdim=True)
    assert torch.allclose(first, second, atol=1e-3) != differs


def test_a_network_learns_both_tasks_and_lambda_weighs_the_second(reader):
    titles = ["free shoes", "paid shoes", "free hats", "paid hats"] * 64
    corpus = corpus_of([Creative(str(n), str(n), title) for n, title in enumerate(titles)], reader, 8)
    labels, rows = np.array([("free" in title, "hats" in title) for title in titles], float), np.arange(len(titles))
    errors = [
        np.abs(network_predictions(Design(), replace(SMALL, click_weight=w), corpus, rows, labels, rows) - labels).mean(
            0
        )
        for w in (1, 0)
    ]
    assert errors[0].max() < 0.2 and errors[1][0] < 0.2 and errors[1][1] > 0.4


def text_file(vectors):
    return b"3 2\n" + "".join(f"{word} {a} {b} \n" for word, (a, b) in vectors.items()).encode()


def binary_file(vectors):
    return b"3 2\n" + b"".join(
        f"{word} ".encode() + np.array(v, "<f4").tobytes() + b"\n" for word, v in vectors.items()
    )


@pytest.mark.parametrize(
    ("name", "write"),
    [("v.txt", text_file), ("v.bin", binary_file), ("v.bin.gz", lambda vectors: gzip.compress(binary_file(vectors)))],
)
def test_word2vec_vectors_start_the_embedding_and_keep_unseen_words_known(reader, tmp_path, name, write):
    (tmp_path / name).write_bytes(write({"無料": (1, 2.5), "other": (0, 0), "Sale": (-3, 4)}))
    creatives = [Creative("a", "a", "無料"), Creative("b", "b", "SALE today")]
    corpus = corpus_of(creatives, reader, 8, tmp_path / name)
    assert corpus.vectors[corpus.words[:, 0, 0]].tolist() == [[1, 2.5], [-3, 4]]
    assert (corpus.words_known_from(np.array([0]))[1, 0] == WILDCARD).tolist() == [False, True]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("v.txt", b"sale 1 2\n", "text format"),
        ("v.txt", b"1 3\nsale 1 2\n", "text format"),
        ("v.bin", b"2 2\nsale \0\0\0\0\0\0\0\0", "binary format"),
        ("v.txt", b"1 2\nother 1 2\n", "none of the table's words"),
    ],
)
def test_unusable_vectors_are_refused(tmp_path, name, content, said):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=said):
        read_vectors(tmp_path / name, {"sale"})
