"""What an agent is handed."""

from dataclasses import dataclass
from typing import Any

from workers.state.offsets import source_name


@dataclass(frozen=True)
class Fetch:
    """The committed records of a partition from offset `start` up to `end`. There may be gaps, or no records."""

    topic: str
    partition: int
    start: int
    end: int
    # Each has an offset, a timestamp, a key and a value.
    records: list[Any]

    @property
    def source(self) -> str:
        return source_name(self.topic, self.partition)
