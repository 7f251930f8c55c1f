"""Reads each text once: splits it into words, encodes it, and keeps the result."""

import logging
import struct
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import mmh3
import numpy as np
from numpy.typing import NDArray

from model.creatives.cache import ReadingCache
from model.creatives.checkpoint import EncoderUnavailable
from model.creatives.encoders import (
    DEFAULT_ENCODER,
    NO_ENCODER,
    WORD_WIDTH,
    Encoder,
    PretrainedEncoder,
    States,
    WordEncoder,
)
from model.creatives.grams import hashed_grams
from model.creatives.words import Split, WordSplitter, readable

log = logging.getLogger(__name__)

# Told how much of a job is done, and of how much.
Progress = Callable[[int, int], None]
STEPS_A_UNIT = 32  # Word states are kept as int8.
_RECORD_VERSION = 3
_SIZES = struct.Struct("<II")
_TEXTS_A_STEP = 1024
_RETRY_SECONDS = 300


@dataclass(frozen=True)
class Readings:
    """Several texts, with their words end to end and their grams likewise."""

    word_counts: NDArray[np.int64]
    gram_counts: NDArray[np.int64]
    spans: NDArray[np.uint16]  # (words, 2)
    word_states: NDArray[np.int8]  # (words, WORD_WIDTH)
    grams: NDArray[np.uint32]
    text_states: NDArray[np.float16]  # (texts, the encoder's text_width)


class TextReader:
    """`encoder` is the one to train with; a trained model names its own. Safe to share between threads."""

    def __init__(
        self, encoder: str | None = None, user_dictionary: Path | None = None, cache_dir: Path | None = None
    ) -> None:
        self.wanted = encoder
        self._splitter = WordSplitter(user_dictionary)
        self._cache = ReadingCache(cache_dir)
        self._encoders: dict[str, Encoder] = {NO_ENCODER: WordEncoder()}
        self._failures: dict[str, tuple[str, float]] = {}
        self._lock, self._loading = threading.Lock(), threading.Lock()

    @property
    def dictionary(self) -> str:
        """Tells one way of splitting words from another."""
        return self._splitter.fingerprint

    def training_encoder(self) -> tuple[Encoder, str | None]:
        """The wanted encoder, or else the word-level one with the reason."""
        try:
            return self._load(self.wanted or DEFAULT_ENCODER), None
        except EncoderUnavailable as error:
            log.warning("%s. The word-level model trains instead.", str(error).rstrip("."))
            return self._load(NO_ENCODER), str(error)

    def encoder_like(self, name: str, fingerprint: str) -> Encoder:
        """The encoder that a model was trained with, under its own name or the wanted one, as when a folder moved."""
        problem = ""
        for place in [self.wanted, name] if self.wanted and name != NO_ENCODER else [name]:
            try:
                if (encoder := self._load(place)).fingerprint == fingerprint:
                    return encoder
                problem = f"The encoder {place} has other weights than those that the model was trained with."
            except EncoderUnavailable as error:
                problem = str(error)
        raise EncoderUnavailable(problem)

    def split(self, text: str) -> Split:
        with self._lock:
            return self._splitter.split(text)

    def read(self, texts: Sequence[str], encoder: Encoder, progress: Progress | None = None) -> Readings:
        stamp = f"{_RECORD_VERSION} {encoder.fingerprint} {self.dictionary} "
        keys = [mmh3.hash_bytes(stamp + readable(text)) for text in texts]
        with self._lock:
            records = self._cache.get(keys)
        missing = {key: text for key, text in zip(keys, texts, strict=True) if key not in records}
        # Texts of like length make full batches.
        order = sorted(missing, key=lambda key: len(missing[key]))
        for start in range(0, len(order), _TEXTS_A_STEP):
            if progress:
                progress(start, len(order))
            some = order[start : start + _TEXTS_A_STEP]
            splits = [self.split(missing[key]) for key in some]
            fresh = dict(zip(some, map(_packed, splits, encoder.encode(splits), strict=True), strict=True))
            with self._lock:
                self._cache.put(fresh)
            records |= fresh
        if progress and order:
            progress(len(order), len(order))
        return _unpacked([records[key] for key in keys], encoder.text_width)

    def _load(self, name: str) -> Encoder:
        with self._loading:
            if name not in self._encoders:
                problem, retry_at = self._failures.get(name, ("", 0.0))
                if problem and time.monotonic() < retry_at:
                    raise EncoderUnavailable(problem)
                try:
                    self._encoders[name] = PretrainedEncoder(name)
                except EncoderUnavailable as error:
                    self._failures[name] = str(error), time.monotonic() + _RETRY_SECONDS
                    raise
            return self._encoders[name]


def _packed(text: Split, states: States) -> bytes:
    grams = hashed_grams(text)
    words = np.rint(states.words * STEPS_A_UNIT).clip(-127, 127).astype(np.int8)
    arrays = (np.array(text.spans, np.uint16), words, grams, states.text.astype(np.float16))
    return b"".join([_SIZES.pack(len(text.spans), len(grams)), *(array.tobytes() for array in arrays)])


def _unpacked(records: list[bytes], text_width: int) -> Readings:
    sizes = np.array([_SIZES.unpack_from(record) for record in records], np.int64).reshape(-1, 2)
    words, grams = sizes.T
    lengths = [np.full_like(words, _SIZES.size), 4 * words, WORD_WIDTH * words, 4 * grams]
    edges = [*np.cumsum(lengths, axis=0).tolist(), list(map(len, records))]
    views = [memoryview(record) for record in records]

    def part(number: int, dtype: type) -> NDArray:
        pieces = zip(views, edges[number], edges[number + 1], strict=True)
        return np.frombuffer(b"".join([view[start:end] for view, start, end in pieces]), dtype)

    return Readings(
        words,
        grams,
        part(0, np.uint16).reshape(-1, 2),
        part(1, np.int8).reshape(-1, WORD_WIDTH),
        part(2, np.uint32),
        part(3, np.float16).reshape(len(records), text_width),
    )
