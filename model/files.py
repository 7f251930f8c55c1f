"""Model files: named arrays and a JSON header in one safetensors file, with a kind, a format version and a checksum."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mmh3
import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from schemas.errors import UserError

Arrays = dict[str, NDArray[Any]]
_ENVELOPE = "kikime.json"


class _Envelope(msgspec.Struct):
    kind: str
    format_version: int
    checksum: str
    header: msgspec.Raw


@dataclass(frozen=True)
class ModelFormat:
    """One kind of model file, such as `ModelFormat("creative model", 1, "model.safetensors")`."""

    kind: str
    version: int
    file_name: str

    def pack(self, header: object, arrays: Mapping[str, NDArray[Any]]) -> bytes:
        """`header` is anything that msgspec can write as JSON."""
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        text = msgspec.json.encode(header)
        envelope = _Envelope(self.kind, self.version, _checksum(text, contiguous), msgspec.Raw(text))
        return safetensors.numpy.save(contiguous | {_ENVELOPE: np.frombuffer(msgspec.json.encode(envelope), np.uint8)})

    def unpack[Header](self, data: bytes, header_type: type[Header]) -> tuple[Header, Arrays]:
        """Raises UserError if the data is damaged, of another kind or of a newer format."""
        try:
            arrays = safetensors.numpy.load(data)
            envelope = msgspec.json.decode(arrays.pop(_ENVELOPE).tobytes(), type=_Envelope)
            if envelope.kind != self.kind:
                raise UserError(f"Expected a kikime {self.kind}, but this is a kikime {envelope.kind}.")
            if envelope.format_version > self.version:
                raise UserError(
                    f"This {self.kind} has format version {envelope.format_version}, "
                    f"and this kikime reads up to {self.version}: upgrade kikime."
                )
            if envelope.checksum != _checksum(bytes(envelope.header), arrays):
                raise UserError(f"The {self.kind} is damaged: its checksum does not match.")
            return msgspec.json.decode(envelope.header, type=header_type), arrays
        except (safetensors.SafetensorError, msgspec.DecodeError, KeyError, UnicodeError) as error:
            raise UserError(f"The {self.kind} is damaged, or is not a kikime file ({error}).") from error

    def write(self, directory: Path, data: bytes) -> None:
        write_whole(directory / self.file_name, data)

    def read(self, directory: Path) -> bytes:
        path = directory / self.file_name
        try:
            return path.read_bytes()
        except OSError as error:
            raise UserError(f"Cannot read a {self.kind} from {path}: {error.strerror}.") from error


def write_whole(path: Path, data: bytes) -> None:
    """Replaces the file in one step, so that a reader or a crash never meets half of it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(data)
            draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error


def _checksum(header: bytes, arrays: Arrays) -> str:
    hasher = mmh3.mmh3_x64_128(header)
    for name, array in sorted(arrays.items()):
        hasher.update(f"{name}{array.dtype}{array.shape}".encode())
        hasher.update(array.tobytes())
    return hasher.digest().hex()
