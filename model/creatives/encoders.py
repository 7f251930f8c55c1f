"""Turns a text into states: one vector for each word, and one for the whole text."""

from functools import lru_cache
from typing import Protocol

import mmh3
import numpy as np
from numpy.typing import NDArray

from model.creatives.checkpoint import Checkpoint, EncoderUnavailable
from model.creatives.words import Span, plain, readable

Floats = NDArray[np.float32]
DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NO_ENCODER = "none"


class Encoder(Protocol):
    name: str
    fingerprint: str
    word_width: int
    text_width: int

    def encode(self, text: str, spans: list[Span]) -> tuple[Floats, Floats]:
        """The words' states, shaped (words, word_width), and the text's. Safe to call from several threads."""
        ...


class PretrainedEncoder:
    """Frozen contextual states. Raises EncoderUnavailable."""

    def __init__(self, name: str) -> None:
        from tokenizers import Tokenizer

        from model.creatives.transformer import MAX_TOKENS, Transformer

        checkpoint = Checkpoint(name)
        depth = checkpoint.architecture.num_hidden_layers
        self.name, self.fingerprint = name, checkpoint.fingerprint
        self._text_layers = [round(depth * share) for share in (1 / 3, 2 / 3, 5 / 6, 1)]
        self._word_layers = [0, round(depth * 2 / 3)]
        self.word_width = checkpoint.architecture.hidden_size
        self.text_width = self.word_width * len(self._text_layers)
        try:
            self._transformer = Transformer(checkpoint, depth)
            self._tokenizer = Tokenizer.from_file(str(checkpoint.tokenizer_file))
        except Exception as error:  # Both libraries raise bare exceptions for a damaged file.
            raise EncoderUnavailable(f"The encoder {name} cannot be loaded: {error!r}") from error
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def encode(self, text: str, spans: list[Span]) -> tuple[Floats, Floats]:
        tokens = self._tokenizer.encode(readable(text))
        states = self._transformer.states(tokens.ids)
        # A word takes the states of the tokens that overlap it.
        words, pieces = np.array(spans).reshape(-1, 2), np.array(tokens.offsets)
        overlap = (words[:, :1] < pieces[:, 1]) & (pieces[:, 0] < words[:, 1:])
        by_word = overlap.astype(np.float32) @ _unit(states[self._word_layers]).sum(axis=0)
        return _unit(by_word), _unit(states[self._text_layers]).mean(axis=1).ravel()


class WordEncoder:
    """Stands in for a pretrained encoder: each word has a fixed random vector, so new words need no vocabulary."""

    name = fingerprint = NO_ENCODER
    word_width = 128
    text_width = 0

    def encode(self, text: str, spans: list[Span]) -> tuple[Floats, Floats]:
        text = readable(text)
        vectors = [_random_vector(plain(text[start:end])) for start, end in spans]
        return np.array(vectors, np.float32).reshape(-1, self.word_width), np.zeros(0, np.float32)


@lru_cache(maxsize=16_384)
def _random_vector(word: str) -> NDArray[np.int8]:
    return np.unpackbits(np.frombuffer(mmh3.hash_bytes(word), np.uint8)).astype(np.int8) * 2 - 1


def _unit(states: Floats) -> Floats:
    """Scaled to a mean square of one."""
    return states / np.sqrt(np.mean(states * states, axis=-1, keepdims=True) + 1e-9)
