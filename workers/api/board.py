"""Every published score in memory: by id for predictions, and as a table to search and sort."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from schemas.scores import Score
from workers.api.messages import ScoresQuery
from workers.ranking import Ranked, rank, read_score

_MOST_CHOICES = 200
_TEXTS = ("creative_id", "campaign_id", "title", "description", "genre", "target_gender", "conversion_goal")
_FILTERS = ("campaign_id", "genre", "target_gender", "conversion_goal", "worn_out", "wins_clicks_only")


class Found(NamedTuple):
    matches: int
    creatives: int
    genres: list[str]
    conversion_goals: list[str]
    ranking: list[Ranked]


class Board:
    """Safe to share between threads. Campaigns are ranked again only when they have changed and somebody looks."""

    def __init__(self) -> None:
        self.scores: dict[str, Score] = {}
        self._ids: dict[bytes, str] = {}
        self._campaigns: defaultdict[str, dict[str, Score]] = defaultdict(dict)
        self._changed: set[str] = set()
        self._table = _table_of([])
        self._updating, self._ranking = threading.Lock(), threading.Lock()

    def update(self, messages: Mapping[bytes, bytes | None], whole: bool = False) -> None:
        """None retires a creative, as does absence from messages that are the `whole` account."""
        if whole:
            messages = dict.fromkeys(self._ids) | dict(messages)
        with self._updating:
            for key, message in messages.items():
                if key in self._ids:
                    self._leave_campaign(self.scores[self._ids[key]])
                if message:
                    score = read_score(message)
                    self._ids[key] = score.creative_id
                    self.scores[score.creative_id] = self._campaigns[score.campaign_id][score.creative_id] = score
                    self._changed.add(score.campaign_id)
                elif key in self._ids:
                    del self.scores[self._ids.pop(key)]

    def campaign(self, campaign_id: str) -> list[Score]:
        with self._updating:
            return list(self._campaigns.get(campaign_id, {}).values())

    def ranked(self, creative_id: str) -> Ranked | None:
        score = self.scores.get(creative_id)
        rivals = rank(self.campaign(score.campaign_id)) if score else []
        return next((ranked for ranked in rivals if ranked.score.creative_id == creative_id), None)

    def find(self, query: ScoresQuery, limit: int | None) -> Found:
        table = self.table()
        conditions = [pl.col(name) == value for name in _FILTERS if (value := getattr(query, name)) is not None]
        words = _folded(pl.Series([query.q])).item().split()
        conditions += [pl.col("text").str.contains(word, literal=True) for word in words]
        matches = table.lazy().filter(True, *conditions)
        order = {query.sort: query.order == "desc", "creative_id": False}
        page = matches.sort(list(order), descending=list(order.values()), nulls_last=True).slice(query.offset, limit)
        rows = page.select("creative_id", "probability_best", "wins_clicks_only").collect().iter_rows()
        # One that was retired since the table was made is left out.
        ranking = [Ranked(score, *standing) for name, *standing in rows if (score := self.scores.get(name))]
        count = matches.select(pl.len()).collect().item()
        return Found(count, len(table), _choices(table["genre"]), _choices(table["conversion_goal"]), ranking)

    def table(self) -> pl.DataFrame:
        with self._ranking:
            with self._updating:
                changed, self._changed = self._changed, set()
                scores = [score for name in changed for score in self._campaigns.get(name, {}).values()]
            if changed:
                kept = self._table.filter(~pl.col("campaign_id").is_in(list(changed)))
                self._table = pl.concat([kept, _table_of(rank(scores))], rechunk=True)
            return self._table

    def _leave_campaign(self, score: Score) -> None:
        self._changed.add(score.campaign_id)
        del self._campaigns[score.campaign_id][score.creative_id]
        if not self._campaigns[score.campaign_id]:
            del self._campaigns[score.campaign_id]


def _table_of(ranking: list[Ranked]) -> pl.DataFrame:
    scores = [ranked.score for ranked in ranking]
    texts = pl.DataFrame([pl.Series(name, list(map(attrgetter(name), scores)), pl.String) for name in _TEXTS])
    texts = texts.fill_null("")
    return texts.drop("title", "description").with_columns(
        _folded(texts.select(text=pl.concat_str(_TEXTS[:4], separator="\n")).to_series()),
        pl.Series("score", [score.score for score in scores], pl.Float64),
        pl.Series("ctr", [score.ctr.mean for score in scores], pl.Float64),
        pl.Series("cvr", [score.cvr.mean if score.cvr else None for score in scores], pl.Float64),
        pl.Series("impressions", [(score.lifetime or score.counts).impressions for score in scores], pl.Float64),
        pl.Series("worn_out", [score.worn_out for score in scores], pl.Boolean),
        pl.Series("probability_best", [ranked.probability_best for ranked in ranking], pl.Float64),
        pl.Series("wins_clicks_only", [ranked.wins_clicks_only for ranked in ranking], pl.Boolean),
    )


def _folded(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase()


def _choices(column: pl.Series) -> list[str]:
    return sorted(column.value_counts(sort=True)[column.name].head(_MOST_CHOICES))
