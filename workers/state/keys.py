"""The key layout.

The home slot holds creatives, models and the publishing queue. Each shard holds the joins, counts and offsets of
its share of the impression ids. All keys of one place share a hash tag, so a script stays within one cluster slot.
"""

from itertools import count

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

FORMAT_VERSION = 1


class Place:
    """A set of keys in one cluster slot."""

    def __init__(self, tag: str) -> None:
        self.root = f"{{{tag}}}:".encode()
        self.meta = self.root + b"meta"
        self.offsets = self.root + b"offsets"
        # While this holds a reason, nothing is counted or swept.
        self.paused = self.root + b"paused"


class Home(Place):
    def __init__(self, prefix: str) -> None:
        super().__init__(prefix)
        self.topic_ids = self.root + b"topic-ids"
        self.gaps = self.root + b"gaps"
        # Hashes by creative key.
        self.creatives = self.root + b"creatives"
        self.imports = self.root + b"imports"
        self.placeholders = self.root + b"placeholders"
        self.edits = self.root + b"edits"
        self.retired = self.root + b"retired"
        self.launches = self.root + b"launches"
        self.scores = self.root + b"scores"
        self.receipts = self.root + b"receipts"

        self.cuts = self.root + b"cuts"
        self.levels = self.root + b"levels"
        self.due = self.root + b"due"
        self.published = self.root + b"published"
        self.unlabelled = self.root + b"samples:unlabelled"
        self.labelled = self.root + b"samples:labelled"

    def predictions(self, version: str) -> bytes:
        return self.root + f"predictions:{version}".encode()

    def models(self, kind: str) -> bytes:
        return self.root + f"models:{kind}".encode()

    def stored_versions(self, kind: str) -> bytes:
        return self.root + f"stored-versions:{kind}".encode()

    def weights(self, kind: str, version: str) -> bytes:
        return self.root + f"weights:{kind}:{version}".encode()

    def lease(self, name: str) -> bytes:
        return self.root + f"lease:{name}".encode()


class Shard(Place):
    def __init__(self, prefix: str, number: int, shards: int) -> None:
        # Tags are chosen to fall evenly over the slots, so that each master of a cluster gets its share.
        tags = (f"{prefix}:{number}.{attempt}" for attempt in count())
        super().__init__(next(t for t in tags if key_slot(t.encode()) * shards // REDIS_CLUSTER_HASH_SLOTS == number))
        self.dirty = self.root + b"dirty"
        self.delays = self.root + b"delays"
        self.hours = self.root + b"hours"
        self.sizes = self.root + b"sizes"
        self.size_names = self.root + b"size-names"

    def cells(self, creative_key: bytes) -> bytes:
        return self.root + b"cells:" + creative_key
