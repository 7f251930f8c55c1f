"""Holds the serving version of a model in memory, and swaps it without a restart."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from model.evidence import Prediction
from model.impressions.default import ImpressionModel
from model.impressions.features import hash_candidates
from schemas.creatives import Creative
from schemas.events import Slot
from workers.settings import Settings
from workers.state.models import Damaged, Registry

if TYPE_CHECKING:
    from model.creatives.predictor import CreativeModel
    from model.creatives.reader import TextReader

log = logging.getLogger(__name__)

_RETRY_SECONDS = 15


class ServingModel[Model]:
    def __init__(self, registry: Registry, read: Callable[[bytes], Model]) -> None:
        self._registry, self._read = registry, read
        self.loaded: tuple[str, Model] | None = None
        self.problem: str | None = None
        self._loading = threading.Lock()
        self._failed: tuple[str, float] | None = None

    def get(self, version: str | None) -> Model | None:
        """That version if it is in memory. If not, it is loaded in the background, since that can take a while."""
        if version is None:
            return None
        if self.loaded and self.loaded[0] == version:
            return self.loaded[1]
        resting = self._failed and self._failed[0] == version and time.monotonic() < self._failed[1]
        if not resting and self._loading.acquire(blocking=False):
            threading.Thread(target=self._load, args=(version,), daemon=True).start()
        return None

    def has_failed(self, version: str | None) -> bool:
        return self._failed is not None and self._failed[0] == version

    def condemn(self, version: str, error: Damaged) -> None:
        log.error("%s model %s is damaged, so the one before it serves: %s", self._registry.kind, version, error)
        self._registry.condemn(version, str(error))

    def _load(self, version: str) -> None:
        try:
            self.loaded = version, self._registry.load(version, self._read)
        except Exception as error:
            self._failed = version, time.monotonic() + _RETRY_SECONDS
            # A damaged version no longer serves, and its record says why.
            self.problem = None if isinstance(error, Damaged) else f"cannot load model {version}: {error}"
            log.error("cannot load %s model %s: %s", self._registry.kind, version, error)
        else:
            self._failed = self.problem = None
            log.info("loaded %s model %s", self._registry.kind, version)
        finally:
            self._loading.release()


@cache
def text_reader(settings: Settings) -> TextReader:
    # Imported late: torch takes seconds and hundreds of MB, and is not needed until there is a model.
    from model.creatives.reader import TextReader

    return TextReader(settings.encoder, settings.user_dictionary, settings.cache)


def creative_model_reader(settings: Settings) -> Callable[[bytes], CreativeModel]:
    def read(weights: bytes) -> CreativeModel:
        from model.creatives.predictor import CreativeModel

        model = CreativeModel.from_bytes(weights, text_reader(settings))
        # This also loads the encoder, so that the first real creative does not wait for it.
        sound_predictions(model, [Creative("probe", "probe", "今だけ送料無料 free shipping")])
        return model

    return read


def read_impression_model(weights: bytes) -> ImpressionModel:
    """Raises Damaged rather than return a model whose probabilities are not numbers."""
    model = ImpressionModel.from_bytes(weights)
    if not math.isfinite(model.predict(hash_candidates(Slot(), ["probe"], 0))[0]):
        raise Damaged("it predicts NaN")
    return model


def sound_predictions(model: Any, creatives: Sequence[Creative]) -> list[Prediction]:
    """Raises Damaged rather than return a rate that is not one."""
    predictions: list[Prediction] = model.predict(creatives)
    for p in predictions:
        rates = (p.ctr, p.cvr, p.held_out_ctr, p.held_out_cvr)
        if not all(rate is None or 0 <= rate <= 1 for rate in rates) or any(math.isnan(h.weight) for h in p.highlights):
            raise Damaged("it predicts NaN")
    return predictions
