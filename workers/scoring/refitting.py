"""Refits the account's levels when the evidence changes, and queues the scores that this has put out of date."""

import math
import time
from contextlib import suppress

import numpy as np

from model.estimates.examples import training_examples
from model.estimates.gists import have_moved
from model.estimates.levels import Levels, fit_levels
from model.estimates.scoring import score_gists
from model.evidence import HOUR, Ledger
from workers.state.connection import REDIS_ERRORS
from workers.state.leases import Lease
from workers.state.ledgers import read_account
from workers.state.levels import Fitted, evidence_stamp, fitted_stamp, note_fitted, write_levels
from workers.state.models import Registry
from workers.state.outbox import Lane, Outbox
from workers.state.store import Store
from workers.state.summary import Summary

# An older score is published again though unmoved, to mend what a frozen and then killed publisher may have left.
_REPAIR_AFTER = HOUR
_LEAST_REST, _DUTY = 1.0, 0.05
_FEWEST_CLICKS_FOR_CALIBRATION = 200


class Refitter:
    def __init__(self, store: Store) -> None:
        self._store, self._outbox = store, Outbox(store)
        self._lease, self._registry = Lease(store, "refit"), Registry(store, "creatives")
        self._took = 0.0

    def run(self) -> None:
        """Blocks for ever. While the evidence keeps changing, it works for a small share of a core."""
        rest_until, last_stamp, last_version = 0.0, "", None
        while True:
            with suppress(*REDIS_ERRORS):  # The worker's monitor reports them.
                stamp, version = evidence_stamp(self._store), self._registry.standing().serving
                due = time.monotonic() > rest_until or stamp == last_stamp or version != last_version
                if due and stamp != fitted_stamp(self._store) and self._lease.hold(3 + 2 * self._took):
                    began, cpu_before = time.monotonic(), time.thread_time()
                    self._refit(stamp, version)
                    self._took = time.monotonic() - began
                    rest_until, last_version = time.monotonic() + (time.thread_time() - cpu_before) / _DUTY, version
                last_stamp = stamp
            time.sleep(_LEAST_REST)

    def _refit(self, stamp: str, version: str | None) -> None:
        keys, ledger = read_account(self._store, version)
        levels = fit_levels(ledger)
        live = np.array([not entry.retired for entry in ledger.entries], bool)
        missing = sorted({outage.feed for outage in ledger.outages if math.isinf(outage.end)})
        summary = Summary(int(live.sum()), _calibration(ledger, levels), list(missing))
        write_levels(self._store, Fitted(levels, ledger.outages), summary)
        if keys:
            said = self._outbox.receipts(keys)
            moved = have_moved(said["gist"], score_gists(ledger, levels))
            stale = moved | (said["version"] != int(version or 0)) | (said["time"] < time.time() - _REPAIR_AFTER)
            # One that has never been published is in the outbox already.
            self._outbox.add([keys[i] for i in np.flatnonzero(stale & live & (said["time"] > 0))], Lane.BULK)
        note_fitted(self._store, stamp)


def _calibration(ledger: Ledger, levels: Levels) -> float | None:
    """Clicks that the launch predictions of running creatives promised, over the clicks that came."""
    promised = {e.creative.creative_id: e.at_launch.ctr for e in ledger.entries if e.at_launch and not e.retired}
    if not promised:
        return None
    examples = training_examples(ledger, levels)
    rates = np.array([promised.get(creative.creative_id, 0) for creative in examples.creatives])
    clicks = examples.clicks[rates > 0].sum()
    return round(float(rates @ examples.impressions / clicks), 3) if clicks >= _FEWEST_CLICKS_FOR_CALIBRATION else None
