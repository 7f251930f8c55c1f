"""What a gate decides about a candidate model."""

from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["promoted", "rejected", "waiting"]


@dataclass(frozen=True)
class Verdict[Model]:
    """`model` is set only if the candidate is promoted. `reason` is one sentence, and every figure is finite."""

    model: Model | None
    outcome: Outcome
    reason: str
    figures: dict[str, float] = field(default_factory=dict)
