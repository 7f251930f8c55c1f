"""Labels the sampled impressions, and fine-tunes the impression model on them."""

from collections.abc import Callable
from typing import Any

from model.impressions.gate import fine_tune
from model.outages import find_outages
from model.verdict import Verdict
from workers.serving import read_impression_model
from workers.state import totals
from workers.state.feeds import Pulse
from workers.state.samples import label_samples, labelled_samples, labelled_stamp
from workers.trainer.rounds import Rounds


class ImpressionRounds(Rounds):
    kind = "impressions"

    def evidence(self) -> object:
        store, settings, pulse = self.store, self.store.settings, Pulse(self.store)
        outages = find_outages(*totals.by_hour(store), pulse.now) + pulse.troubles()
        # A click has had its time only once the workers have read all that reached Kafka within it.
        label_samples(store, pulse.applied_until - min(settings.label_delay, settings.click_window), outages)
        return labelled_stamp(store)

    def reader(self) -> Callable[[bytes], Any]:
        return read_impression_model

    def fine_tune(self, version: str | None, serving: Any) -> Verdict[Any]:
        return fine_tune(*labelled_samples(self.store), serving)
