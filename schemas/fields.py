"""Field types and limits that the input messages share."""

from typing import Annotated, Literal

from msgspec import Meta

MAX_MESSAGE_BYTES = 256 * 1024
MAX_NESTING = 400
MAX_ID_LENGTH = 512
MAX_TEXT_LENGTH = 10_000
MAX_CONTEXT_FIELDS = 256
MAX_PIXELS = 65_535

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
# Ad servers send "" for a value that they lack, so an optional id may be empty.
Label = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None
Text = Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)]
Timestamp = Annotated[
    float | str,
    Meta(description="ISO 8601 text, or seconds since the epoch; above 1e11 ms, above 1e14 µs, above 1e17 ns."),
]
Pixels = Annotated[int, Meta(ge=0, le=MAX_PIXELS)] | None
Context = Annotated[dict[str, str | int | float | bool | None], Meta(max_length=MAX_CONTEXT_FIELDS)] | None
Gender = Literal["all", "female", "male"]
