"""Arrays on disk, for data that must not grow in memory."""

import tempfile
from contextlib import ExitStack
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class ScratchArray:
    """Its file has no name, so nothing is left behind even if the process is killed. For one thread at a time."""

    def __init__(self, dtype: DTypeLike, closing: ExitStack) -> None:
        self.dtype = np.dtype(dtype)
        self._file = closing.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, values: NDArray[Any]) -> None:
        self.write(len(self), values)

    def write(self, start: int, values: NDArray[Any]) -> None:
        self._file.seek(start * self.dtype.itemsize)
        self._file.write(values.tobytes())
        self._file.flush()
        self._length = max(self._length, start + len(values))

    def read(self, start: int, stop: int) -> NDArray[Any]:
        self._file.seek(start * self.dtype.itemsize)
        return np.frombuffer(self._file.read((stop - start) * self.dtype.itemsize), self.dtype)
