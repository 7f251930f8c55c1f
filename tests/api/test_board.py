"""The board, against plain sorting and filtering of the same scores."""

from random import Random

import msgspec
import pytest

from model.estimates.examples import ledger_of
from model.estimates.scoring import score_account
from model.simulation.ads import simulate_ads, simulate_totals
from workers.api.board import Board
from workers.api.messages import ScoresQuery
from workers.ranking import rank

SORT_KEYS = {
    "score": lambda ranked: ranked.score.score,
    "ctr": lambda ranked: ranked.score.ctr.mean,
    "cvr": lambda ranked: ranked.score.cvr and ranked.score.cvr.mean,
    "probability_best": lambda ranked: ranked.probability_best,
    "impressions": lambda ranked: ranked.score.lifetime.impressions,
}


@pytest.mark.parametrize("seed", range(3))
def test_any_changes_and_query_give_what_ranking_afresh_gives(seed):
    random, board, current = Random(seed), Board(), {}
    scores = score_account(ledger_of(simulate_totals(simulate_ads(60, seed))))
    for _ in range(40):
        changes = {}
        for score in random.sample(scores, random.choice((0, 1, 20))):
            edits = {"campaign_id": random.choice(scores).campaign_id, "worn_out": True, "cvr": None, "genre": None}
            edited = msgspec.structs.replace(score, **dict(random.sample(list(edits.items()), random.randrange(3))))
            changes[score.creative_id] = edited if random.random() < 0.8 else None
        whole = random.random() < 0.1
        board.update({name.encode(): score and msgspec.json.encode(score) for name, score in changes.items()}, whole)
        current = {name: score for name, score in (({} if whole else current) | changes).items() if score}

        model = random.choice(scores)
        filters = {"genre": model.genre, "target_gender": model.target_gender, "worn_out": True}
        filters = dict(random.sample(list(filters.items()), random.randrange(2)))
        word, sort, order = random.choice(("", "無料")), random.choice(list(SORT_KEYS)), random.choice(("asc", "desc"))
        expected = [
            ranked
            for ranked in rank(current.values())
            if word in f"{ranked.score.title} {ranked.score.description}"
            and all(getattr(ranked.score, name) == value for name, value in filters.items())
        ]
        value, sign = SORT_KEYS[sort], 1 if order == "asc" else -1
        expected.sort(key=lambda ranked: (value(ranked) is None, sign * (value(ranked) or 0), ranked.score.creative_id))

        found = board.find(ScoresQuery(q=word, sort=sort, order=order, offset=2, **filters), 10)
        assert (found.matches, found.creatives, found.ranking) == (len(expected), len(current), expected[2:12])
        assert all(board.ranked(ranked.score.creative_id) == ranked for ranked in expected[:3])
