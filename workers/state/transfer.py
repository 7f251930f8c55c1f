"""Carries a deployment's whole state to another Redis, by way of a file.

The file is gzip. It holds MessagePack frames, each behind its length: a header, and then lists of dumped keys.
"""

import dataclasses
import gzip
import tempfile
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec
from redis.exceptions import ResponseError

from schemas.errors import UserError
from workers.settings import Settings
from workers.state.keys import FORMAT_VERSION, Place
from workers.state.outbox import Lane, Outbox
from workers.state.store import Store

_KIND = "kikime state"
_PAUSE_SECONDS = 20
_KEYS_PER_FRAME = 1000
_RESTORING = b"a restore is under way, or was interrupted and must be run again"


class _Header(msgspec.Struct):
    kind: str
    format_version: int
    shards: int


class _Dump(msgspec.Struct, array_like=True):
    place: int
    name: bytes
    payload: bytes


def export_state(store: Store, path: Path) -> int:
    """Counting pauses meanwhile, so that offsets, joins and counts agree. Returns the number of keys."""
    places, keys = store.places, 0
    if store.redis.get(store.home.paused) == _RESTORING:
        raise UserError(f"this state is not whole: {_RESTORING.decode()}")
    try:
        for place in places:
            store.redis.set(place.paused, "the state is being exported", ex=_PAUSE_SECONDS)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, "state")
            draft.touch(0o600)  # It holds the salt.
            with gzip.open(draft, "wb", compresslevel=1) as file:
                _write(file, _Header(_KIND, FORMAT_VERSION, len(store.shards)))
                for dumps in _dumps(store):
                    _write(file, dumps)
                    keys += len(dumps)
                    if not all(store.redis.expire(place.paused, _PAUSE_SECONDS) for place in places):
                        raise UserError("counting went on during the export, which stalled; run it again")
            draft.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None
    finally:
        for place in places:
            store.redis.delete(place.paused)
    return keys


def restore_state(settings: Settings, path: Path) -> int:
    """Into a Redis that has nothing under the prefix. Returns the number of keys."""
    header = _checked_header(path)
    store, keys = Store(dataclasses.replace(settings, shards=header.shards, salt=None)), 0
    if store.redis.get(store.home.paused) != _RESTORING and any(
        key != place.meta for place in store.places for key in _keys(store, place)
    ):
        raise UserError(
            f"this Redis already holds a state under the prefix {settings.prefix}; restore into an empty one"
        )
    for place in store.places:
        store.redis.set(place.paused, _RESTORING)
    for frame in islice(_frames(path), 1, None):
        pipeline = store.redis.pipeline(transaction=False)
        for dump in msgspec.msgpack.decode(frame, type=list[_Dump]):
            pipeline.restore(store.places[dump.place].root + dump.name, 0, dump.payload, replace=True)
        try:
            keys += len(pipeline.execute())
        except ResponseError as error:
            reason = "it is older than the Redis that was exported" if "payload version" in str(error) else "it is full"
            raise UserError(f"Redis refused the state: {reason}; mend that and restore again") from None
    # Publishing went on during the export, so the queue in it may have lost a creative.
    Outbox(store).add(store.creative_keys(), Lane.BULK)
    for place in reversed(store.places):
        store.redis.delete(place.paused)
    return keys


def _keys(store: Store, place: Place) -> Iterator[bytes]:
    return iter(store.redis.scan_iter(match=place.root + b"*", count=5000))


def _dumps(store: Store) -> Iterator[list[_Dump]]:
    for number, place in enumerate(store.places):
        # The meta key goes first, so that the model which it names as serving is among the rest.
        passing = (place.meta, place.paused, store.home.lease(""))
        keys = chain([place.meta], (key for key in _keys(store, place) if not key.startswith(passing)))
        while chunk := list(islice(keys, _KEYS_PER_FRAME)):
            pipeline = store.redis.pipeline(transaction=False)
            for key in chunk:
                pipeline.dump(key)
            dumped = zip(chunk, pipeline.execute(), strict=True)
            yield [_Dump(number, key.removeprefix(place.root), payload) for key, payload in dumped if payload]


def _write(file: Any, content: object) -> None:
    frame = msgspec.msgpack.encode(content)
    file.write(len(frame).to_bytes(8, "little") + frame)


def _frames(path: Path) -> Iterator[bytes]:
    with gzip.open(path) as file:
        while length := file.read(8):
            yield file.read(min(int.from_bytes(length, "little"), 2**31))


def _checked_header(path: Path) -> _Header:
    """Reads the whole file, so that a damaged one is found before anything is restored."""
    try:
        frames = _frames(path)
        header = msgspec.msgpack.decode(next(frames, b""), type=_Header)
        for _ in frames:
            pass
    except (OSError, EOFError, zlib.error, msgspec.DecodeError) as error:
        raise UserError(f"{path} is damaged, or is not from `kikime state export` ({error})") from None
    if header.format_version > FORMAT_VERSION:
        raise UserError(f"{path} has state format {header.format_version}, which is newer than this kikime: upgrade it")
    return header
