from collections import Counter

import msgspec
import numpy as np
import polars as pl
import pytest

from model.hashing import NO_USER, user_ids
from model.impressions import blocks, columns, visits
from model.impressions.counts import earlier_in_batch
from model.impressions.features import MAX_COUNT, Features, hash_candidates, hash_fields, with_counts
from model.impressions.log import as_messages, read_log
from model.impressions.spool import spooled
from schemas.events import Impression, Slot
from schemas.times import to_micros


def messages_of(path):
    lines = [line for chunk in read_log(path) for line in as_messages(chunk).impressions]
    impressions = [msgspec.json.decode(line, type=Impression) for line in lines]
    return impressions, to_micros([impression.timestamp for impression in impressions], None).astype(np.int64)


def counted_one_by_one(impressions, times):
    seen, counts, users = Counter(), np.zeros((2, len(times)), int), user_ids(impressions, "salt")
    for row in sorted(range(len(times)), key=times.__getitem__):
        keys = users[row], (users[row], impressions[row].creative_id)
        if users[row] != NO_USER:
            counts[:, row] = [seen[key] for key in keys]
            seen.update(keys)
    return counts


@pytest.mark.parametrize("seed", range(4))
def test_a_file_its_messages_and_single_requests_give_the_same_features(save, random_log, featurise, seed):
    path = save(random_log(seed))
    impressions, times = messages_of(path)
    hashed = hash_fields(impressions, [impression.creative_id for impression in impressions], times)
    counts = earlier_in_batch(user_ids(impressions, "salt"), hashed.rows["creative"])
    assert featurise(path)[0] == with_counts(hashed, *counts)
    for row, impression in enumerate(impressions):
        assert hash_candidates(impression, ["x", impression.creative_id], times[row]).take([1]) == hashed.take([row])


@pytest.mark.parametrize(("seed", "block", "window"), [(0, 1 << 20, 10_000), (1, 900, 3), (2, 5000, 40), (3, 2000, 1)])
def test_counts_follow_time_whatever_the_order_of_rows_and_the_sizes_of_work(
    save, random_log, featurise, monkeypatch, seed, block, window
):
    path = save(random_log(seed).sample(fraction=1, shuffle=True, seed=seed))
    expected = featurise(path)[0]
    monkeypatch.setattr(blocks, "BLOCK_CHARACTERS", block)
    monkeypatch.setattr(visits, "WINDOW_ROWS", window)
    monkeypatch.setattr(visits, "MARKS_PER_WINDOW", 10)
    monkeypatch.setattr(columns, "MEMO_BITS", 2)
    features = featurise(path)[0]
    user, pair = counted_one_by_one(*messages_of(path))
    assert features == expected
    assert features.rows["user_impressions"].tolist() == user.tolist()
    assert features.rows["user_creative_impressions"].tolist() == pair.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_no_feature_sees_a_label_or_the_future(save, random_log, featurise, seed):
    log, past = random_log(seed), 60 * (seed + 1)
    features = featurise(save(log))[0]
    assert featurise(save(log.with_columns(click=1 - pl.col("click"), converted=pl.col("click"))))[0] == features
    assert featurise(save(log.head(past)))[0] == features.take(slice(past))


def test_the_order_of_columns_does_not_matter(save, random_log, featurise):
    log = random_log(0)
    assert featurise(save(log.select(log.columns[::-1])))[0] == featurise(save(log))[0]


def test_a_range_of_rows_reads_as_that_part_of_the_whole(save, random_log, featurise, monkeypatch):
    path = save(random_log(0))
    features, labels = featurise(path)
    monkeypatch.setattr("model.impressions.features.SLICE_ROWS", 32)
    with spooled(read_log(path)) as spool:
        parts, part_labels = zip(*spool.batches(70, 211), strict=True)
    assert Features.concatenate(parts) == features.take(slice(70, 211))
    assert np.concatenate(part_labels).tolist() == labels[70:211].tolist()


def test_counts_stop_at_their_limit(save, featurise):
    rows = featurise(save("C14,user_id\n" + "7,bot\n" * (MAX_COUNT + 3)))[0].rows
    assert rows["user_creative_impressions"][-4:].tolist() == [MAX_COUNT - 1, MAX_COUNT, MAX_COUNT, MAX_COUNT]


def test_features_name_nobody():
    def of(name):
        context = {"site": "a", "client_ip": name, "deviceIP": name, "Email": name, "userId": name}
        return hash_candidates(Slot(user_id=name, device_ip=name, device_id=name, context=context), [7], 0)

    assert of("first") == of("second")


@pytest.mark.parametrize(
    ("value", "same"), [(1, 1.0), (1, "1"), (1, "１"), ("café news", "Cafe\u0301\u00a0news"), ("ニュース", "ﾆｭｰｽ")]
)
def test_spellings_of_a_context_value_are_one_value(value, same):
    first, second, other = (hash_candidates(Slot(context={"site": site}), [7], 0) for site in (value, same, 2))
    assert first == second != other


def test_features_survive_storage(save, random_log, featurise):
    features = featurise(save(random_log(0)))[0]
    for part in (features, features.take([]), features.take([5, 2])):
        assert Features.from_bytes(part.to_bytes()) == part
