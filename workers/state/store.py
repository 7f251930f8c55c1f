"""Opens a deployment's state, and refuses one that cannot be trusted."""

import secrets
from dataclasses import dataclass
from typing import Any

import numpy as np

from schemas.errors import UserError
from workers.settings import Settings
from workers.state.connection import connect, memory_reports
from workers.state.keys import FORMAT_VERSION, Home, Place, Shard
from workers.state.scripts import run_script


@dataclass(frozen=True)
class Memory:
    used: int
    # The largest share of `maxmemory` that any master uses; 0 if none has a limit.
    fullness: float


def has_state(settings: Settings) -> bool:
    with connect(settings) as client:
        return bool(client.exists(Home(settings.prefix).meta))


class Store:
    """A connection with the deployment's format, salt and shards, which the first process to start decides."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.redis = connect(settings)
        self.home = Home(settings.prefix)
        self.salt, shards = self._identity(settings.salt or secrets.token_hex(16), settings.shards or 1)
        self.shards = [Shard(settings.prefix, number, shards) for number in range(shards)]
        self.places: list[Place] = [self.home, *self.shards]

    def run(self, script: str, place: Place, *arguments: Any) -> Any:
        return run_script(self.redis, script, place, *arguments)

    def time(self) -> float:
        """Redis's clock, which all processes share."""
        return float(self.run("time", self.home))

    def creative_keys(self) -> list[bytes]:
        """Of every creative, retired ones included, in the order of their numbers."""
        names = (self.home.creatives, self.home.imports, self.home.placeholders)
        keys = b"".join(key for name in names for key in self.redis.hkeys(name))
        return list(np.unique(np.frombuffer(keys, "<u8")).view("V8").tolist())

    def check(self) -> Memory:
        """Raise UserError if counting on would be wrong. An emptied Redis gets its identity back."""
        salt, shards = self._identity(self.salt, len(self.shards))
        if shards != len(self.shards):
            raise UserError(f"Redis now holds a state with {shards} shards; restart this process")
        self.salt = salt
        reports = memory_reports(self.redis)
        for report in reports:
            if report.get("maxmemory") and report["maxmemory_policy"].startswith("allkeys"):
                raise UserError(
                    f"Redis is set to evict keys ({report['maxmemory_policy']}; {report['evicted_keys']} evicted so "
                    "far), which loses counts: set maxmemory-policy to noeviction"
                )
        shares = [report["used_memory"] / report["maxmemory"] for report in reports if report.get("maxmemory")]
        return Memory(sum(report["used_memory"] for report in reports), max(shares, default=0))

    def _identity(self, salt: str, shards: int) -> tuple[str, int]:
        stored_format, stored_salt, stored_shards = self.run("identity", self.home, FORMAT_VERSION, salt, shards)
        if int(stored_format) > FORMAT_VERSION:
            raise UserError(
                f"the state in Redis has format {int(stored_format)} and this kikime reads up to {FORMAT_VERSION}: "
                "upgrade kikime"
            )
        if self.settings.salt and self.settings.salt != stored_salt.decode():
            raise UserError(
                "KIKIME_SALT is not the salt that the stored users were hashed with: put the old one back, "
                "or run `kikime state change-salt`, which forgets them"
            )
        if self.settings.shards and self.settings.shards != int(stored_shards):
            raise UserError(f"KIKIME_SHARDS was fixed at {int(stored_shards)} when this state was made")
        return stored_salt.decode(), int(stored_shards)
