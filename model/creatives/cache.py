"""Encoded texts on disk, shared by the processes of one host. Losing the cache only costs time."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path

log = logging.getLogger(__name__)
DISK_LIMIT = 4 << 30
MEMORY_LIMIT = 256 << 20
_KEYS_A_QUERY = 500


class ReadingCache:
    """Bytes by key. Past its limit the oldest entries go. With no directory, or an unusable one, it is in memory."""

    def __init__(self, directory: Path | None, limit: int | None = None) -> None:
        self._limit = limit or DISK_LIMIT
        if directory is None:
            self._use_memory()
            return
        try:
            directory = directory.expanduser()
            directory.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._database = _connect(str(directory / "texts.sqlite"))
        except (OSError, sqlite3.Error) as error:
            self._use_memory(error)

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        found: dict[bytes, bytes] = {}
        try:
            for start in range(0, len(keys), _KEYS_A_QUERY):
                some = keys[start : start + _KEYS_A_QUERY]
                query = f"SELECT key, value FROM texts WHERE key IN ({','.join('?' * len(some))})"
                found.update(self._database.execute(query, some))
        except sqlite3.Error as error:
            self._use_memory(error)
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        try:
            with self._database as database:
                database.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", values.items())
                while self._bytes_used() > self._limit and database.execute(_DROP_OLDEST).rowcount:
                    pass
        except sqlite3.Error as error:
            self._use_memory(error)

    def _bytes_used(self) -> int:
        pages, free, size = (
            self._database.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("page_count", "freelist_count", "page_size")
        )
        return (pages - free) * size

    def _use_memory(self, error: Exception | None = None) -> None:
        if error is not None:
            log.warning("The cache of encoded texts cannot be used (%s), so they are kept in memory.", error)
        self._database = _connect(":memory:")
        self._limit = min(self._limit, MEMORY_LIMIT)


_DROP_OLDEST = "DELETE FROM texts WHERE rowid IN (SELECT rowid FROM texts ORDER BY rowid LIMIT 16)"


def _connect(path: str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=30, check_same_thread=False)
    database.executescript(
        """
        PRAGMA journal_mode = WAL;
        PRAGMA synchronous = NORMAL;
        CREATE TABLE IF NOT EXISTS texts (key BLOB UNIQUE NOT NULL, value BLOB NOT NULL);
        """
    )
    return database
