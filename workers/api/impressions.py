"""How likely one user is to click each candidate, in one slot, now."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from model.estimates.arrays import rounded
from schemas.creatives import Creative
from schemas.scores import Score
from workers.api.drafts import score_unseen
from workers.api.errors import Refusal
from workers.api.features import featured, moment_micros
from workers.api.messages import Candidate, CandidatePrediction, ImpressionsReply, ImpressionsRequest
from workers.api.source import Source

Prior = Literal["score", "text", "none"]
_DIGITS = 6
_NO_MODEL = "No impression model serves yet, so these are the creatives' own rates, whoever the user and the slot."
_NO_STATE = "With --model there are no running counts, so every user is taken for a new one."


def predict_impressions(source: Source, request: ImpressionsRequest) -> ImpressionsReply:
    micros, loaded = moment_micros(source, request), source.impression_model()
    ids = [str(each.creative_id if isinstance(each, Candidate) else each) for each in request.candidates]
    scores = list(map(source.board.scores.get, ids))
    priors: list[Prior] = ["score" if score else "none" for score in scores]
    for position, score in _from_text(source, request.candidates, scores).items():
        scores[position], priors[position] = score, "text"
    if not loaded and "none" in priors:
        (typical,) = score_unseen(source, None, [Creative("", "", "", placeholder=True)])
        scores = [score or typical for score in scores]

    clicks = np.array([score.ctr.mean if score else np.nan for score in scores])
    if loaded:
        clicks = rounded(loaded[1].predict(featured(source, request, ids, micros).features, clicks), _DIGITS)
    conversions = rounded(clicks * [score.cvr.mean if score and score.cvr else 0 for score in scores], _DIGITS)
    expected = [value or None for value in conversions.tolist()]
    predictions = list(map(CandidatePrediction, ids, clicks.tolist(), expected, priors, strict=True))
    if not loaded:
        return ImpressionsReply("scores", None, _NO_MODEL, predictions)
    return ImpressionsReply("impression_model", loaded[0], None if source.live else _NO_STATE, predictions)


def _from_text(source: Source, candidates: Sequence[object], scores: Sequence[Score | None]) -> dict[int, Score]:
    """By position, for those that bring their text and have no score."""
    creatives = {
        position: each.message(each.creative_id, each.title).creative()
        for position, (each, score) in enumerate(zip(candidates, scores, strict=True))
        if not score and isinstance(each, Candidate) and each.title
    }
    try:
        if not creatives or not (loaded := source.creative_model()):
            return {}
        return dict(zip(creatives, score_unseen(source, loaded, list(creatives.values())), strict=True))
    except Refusal:  # The others still deserve an answer, and `prior` shows that the text went unused.
        return {}
