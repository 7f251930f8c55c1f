"""Scores as analysts see them: best first, each with its standing in its campaign."""

from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

import msgspec

from model.estimates.comparison import compare
from model.tables.export import write_csv
from schemas.scores import Score

read_score = msgspec.json.Decoder(Score).decode


class Ranked(NamedTuple):
    score: Score
    probability_best: float
    wins_clicks_only: bool

    def json(self) -> bytes:
        """The score message, with the two fields added."""
        standing = {"probability_best": self.probability_best, "wins_clicks_only": self.wins_clicks_only}
        return msgspec.json.encode(msgspec.structs.asdict(self.score) | standing)


def rank(scores: Iterable[Score]) -> list[Ranked]:
    """Pass whole campaigns, and filter afterwards."""
    ordered = sorted(scores, key=lambda score: (-score.score, score.creative_id))
    if not ordered:
        return []
    standing = compare(ordered)
    chances = standing.probability_best.round(4).tolist()
    return list(map(Ranked, ordered, chances, standing.wins_clicks_only.tolist(), strict=True))


_COLUMNS = (
    *("creative_id", "campaign_id", "title", "description", "genre", "target_gender", "conversion_goal"),
    *("score", "probability_best", "wins_clicks_only", "worn_out", "impressions", "clicks", "conversions"),
    *("ctr", "ctr_low", "ctr_high", "cvr", "cvr_low", "cvr_high", "predicted_ctr", "predicted_cvr"),
    *("imported_impressions", "imported_clicks", "imported_conversions", "model_version", "scored_at"),
)


def write_ranking_csv(ranking: Iterable[Ranked], stream: IO[bytes], live: bool = False) -> None:
    write_csv(_COLUMNS, map(_cells, ranking), stream, live)


def _cells(ranked: Ranked) -> Sequence[object]:
    score = ranked.score
    return [
        *_fields(score, *_COLUMNS[:8]),
        ranked.probability_best,
        ranked.wins_clicks_only,
        score.worn_out,
        *_fields(score.counts, "impressions", "clicks", "conversions"),
        *_fields(score.ctr, "mean", "low", "high"),
        *_fields(score.cvr, "mean", "low", "high"),
        *_fields(score.predicted, "ctr", "cvr"),
        *_fields(score.imported, "impressions", "clicks", "conversions"),
        score.model_version,
        score.scored_at.isoformat(timespec="seconds"),
    ]


def _fields(part: object, *names: str) -> list[object]:
    return [getattr(part, name, None) for name in names]
