"""The score message."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from schemas.creatives import Imported
from schemas.fields import Gender


class Counts(Struct, gc=False):
    impressions: int = 0
    clicks: int = 0
    conversions: int = 0


class Predicted(Struct, gc=False):
    """Rates from the text and attributes alone."""

    ctr: float
    cvr: float | None


class Launch(Predicted):
    """The prediction that stood before the creative had results."""

    model_version: str


class Rate(Struct, gc=False):
    """A Beta distribution over a rate; `low` and `high` bound 90%."""

    mean: float
    low: float
    high: float
    alpha: float
    beta: float


class Observed(Struct, gc=False):
    """What happened, with no prior or fading. A rate is null where there is nothing to divide by."""

    impressions: int
    clicks: int
    ctr: float | None
    cvr: float | None


class Highlight(Struct, gc=False):
    """A word that the model attends to; `start` and `end` count code points in the text as it was sent."""

    field: Literal["title", "description"]
    start: int
    end: int
    text: str
    weight: float


class Score(Struct, kw_only=True, gc=False):
    """The best estimate of how well a creative performs, keyed by `creative_id`."""

    schema_version: int = 1
    sequence: int
    creative_id: str
    campaign_id: str
    genre: str | None
    target_gender: Gender
    conversion_goal: str | None
    title: str
    description: str | None
    model_version: str | None
    scored_at: Annotated[datetime, Meta(tz=True)]
    counts: Counts
    imported: Imported | None
    predicted: Predicted | None
    at_launch: Launch | None
    ctr: Rate
    cvr: Rate | None
    score: float
    highlights: list[Highlight]
    lifetime: Observed | None = None
    recent: Observed | None = None
    by_size: dict[str, Observed] = {}
    worn_out: bool = False
