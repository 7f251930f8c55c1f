"""What the scorer tells its worker, a few times a second."""

from typing import Any

import msgspec


class Report(msgspec.Struct):
    pid: int | None = None
    published: int = 0
    # How long the present round of publishing has taken so far.
    busy_seconds: float = 0
    problem: str | None = None
    model_version: str | None = None
    model: dict[str, Any] | None = None
    model_problem: str | None = None
