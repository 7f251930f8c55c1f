"""A pretrained encoder's files, found by Hugging Face name or in a folder, and read without loading them whole."""

import math
import os
from pathlib import Path

import mmh3
import msgspec
import numpy as np
from numpy.typing import NDArray

from schemas.errors import UserError

ARCHITECTURES = ("bert", "xlm-roberta", "roberta")
_NUMBER_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class EncoderUnavailable(UserError):
    """The encoder cannot be fetched or is of a kind that kikime cannot run."""


class Architecture(msgspec.Struct):
    model_type: str
    hidden_size: int = 0
    intermediate_size: int = 0
    num_hidden_layers: int = 0
    num_attention_heads: int = 0
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12
    pad_token_id: int | None = 0


class _Tensor(msgspec.Struct):
    dtype: str = ""
    shape: tuple[int, ...] = ()
    data_offsets: tuple[int, int] = (0, 0)


class Checkpoint:
    """Raises EncoderUnavailable, with the cause, unless `name` gives a BERT-like model with safetensors weights."""

    def __init__(self, name: str) -> None:
        try:
            self.architecture = msgspec.json.decode(_locate(name, "config.json").read_bytes(), type=Architecture)
            if self.architecture.model_type not in ARCHITECTURES or self.architecture.hidden_act != "gelu":
                raise ValueError(f"it is a {self.architecture.model_type} model, not one of {', '.join(ARCHITECTURES)}")
            self.tokenizer_file = _locate(name, "tokenizer.json")
            self._weights_file = _locate(name, "model.safetensors")
            with self._weights_file.open("rb") as file:
                length = int.from_bytes(file.read(8), "little")
                listing = msgspec.json.decode(file.read(min(length, 1 << 24)), type=dict[str, _Tensor])
            self._start = 8 + length
            self._tensors = {_plain_name(key): tensor for key, tensor in listing.items()}
            if self._start + max(tensor.data_offsets[1] for tensor in listing.values()) > self._size():
                raise ValueError("its weights file is cut short")
            # Tells the same weights under another name from other weights under the same name.
            sample = self.tensor("embeddings.LayerNorm.weight"), self.tensor("encoder.layer.0.output.dense.bias")
            self.fingerprint = mmh3.hash_bytes(np.concatenate(sample).tobytes()).hex()[:16]
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise EncoderUnavailable(f"The encoder {name} cannot be loaded: {cause}") from error

    def tensor(self, name: str) -> NDArray[np.float32]:
        tensor = self._tensors[name]
        offset = self._start + tensor.data_offsets[0]
        raw = np.fromfile(self._weights_file, _NUMBER_TYPES[tensor.dtype], math.prod(tensor.shape), offset=offset)
        return _as_float(raw).reshape(tensor.shape)

    def rows(self, name: str, indices: list[int]) -> NDArray[np.float32]:
        """Some rows of a table. The word table is most of an encoder, so it stays on disk."""
        tensor = self._tensors[name]
        number = np.dtype(_NUMBER_TYPES[tensor.dtype])
        size, offset = tensor.shape[1] * number.itemsize, self._start + tensor.data_offsets[0]
        with self._weights_file.open("rb", buffering=0) as file:
            raw = b"".join(os.pread(file.fileno(), size, offset + index * size) for index in indices)
        return _as_float(np.frombuffer(raw, number)).reshape(-1, tensor.shape[1])

    def _size(self) -> int:
        return self._weights_file.stat().st_size


def _locate(name: str, file_name: str) -> Path:
    folder = Path(name).expanduser()
    if folder.is_dir() or folder.is_absolute():
        return folder / file_name
    from httpx import HTTPError
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # A copy at hand wins: starting a worker needs no network, and the weights do not change under a model.
    cached = try_to_load_from_cache(name, file_name)
    try:
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file_name))
    except (HTTPError, RuntimeError) as error:
        raise OSError(error) from error


def _plain_name(key: str) -> str:
    key = key.removeprefix("bert.").removeprefix("roberta.")
    return key.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _as_float(raw: NDArray[np.generic]) -> NDArray[np.float32]:
    if raw.dtype == np.uint16:  # bfloat16 is the upper half of a float32.
        return (raw.astype(np.uint32) << 16).view(np.float32)
    return raw.astype(np.float32, copy=False)
