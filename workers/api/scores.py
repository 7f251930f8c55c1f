"""The published scores: a page of them, all as CSV, or one with its trend."""

import io
from contextlib import suppress
from typing import Any

from msgspec import structs

from model.estimates.scoring import daily_trend
from workers.api.errors import Refusal
from workers.api.messages import PAGE_OF_SCORES, CreativeQuery, CreativeScore, RankedScore, ScoresQuery, ScoresReply
from workers.api.source import Source
from workers.ranking import Ranked, write_ranking_csv
from workers.state.connection import REDIS_ERRORS
from workers.state.ledgers import read_creative


class Csv(bytes):
    """A reply that is a file to save."""


def list_scores(source: Source, query: ScoresQuery) -> ScoresReply | Csv:
    board = source.latest_board()
    if query.format == "csv":
        write_ranking_csv(board.find(query, query.limit).ranking, stream := io.BytesIO())
        return Csv(stream.getbuffer())
    found = board.find(query, query.limit or PAGE_OF_SCORES)
    scores = [RankedScore(**fields_of(ranked)) for ranked in found.ranking]
    return ScoresReply(found.matches, found.creatives, found.genres, found.conversion_goals, scores)


def one_score(source: Source, query: CreativeQuery) -> CreativeScore:
    if not (ranked := source.latest_board().ranked(query.id)):
        raise Refusal(404, "no creative with that id has a score; it may be retired")
    trend = None
    with suppress(Refusal, *REDIS_ERRORS):
        trend = next(iter(daily_trend(read_creative(source.store(), query.id, None), source.levels())), {})
    return CreativeScore(**fields_of(ranked), trend=trend)


def fields_of(ranked: Ranked) -> dict[str, Any]:
    standing = {"probability_best": ranked.probability_best, "wins_clicks_only": ranked.wins_clicks_only}
    return structs.asdict(ranked.score) | standing
