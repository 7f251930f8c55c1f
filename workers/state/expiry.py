"""Forgets impressions and users' counts when they fall due. A sweep and never a TTL, which would outrun a backlog."""

import json
from collections import Counter
from collections.abc import Mapping

from workers.state.store import Store

# A full pass takes this share of the time that an entry is kept, and so adds half of that share to memory.
_PASS_SHARE = 0.1
_URGENT_PASS_SECONDS = 10


class Sweeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._checkpoints: dict[bytes, tuple[float, str]] = {}

    def sweep(self, noted_at: float, ends: Mapping[str, int], urgent: bool = False) -> Counter[str]:
        """Do the sweeping owed, given the event partitions' ends as read after `noted_at`. Counts the unmatched."""
        settings = self._store.settings
        periods = [(settings.click_window + settings.grace) * _PASS_SHARE, settings.user_retention * _PASS_SHARE]
        periods = [min(period, _URGENT_PASS_SECONDS) if urgent else period for period in periods]
        unmatched: Counter[str] = Counter()
        for shard in self._store.shards:
            # Under steady lag the newest ends are never reached, so one checkpoint is kept until it is.
            checkpoint = self._checkpoints.setdefault(shard.root, (noted_at, json.dumps(ends)))
            for _ in range(100):
                caught_up, behind, clicks, conversions = self._store.run("sweep", shard, *checkpoint, *periods)
                unmatched.update(clicks=clicks, conversions=conversions)
                if not behind:
                    break
            if caught_up or json.loads(checkpoint[1]).keys() != ends.keys():
                del self._checkpoints[shard.root]
        return unmatched
