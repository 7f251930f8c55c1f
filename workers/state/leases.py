"""Lets one process at a time do a job."""

import secrets

from workers.state.store import Store


class Lease:
    def __init__(self, store: Store, name: str) -> None:
        self._store = store
        self.key = store.home.lease(name)
        self.holder = secrets.token_hex(8)

    def hold(self, seconds: float) -> bool:
        """Take the lease, or renew it, for `seconds` from now. False if another has it."""
        return bool(self._store.run("lease", self._store.home, self.key, self.holder, round(seconds * 1000)))

    def release(self) -> None:
        self.hold(0)
