"""The hashed ids and running counts of an impression that has not happened, built as the stream builds them."""

import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from model.evidence import Entry
from model.hashing import NO_SIZE, NO_USER, banner_size, creative_keys, user_ids
from model.impressions.features import Features, hash_candidates, with_counts
from schemas.creatives import Creative
from schemas.reading import Unreadable
from schemas.scores import Counts
from schemas.times import NOT_A_TIME, to_micros
from workers.api.messages import FeaturesReply, FeaturesRequest, ModelInputs, Moment, RunningCounts
from workers.api.source import Source
from workers.state import totals
from workers.state.catalogue import key_of
from workers.state.cells import COUNTS
from workers.state.feeds import Pulse
from workers.state.ledgers import read_entries, read_ledger
from workers.state.users import user_counts


class Featured(NamedTuple):
    features: Features
    user: int
    # Impressions, clicks and conversions for each creative.
    of_user: NDArray[np.int64]
    of_user_and_creative: NDArray[np.int64]


def moment_micros(source: Source, moment: Moment) -> int:
    if moment.timestamp is None:
        return time.time_ns() // 1000
    if np.isnan(micros := to_micros([moment.timestamp], source.settings.timezone)[0]):
        raise Unreadable(NOT_A_TIME)
    return int(micros)


def featured(source: Source, moment: Moment, creative_ids: Sequence[str], micros: int) -> Featured:
    """With no deployment, every user is a new one."""
    hashed = hash_candidates(moment, creative_ids, micros)
    if not source.live:
        return Featured(hashed, NO_USER, *np.zeros((2, len(creative_ids), len(COUNTS)), np.int64))
    store = source.store()
    user = user_ids([moment], store.salt)
    of_user, of_pair = user_counts(store, user.repeat(len(creative_ids)), creative_keys(creative_ids))
    return Featured(with_counts(hashed, of_user[:, 0], of_pair[:, 0]), int(user[0]), of_user, of_pair)


def describe_features(source: Source, request: FeaturesRequest) -> FeaturesReply:
    micros, store, counts = moment_micros(source, request), source.store(), RunningCounts()
    creative_id = "" if request.creative_id is None else str(request.creative_id)
    features, user, of_user, of_pair = featured(source, request, [creative_id], micros)
    if (size := banner_size(request.width, request.height)) != NO_SIZE:
        sizes, table = totals.by_size(store)
        counts.banner_size = _total(table[sizes == size].tolist())
    if user != NO_USER:
        counts.user = _total(of_user.tolist())
        counts.user_and_creative = _total(of_pair.tolist()) if creative_id else None
    if creative_id:
        _count_creative(source, creative_id, counts)
    return FeaturesReply(
        user_id=None if user == NO_USER else str(user),
        banner_size=None if size == NO_SIZE else str(size),
        counts=counts,
        model_inputs=_model_inputs(features) if creative_id else None,
    )


def _count_creative(source: Source, creative_id: str, counts: RunningCounts) -> None:
    store, key = source.store(), key_of(creative_id)
    # Impressions count before their creative is published.
    entry = read_entries(store, [key], None).get(key)
    ledger = read_ledger(store, {key: entry or Entry(Creative(creative_id, "", ""))}, Pulse(store).now, [])
    rows = ledger.cells[list(COUNTS)].tolist()

    def grouped[Key: Hashable](column: str, name: Callable[[int], Key]) -> dict[Key, Counts]:
        groups = defaultdict(list)
        for value, row in zip(ledger.cells[column].tolist(), rows, strict=True):
            groups[name(value)].append(row)
        return {group: _total(members) for group, members in groups.items()}

    def day(start: int) -> date:
        return datetime.fromtimestamp(start, source.settings.timezone).date()

    counts.creative = _total(rows)
    counts.creative_by_day = grouped("start", day)
    counts.creative_by_size = grouped("size", lambda size: ledger.size_names.get(size, "unknown"))
    if entry:
        others = (s for s in source.board.campaign(entry.creative.campaign_id) if s.creative_id != creative_id)
        counts.campaign = _total([*rows, *(structs.astuple(score.counts) for score in others)])


def _total(rows: Iterable[Sequence[int]]) -> Counts:
    return Counts(*map(sum, zip(*rows, strict=True)))


def _model_inputs(features: Features) -> ModelInputs:
    row = features.rows[0]
    hashes = ("creative", "size", "device_model", "placement")
    numbers = ("hour", "identity", "user_impressions", "user_creative_impressions")
    fields: dict[str, Any] = {name: str(row[name]) for name in hashes} | {name: int(row[name]) for name in numbers}
    return ModelInputs(**fields, context=list(map(str, features.context.tolist())))
