"""Fine-tunes the creative model on the counts in Redis."""

import time
from collections.abc import Callable
from typing import Any

from model.estimates.examples import training_examples
from model.estimates.levels import fit_levels
from model.verdict import Verdict
from workers.serving import creative_model_reader, sound_predictions, text_reader
from workers.state.feeds import Pulse
from workers.state.ledgers import read_account, read_entries, store_predictions
from workers.state.offsets import catalogue_stamp
from workers.state.store import Store
from workers.trainer.rounds import Rounds

# An import is learned from whole: training waits for creatives to stop coming, though not for ever.
_QUIET_SECONDS, _MOST_PATIENCE = 2, 60
_CHUNK = 5000


class CreativeRounds(Rounds):
    kind = "creatives"
    _catalogue, _changed_at, _settled_at = 0, 0.0, 0.0

    def evidence(self) -> object:
        now, catalogue = time.monotonic(), catalogue_stamp(self.store)
        lags = self.monitor.progress.lag_by_topic() if self.monitor.progress else {}
        if catalogue != self._catalogue or any(map(lags.get, self.store.settings.catalogue_topics)):
            self._catalogue, self._changed_at = catalogue, now
        if now - self._changed_at > _QUIET_SECONDS or not self._settled_at:
            self._settled_at = now
        if self._changed_at + _QUIET_SECONDS >= now and now - self._settled_at < _MOST_PATIENCE:
            return None
        return catalogue, Pulse(self.store).changes

    def reader(self) -> Callable[[bytes], Any]:
        return creative_model_reader(self.store.settings)

    def fine_tune(self, version: str | None, serving: Any) -> Verdict[Any]:
        ledger = read_account(self.store, version)[1]
        examples = training_examples(ledger, fit_levels(ledger))
        if not examples.clicks.any():
            return Verdict(None, "waiting", "No creative with a text has had a click yet.")
        from model.creatives.gate import fine_tune  # Late, since torch is large.

        return fine_tune(examples, serving, text_reader(self.store.settings))

    def prepare(self, model: Any, version: str) -> None:
        predict_account(self.store, model, version)


def predict_account(store: Store, model: Any, version: str) -> None:
    """Store a version's predictions before it serves, so that workers need not each encode every text."""
    keys = store.creative_keys()
    for first in range(0, len(keys), _CHUNK):
        entries = read_entries(store, keys[first : first + _CHUNK], None)
        creatives = {key: entry.creative for key, entry in entries.items() if not entry.creative.placeholder}
        store_predictions(store, version, creatives, sound_predictions(model, list(creatives.values())))
