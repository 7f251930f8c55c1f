"""A creative: as the ad server sends it, as kikime holds it, and as a report describes it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from schemas.fields import MAX_TEXT_LENGTH, Gender, Id, Label, Text

Count = Annotated[int, Meta(ge=0)]
Amount = Annotated[float, Meta(ge=0)]


class Creative(Struct, frozen=True, gc=False):
    """A creative with its ids as text and its defaults filled in."""

    creative_id: str
    campaign_id: str
    title: str
    description: str | None = None
    genre: str | None = None
    target_gender: Gender = "all"
    conversion_goal: str | None = None
    placeholder: bool = False


class CreativeMessage(Struct, omit_defaults=True, gc=False):
    """An ad's text and targeting, keyed by `creative_id`. A tombstone retires it."""

    creative_id: Id
    title: Annotated[str, Meta(pattern=r"\S", max_length=MAX_TEXT_LENGTH)]
    campaign_id: Label = None
    description: Text | None = None
    genre: Label = None
    target_gender: Gender | None = None
    conversion_goal: Label = None
    placeholder: Annotated[bool | None, Meta(description="The title is a stand-in that trains nothing.")] = None

    def creative(self) -> Creative:
        return Creative(
            creative_id=str(self.creative_id),
            campaign_id=_text(self.campaign_id) or f"creative:{self.creative_id}",
            title=self.title,
            description=self.description or None,
            genre=_text(self.genre),
            target_gender=self.target_gender or "all",
            conversion_goal=_text(self.conversion_goal),
            placeholder=bool(self.placeholder),
        )


class Totals(Struct, frozen=True, gc=False):
    """What a report says a creative achieved. `conversions` is null if the report has no such column."""

    impressions: Count
    clicks: Count
    conversions: Amount | None = None


class Imported(Totals, frozen=True, kw_only=True):
    """Totals from a report, and the time until which they cover."""

    until: Annotated[datetime, Meta(tz=True)]


class ImportMessage(Struct):
    """One row of an imported report, keyed by `creative_id`."""

    creative: Creative
    imported: Imported | None


def _text(label: str | int | None) -> str | None:
    return None if label is None or label == "" else str(label)
