"""Splits texts into the pieces that a pretrained encoder knows."""

import threading
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from tokenizers import Tokenizer, models, normalizers

MAX_TOKENS = 128


class Pieces(NamedTuple):
    ids: list[int]
    spans: list[tuple[int, int]]  # In code points of the text as it was given.


class PieceSplitter:
    """Lowers the case first: Headlines In Title Case would fall into more, and rarer, pieces.

    The library holds a multilingual Unigram vocabulary in a trie of 290 MB. So the vocabulary stays in a dict, and each
    call lends the library only the pieces that its texts contain, which splits them the same.
    """

    def __init__(self, tokenizer_file: Path) -> None:
        definition: dict[str, Any] = msgspec.json.decode(tokenizer_file.read_bytes())
        model, self._lock = definition["model"], threading.Lock()
        self._ids: dict[str, int] = {}
        if isinstance(model["vocab"], list) and not model.get("byte_fallback"):
            self._ids = {piece: number for number, (piece, _) in enumerate(model["vocab"])}
            self._scores = [score for _, score in model["vocab"]]
            self._longest = max(map(len, self._ids))
            # The rarest piece sets the cost of an unknown character.
            rarest = min(model["vocab"], key=lambda entry: entry[1])
            self._always = [model["vocab"][model["unk_id"]][0], rarest[0]]
            model["vocab"] = model["vocab"][: model["unk_id"] + 1]
        self._tokenizer = Tokenizer.from_buffer(msgspec.json.encode(definition))
        steps = [self._tokenizer.normalizer, normalizers.Lowercase()]
        self._tokenizer.normalizer = normalizers.Sequence([step for step in steps if step is not None])
        self._tokenizer.encode_special_tokens = True  # "<s>" in an ad is only text.
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)

    def split(self, text: str) -> Pieces:
        if not self._ids:
            tokens = self._tokenizer.encode(text)
            return Pieces(tokens.ids, tokens.offsets)
        with self._lock:
            self._tokenizer.model = models.Unigram(self._vocabulary_of(text), unk_id=0)
            tokens = self._tokenizer.encode(text)
        unknown = self._ids[self._always[0]]
        return Pieces([self._ids.get(piece, unknown) for piece in tokens.tokens], tokens.offsets)

    def _vocabulary_of(self, text: str) -> list[tuple[str, float]]:
        words = self._tokenizer.pre_tokenizer.pre_tokenize_str(self._tokenizer.normalizer.normalize_str(text))
        runs = (
            word[start:end]
            for word, _ in words
            for start in range(len(word))
            for end in range(start + 1, min(start + self._longest, len(word)) + 1)
        )
        present = dict.fromkeys([*self._always, *filter(self._ids.__contains__, runs)])
        return [(piece, self._scores[self._ids[piece]]) for piece in present]
