"""Reads the word vectors that word2vec, gensim and fastText save."""

from collections.abc import Container, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from model.creatives.words import plain
from schemas.errors import UserError

Vectors = dict[str, NDArray[np.float32]]


def read_vectors(path: Path, wanted: Container[str]) -> Vectors:
    """The wanted words' vectors. The file is binary if `.bin` is in its name, else text, and may be compressed."""
    vectors: Vectors = {}
    binary = ".bin" in path.suffixes
    try:
        with xopen(path, "rb", threads=0) as file:
            count, width = map(int, file.readline(100).split())
            for spelling, numbers in _binary_entries(file, count, width) if binary else _text_entries(file):
                word = plain(spelling.decode(errors="replace"))
                if word in wanted and word not in vectors:
                    vector = np.frombuffer(numbers, "<f4") if binary else np.array(numbers.split(), np.float32)
                    if len(vector) != width or not np.isfinite(vector).all():
                        raise ValueError(f"{word} does not have {width} numbers")
                    vectors[word] = vector
    except OSError as error:
        raise UserError(f"Cannot read word vectors from {path}: {error.strerror or error}.") from error
    except (ValueError, EOFError) as error:
        form = "binary" if binary else "text"
        raise UserError(f"{path} is not in word2vec's {form} format, which begins with two counts.") from error
    if not vectors:
        raise UserError(f"{path} has a vector for none of the table's words.")
    return vectors


def _text_entries(file: BinaryIO) -> Iterator[tuple[bytes, bytes]]:
    return (line.partition(b" ")[::2] for line in file)


def _binary_entries(file: BinaryIO, count: int, width: int) -> Iterator[tuple[bytes, bytes]]:
    for _ in range(count):
        word = bytearray()
        while (byte := file.read(1)) != b" ":
            if not byte:
                raise EOFError
            word += byte
        yield bytes(word.lstrip(b"\n")), file.read(4 * width)
