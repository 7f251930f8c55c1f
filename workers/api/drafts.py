"""Scores creatives that have not run, as a worker would on their arrival. Nothing is stored or published."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, get_args

import numpy as np
from msgspec import structs

from model.estimates.scoring import score_ledger
from model.evidence import CELL, Entry, Ledger
from schemas.creatives import Creative
from schemas.fields import Gender
from schemas.scores import Score
from workers.api.errors import Refusal
from workers.api.messages import Audience, Draft, DraftScore, DraftsReply, DraftsRequest
from workers.api.scores import fields_of
from workers.api.source import Source
from workers.ranking import rank
from workers.serving import sound_predictions

# Explaining reads a text again for each of its words.
LONGEST_EXPLAINED, MOST_EXPLAINED = 1000, 4000
GENDERS: tuple[Gender, ...] = get_args(Gender)
_NO_CAMPAIGN = "creative:drafts"
_NO_MODEL = "No creative model has been trained yet, so these scores say nothing about the wording."
_BY_CLICKS = "A draft is scored by clicks alone unless it names a conversion goal that has had conversions."


def predict_drafts(source: Source, request: DraftsRequest) -> DraftsReply:
    creatives = [_creative(draft, number) for number, draft in enumerate(request.creatives, 1)]
    if request.explain:
        _check_explainable(creatives)
    loaded = source.creative_model()
    scores = score_unseen(source, loaded, creatives)
    by_identity = {
        id(ranked.score): DraftScore(**fields_of(ranked), rank=n) for n, ranked in enumerate(rank(scores), 1)
    }
    replies = [by_identity[id(score)] for score in scores]
    if request.explain and loaded:
        retargeted = [structs.replace(each, target_gender=gender) for each in creatives for gender in GENDERS]
        audiences = (Audience(s.predicted, s.score, s.highlights) for s in score_unseen(source, loaded, retargeted))
        for reply, creative in zip(replies, creatives, strict=True):
            reply.audiences = {gender: next(audiences) for gender in GENDERS}
            reply.word_effects = loaded[1].word_effects(creative)
    if not loaded:
        return DraftsReply(None, _NO_MODEL, replies)
    by_clicks = loaded[1].header.goals and any(score.cvr is None for score in scores)
    return DraftsReply(loaded[0], _BY_CLICKS if by_clicks else None, replies)


def score_unseen(source: Source, loaded: tuple[str, Any] | None, creatives: Sequence[Creative]) -> list[Score]:
    entries = list(map(Entry, creatives))
    if loaded:
        for entry, prediction in zip(entries, sound_predictions(loaded[1], creatives), strict=True):
            if entry.creative.campaign_id == _NO_CAMPAIGN:  # No weights trained on it, so all of them may speak.
                prediction.held_out_ctr, prediction.held_out_cvr = prediction.ctr, prediction.cvr
            entry.prediction = prediction
    ledger = Ledger(entries, np.zeros(0, CELL), time.time(), {})
    return score_ledger(ledger, source.levels(), loaded[0] if loaded else None, 0, datetime.now(UTC))


def _creative(draft: Draft, number: int) -> Creative:
    message = draft.message(f"draft-{number}" if draft.creative_id is None else draft.creative_id, draft.title)
    if message.campaign_id in (None, ""):
        message.campaign_id = _NO_CAMPAIGN
    return message.creative()


def _check_explainable(creatives: Sequence[Creative]) -> None:
    lengths = [len(creative.title) + len(creative.description or "") for creative in creatives]
    if max(lengths) > LONGEST_EXPLAINED or sum(lengths) > MOST_EXPLAINED:
        raise Refusal(
            400, f"`explain` takes up to {LONGEST_EXPLAINED:,} characters in one draft and {MOST_EXPLAINED:,} in all"
        )
