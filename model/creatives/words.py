"""Splits ad text into words with MeCab, keeping each word's place in the text as it was sent."""

import shlex
import unicodedata
from pathlib import Path
from typing import NamedTuple

import fugashi
import mmh3
import unidic_lite

from schemas.errors import UserError

# Models read this much of a title or description. Ad platforms allow far less.
MAX_CHARACTERS = 400
MAX_WORDS = 96


class Split(NamedTuple):
    text: str  # As models read it.
    spans: list[tuple[int, int]]  # Where each word starts and ends, in code points.
    words: list[str]  # Without differences of width or case.
    parts_of_speech: list[str]


class WordSplitter:
    """Not safe to share between threads."""

    def __init__(self, user_dictionary: Path | None = None) -> None:
        arguments = ["-r", str(Path(unidic_lite.DICDIR, "mecabrc")), "-d", unidic_lite.DICDIR]
        self.fingerprint = "unidic-lite"
        try:
            if user_dictionary is not None:
                self.fingerprint += mmh3.hash_bytes(user_dictionary.read_bytes()).hex()
                arguments += ["-u", str(user_dictionary)]
            self._tagger = fugashi.GenericTagger(shlex.join(arguments))
        except OSError as error:
            raise UserError(f"Cannot read the user dictionary {user_dictionary}: {error.strerror}.") from error
        except RuntimeError as error:
            raise UserError(f"{user_dictionary} is not a MeCab user dictionary compiled for UniDic.") from error

    def split(self, text: str) -> Split:
        text = readable(text)
        spans, parts = [], []
        end = 0
        for node in self._tagger(text):
            start = text.find(node.surface, end)
            end = start + len(node.surface)
            if word := node.surface.strip():
                start += node.surface.index(word)
                spans.append((start, start + len(word)))
                parts.append(",".join(node.feature_raw.split(",", 2)[:2]))
        del spans[MAX_WORDS:], parts[MAX_WORDS:]
        return Split(text, spans, [plain(text[start:end]) for start, end in spans], parts)


def readable(text: str) -> str:
    """The part that models read, with spaces for what C libraries cannot take. Positions are unchanged."""
    text = text[:MAX_CHARACTERS]
    if text.isprintable():
        return text
    return "".join(" " if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)


def plain(text: str) -> str:
    """Without differences of width or case."""
    return unicodedata.normalize("NFKC", text).casefold()
