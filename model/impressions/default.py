"""The impression model as it is served and stored. It needs numpy alone."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from model.files import ModelFormat
from model.impressions.features import Features
from model.impressions.machine import Machine, sigmoid
from model.impressions.terms import terms_of
from schemas.errors import UserError

FORMAT = ModelFormat("impression model", 1, "impression-model.safetensors")
# With this many clicks to be expected of its trained rows, a creative's own terms and its prior count equally.
PRIOR_CLICKS = 30.0
SHIFTS = np.linspace(-16, 16, 65)
LOGIT_LIMIT = 14.0
TABLES = ("slopes", "weights", "embeddings", "crosses")


class Summary(Struct):
    impressions: int = 0
    clicks: int = 0
    # The last rows trained on, by which fine-tuning finds where it stopped.
    last_rows: bytes = b""


@dataclass
class ImpressionModel:
    machine: Machine = field(default_factory=Machine)
    summary: Summary = field(default_factory=Summary)
    # The creatives trained on, sorted, and how many rows each had. The first is no creative.
    creatives: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(1, np.uint32))
    creative_rows: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    # The logit of the mean click rate of an unknown creative over recent traffic, were each of SHIFTS added.
    shifted_logits: NDArray[np.float64] = field(default_factory=SHIFTS.copy)

    def predict(self, features: Features, prior_ctr: ArrayLike | None = None) -> NDArray[np.float64]:
        """The click probability of each row. Safe to call from several threads.

        `prior_ctr` is each row's creative's rate over all traffic, NaN where there is none. A creative that the
        model never saw gets that rate, moved by the slot and the user; its own terms take over as its rows grow.
        """
        wanted = features.rows["creative"]
        positions = np.searchsorted(self.creatives, wanted, "right") - 1
        history = self.creative_rows[positions] * (self.creatives[positions] == wanted)
        logits = self.machine.logits(terms_of(features, history > 0)).astype(np.float64)
        if prior_ctr is not None:
            shifts = np.interp(logit(np.asarray(prior_ctr, np.float64)), self.shifted_logits, SHIFTS)
            from_prior = self.machine.logits(terms_of(features, False)) + shifts
            share = PRIOR_CLICKS / (PRIOR_CLICKS + history * self.click_rate)
            logits = np.where(np.isnan(from_prior), logits, logits + share * (from_prior - logits))
        return sigmoid(logits.clip(-LOGIT_LIMIT, LOGIT_LIMIT))

    @property
    def click_rate(self) -> float:
        return (self.summary.clicks + 0.5) / (self.summary.impressions + 1)

    def describe(self) -> dict[str, int]:
        return {
            "impressions": self.summary.impressions,
            "clicks": self.summary.clicks,
            "creatives": len(self.creatives) - 1,
        }

    def to_bytes(self) -> bytes:
        arrays: dict[str, NDArray[Any]] = {
            "creatives": self.creatives,
            "creative_rows": self.creative_rows,
            "shifted_logits": self.shifted_logits,
        }
        for name in TABLES:
            table = getattr(self.machine, name)
            trained = np.flatnonzero(table[:, -1] != 0)
            arrays |= {name: table.take(trained, axis=0), f"{name}.rows": trained.astype(np.int32)}
        return FORMAT.pack(self.summary, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        summary, arrays = FORMAT.unpack(data, Summary)
        machine = Machine()
        try:
            for name in TABLES:
                getattr(machine, name)[arrays[f"{name}.rows"]] = arrays[name]
            return cls(machine, summary, arrays["creatives"], arrays["creative_rows"], arrays["shifted_logits"])
        except (KeyError, IndexError, ValueError) as error:
            raise UserError(f"The {FORMAT.kind} is damaged: its tables do not fit ({error}).") from error

    def save(self, directory: Path) -> None:
        FORMAT.write(directory, self.to_bytes())

    @classmethod
    def load(cls, directory: Path) -> Self:
        return cls.from_bytes(FORMAT.read(directory))


def logit(rates: NDArray[np.float64]) -> NDArray[np.float64]:
    rates = np.clip(rates, 1e-12, 1 - 1e-12)
    return np.log(rates / (1 - rates))
