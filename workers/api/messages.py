"""The requests and replies, from which both validation and /openapi.json come."""

from datetime import date
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from schemas.creatives import CreativeMessage
from schemas.events import Slot
from schemas.fields import MAX_TEXT_LENGTH, Gender, Id, Label, Text, Timestamp
from schemas.scores import Counts, Highlight, Observed, Predicted, Score
from workers.state.models import Record

MOST_CANDIDATES = 500
MOST_DRAFTS = 500
MOST_SCORES = 1000
PAGE_OF_SCORES = 50

Title = Annotated[str, Meta(pattern=r"\S", max_length=MAX_TEXT_LENGTH)]
Words = Annotated[str, Meta(max_length=512)]


class Error(Struct):
    """The cause names the field at fault and quotes no value."""

    error: str


class Wording(Struct, kw_only=True):
    campaign_id: Label = None
    description: Text | None = None
    genre: Label = None
    target_gender: Gender | None = None
    conversion_goal: Label = None

    def message(self, creative_id: str | int, title: str) -> CreativeMessage:
        return CreativeMessage(creative_id, title, **{name: getattr(self, name) for name in Wording.__struct_fields__})


class Draft(Wording, kw_only=True):
    """A creative that need not exist. Drafts with no `campaign_id` are each other's rivals."""

    title: Title
    creative_id: Id | None = None


class DraftsRequest(Struct):
    creatives: Annotated[list[Draft], Meta(min_length=1, max_length=MOST_DRAFTS)]
    explain: Annotated[bool | None, Meta(description="Add `audiences` and `word_effects`.")] = None


class RankedScore(Score, kw_only=True):
    """A score message with its standing among the creatives of its campaign and conversion goal."""

    probability_best: float
    wins_clicks_only: bool


class Audience(Struct):
    """A draft as it would do with another target gender."""

    predicted: Predicted | None
    score: float
    highlights: list[Highlight]


class DraftScore(RankedScore, kw_only=True):
    rank: Annotated[int, Meta(description="1 for the highest score of the request.")]
    audiences: dict[Gender, Audience] | None = None
    word_effects: Annotated[
        list[Highlight] | None,
        Meta(description="Every word; `weight` is the log of the predicted score with it over the score without it."),
    ] = None


class DraftsReply(Struct):
    """One score for each draft, in the order of the request."""

    model_version: str | None
    note: str | None
    scores: list[DraftScore]


class Candidate(Wording, kw_only=True):
    """Its text is used only while the creative has no published score."""

    creative_id: Id
    title: Title | None = None


class Moment(Slot, kw_only=True):
    timestamp: Annotated[Timestamp | None, Meta(description="By default, now.")] = None


class ImpressionsRequest(Moment, kw_only=True):
    """One user and slot, under the field names of an impression."""

    candidates: Annotated[list[Id | Candidate], Meta(min_length=1, max_length=MOST_CANDIDATES)]


class CandidatePrediction(Struct, gc=False):
    creative_id: str
    click_probability: float
    expected_conversions: Annotated[float | None, Meta(description="Of this one impression; null with no `cvr`.")]
    prior: Annotated[
        Literal["score", "text", "none"],
        Meta(description="What the creative starts from: its published score, the text in the request, or nothing."),
    ]


class ImpressionsReply(Struct):
    """One prediction for each candidate, in the order of the request."""

    source: Literal["impression_model", "scores"]
    model_version: str | None
    note: str | None
    predictions: list[CandidatePrediction]


class FeaturesRequest(Moment, kw_only=True):
    """An impression message will do. Nothing is counted."""

    creative_id: Id | None = None


class RunningCounts(Struct):
    """Each is null where the request does not name what it counts."""

    banner_size: Counts | None = None
    user: Counts | None = None
    user_and_creative: Counts | None = None
    creative: Counts | None = None
    creative_by_day: dict[date, Counts] | None = None
    creative_by_size: dict[str, Counts] | None = None
    campaign: Counts | None = None


class ModelInputs(Struct):
    """All that the impression model would see of this impression. A hash of "0" stands for an absent value."""

    creative: str
    size: str
    device_model: str
    placement: str
    context: list[str]
    hour: Annotated[int, Meta(description="Of the day, in UTC.")]
    identity: Annotated[int, Meta(description="Which are known, as bits: 4 user id, 2 device id, 1 IP address.")]
    user_impressions: int
    user_creative_impressions: int


class FeaturesReply(Struct):
    """Hashes are decimal text, since JavaScript would round them as numbers."""

    user_id: str | None
    banner_size: str | None
    counts: RunningCounts
    model_inputs: ModelInputs | None


class ScoresQuery(Struct):
    q: Annotated[Words, Meta(description="Words that must all be in the text or ids, in any case or width.")] = ""
    campaign_id: Words | None = None
    genre: Words | None = None
    target_gender: Gender | None = None
    conversion_goal: Annotated[Words | None, Meta(description="Empty for creatives that name no goal.")] = None
    worn_out: bool | None = None
    wins_clicks_only: bool | None = None
    sort: Literal["score", "ctr", "cvr", "probability_best", "impressions"] = "score"
    order: Literal["desc", "asc"] = "desc"
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0
    limit: Annotated[
        Annotated[int, Meta(ge=1, le=MOST_SCORES)] | None,
        Meta(description=f"By default {PAGE_OF_SCORES}, and for CSV every match."),
    ] = None
    format: Literal["json", "csv"] = "json"


class ScoresReply(Struct):
    matches: int
    creatives: int
    genres: Annotated[list[str], Meta(description="The commonest, to filter by.")]
    conversion_goals: list[str]
    scores: list[RankedScore]


class CreativeQuery(Struct):
    id: Annotated[Words, Meta(description="In place of the path's id, for `.` and `..`, which clients rewrite.")] = ""


class CreativeScore(RankedScore, kw_only=True):
    trend: Annotated[
        dict[date, Observed] | None,
        Meta(description="The present text's streamed results by UTC day; null while Redis cannot be reached."),
    ]


class NoQuery(Struct):
    pass


class ModelHistory(Struct):
    serving: str | None = None
    description: dict[str, Any] = {}
    held: Annotated[bool, Meta(description="A rollback has stopped training.")] = False
    waiting: Annotated[str, Meta(description="Why the trainer last did nothing.")] = ""
    versions: Annotated[list[Record], Meta(description="Newest first, rejected candidates included.")] = []


class ModelsReply(Struct):
    creatives: ModelHistory
    impressions: ModelHistory
    genres: Annotated[list[str], Meta(description="Those that the serving creative model knows.")] = []
    conversion_goals: Annotated[list[str], Meta(description="Those whose conversions it can predict.")] = []
