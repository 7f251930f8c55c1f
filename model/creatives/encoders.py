"""Turns texts into states: one vector for each word, and one for the whole text."""

import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol

import mmh3
import numpy as np
from numpy.typing import NDArray

from model.creatives.checkpoint import Checkpoint, EncoderUnavailable
from model.creatives.pieces import Pieces, PieceSplitter
from model.creatives.words import Split

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
NO_ENCODER = "none"
WORD_WIDTH = 128
# As shares of the depth. The last layers serve the encoder's own task, and are not run.
LAYERS = (7 / 12, 8 / 12, 9 / 12)
TOKENS_A_BATCH = 256


class States(NamedTuple):
    words: NDArray[np.float32]  # (words, WORD_WIDTH), with a mean square near one.
    text: NDArray[np.float32]  # (text_width,)


class Encoder(Protocol):
    name: str
    fingerprint: str
    text_width: int

    def encode(self, texts: list[Split]) -> list[States]:
        """No text's states depend on the others. Safe to call from several threads."""
        ...


class WordEncoder:
    """Each word has a fixed random vector, so new words need no vocabulary and nothing is downloaded."""

    name = fingerprint = NO_ENCODER
    text_width = 0

    def encode(self, texts: list[Split]) -> list[States]:
        return [States(word_identities(text.words), np.zeros(0, np.float32)) for text in texts]


class PretrainedEncoder:
    """Frozen contextual states. Raises EncoderUnavailable."""

    def __init__(self, name: str, quantised: bool = True) -> None:
        from model.creatives.transformer import Transformer

        checkpoint = Checkpoint(name)
        depth, width = checkpoint.architecture.num_hidden_layers, checkpoint.architecture.hidden_size
        layers = sorted({max(1, round(depth * share)) for share in LAYERS})
        self.name, self.text_width = name, width + checkpoint.architecture.intermediate_size
        self.fingerprint = checkpoint.fingerprint + ("" if quantised else "-float32")
        self._narrowing = np.concatenate([word_identities([f"axis {i}"]) for i in range(width)]) / width**0.5
        try:
            self._transformer = Transformer(checkpoint, layers, quantised)
            self._splitter = PieceSplitter(checkpoint.tokenizer_file)
        except Exception as error:  # Both libraries raise bare exceptions for a damaged file.
            raise EncoderUnavailable(f"The encoder {name} cannot be loaded: {error!r}") from error

    def encode(self, texts: list[Split]) -> list[States]:
        tokens = [self._splitter.split(text.text) for text in texts]

        def run(batch: list[int]) -> list[States]:
            layers = self._transformer.layers(np.array([tokens[i].ids for i in batch]))
            states = np.mean([_unit(layer.states) for layer in layers], axis=0)
            # The mean state is a text's gist. The peaks keep what a single phrase set off, which a mean dilutes.
            peaks = np.mean([np.sqrt(layer.peaks.clip(0)) for layer in layers], axis=0)
            pooled = np.concatenate([states.mean(axis=1), peaks], axis=1)
            return [States(self._words(texts[i], tokens[i], states[at]), pooled[at]) for at, i in enumerate(batch)]

        batches = _batches_of_one_length([len(each.ids) for each in tokens])
        with ThreadPoolExecutor(int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)) as pool:
            results = zip(batches, pool.map(run, batches), strict=True)
            by_position = {i: each for batch, states in results for i, each in zip(batch, states, strict=True)}
        return [by_position[i] for i in range(len(texts))]

    def _words(self, text: Split, tokens: Pieces, states: NDArray[np.float32]) -> NDArray[np.float32]:
        """A word is the states of the tokens that overlap it, and its identity, which context would blur."""
        words, pieces = np.array(text.spans).reshape(-1, 2), np.array(tokens.spans)
        overlap = (words[:, :1] < pieces[:, 1]) & (pieces[:, 0] < words[:, 1:])
        return _unit(_unit(overlap.astype(np.float32) @ states @ self._narrowing) + word_identities(text.words))


def word_identities(words: list[str]) -> NDArray[np.float32]:
    bits = np.unpackbits(np.frombuffer(b"".join(map(mmh3.hash_bytes, words)), np.uint8))
    return bits.reshape(-1, WORD_WIDTH).astype(np.float32) * 2 - 1


def _batches_of_one_length(lengths: list[int]) -> list[list[int]]:
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    return [
        positions[start : start + TOKENS_A_BATCH // length]
        for length, positions in sorted(by_length.items(), reverse=True)
        for start in range(0, len(positions), TOKENS_A_BATCH // length)
    ]


def _unit(states: NDArray[np.float32]) -> NDArray[np.float32]:
    """Scaled to a mean square of one."""
    return states / np.sqrt(np.mean(states * states, axis=-1, keepdims=True) + 1e-9)
