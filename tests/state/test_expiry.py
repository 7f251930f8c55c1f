"""What is remembered, for how long, and in how much memory."""

import time

import numpy as np
import pytest

from model.hashing import creative_keys, user_ids
from schemas.events import Slot
from tests.support.streams import click, conversion, creative, impression
from tests.support.waiting import wait_for
from workers.state.expiry import Sweeper
from workers.state.feeds import Pulse
from workers.state.users import user_counts

SHORT = {"click_window": "1s", "conversion_window": "1h", "grace": "0s"}


def sweep(state, ends=None):
    return Sweeper(state.store).sweep(state.store.time(), ends or state.event_ends())


def remembered(state):
    return Pulse(state.store).open_impressions


def test_unclicked_impressions_go_first_and_a_clicked_one_still_converts(bench):
    state = bench(**SHORT)
    state.feed(creative("a"), impression(1, "a"), impression(2, "a"), click(2), click("never shown"))
    unmatched = []
    wait_for(lambda: unmatched.append(sweep(state)["clicks"]) or remembered(state) == 1)
    state.feed(conversion(2))
    assert state.counts() == {"a": (2, 1, 1)}
    assert sum(unmatched) == 1


def test_nothing_expires_while_events_that_had_reached_kafka_are_unapplied(bench):
    state = bench(**SHORT)
    state.feed(creative("a"), impression(1, "a"))
    state.append([click(1)])
    for _ in range(15):
        time.sleep(0.2)
        sweep(state)
    state.apply("clicks", 0, 1)
    assert state.counts() == {"a": (1, 1, 0)}


def test_a_users_counts_go_after_their_retention(bench):
    state = bench(user_retention="2s")
    user = user_ids([Slot(user_id="u")], state.store.salt)
    state.feed(impression(1, "a", user_id="u"), impression(2, "b", user_id="u"), click(2))
    of_user, with_b = user_counts(state.store, user, creative_keys(["b"]))
    assert (of_user.tolist(), with_b.tolist()) == ([[2, 1, 0]], [[1, 1, 0]])
    wait_for(lambda: (sweep(state), not np.any(user_counts(state.store, user, user)[0]))[1])


@pytest.mark.parametrize("impressions", [450_000])
def test_an_open_impression_takes_under_100_bytes_and_is_found_after_buckets_split(bench, own_redis, impressions):
    own_redis.stop()
    own_redis.options["appendonly"] = "no"
    state = bench(own_redis.start().url)
    before = state.store.check().used
    state.feed(creative("a"), *(impression(n, "a") for n in range(impressions)))
    assert (state.store.check().used - before) / impressions < 100
    assert int(state.store.redis.hget(state.store.shards[0].meta, "open:split")) > 0
    state.feed(*(click(n) for n in range(0, impressions, 90)))
    assert state.counts() == {"a": (impressions, impressions // 90, 0)}


def test_a_sweep_that_waits_for_a_backlog_looks_at_each_bucket_once(bench, own_redis):
    state = bench(own_redis.url, **SHORT)
    state.feed(impression(1, "a"))
    state.append([click(1)])
    for _ in range(10):
        time.sleep(0.1)
        sweep(state)
    # Each of the ten sweeps is owed a whole pass over 16,384 buckets.
    assert 16_384 <= state.store.redis.info("commandstats")["cmdstat_hgetall"]["calls"] < 17_000
