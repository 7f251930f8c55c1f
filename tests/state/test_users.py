"""Users' counts, wherever in the log their rows have got to."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from model.hashing import creative_keys, user_ids
from schemas.events import Slot
from tests.support.streams import click, conversion, impression
from tests.support.waiting import wait_for
from workers.state.expiry import Sweeper
from workers.state.users import forget_users, user_counts


def hashes(state, names):
    return user_ids([Slot(user_id=name) for name in names], state.store.salt)


def neighbours(state):
    """Twelve users who share a buffer, and so fill it quickly. Most leaves hold one of them."""
    names = np.array([f"u{n}" for n in range(20_000)])
    return names[hashes(state, names.tolist()) >> np.uint64(56) == 0][:12].tolist()


def stored(state, names):
    pairs = [(name, ad) for name in names for ad in "ab"]
    of_user, of_pair = user_counts(
        state.store, hashes(state, [p[0] for p in pairs]), creative_keys(p[1] for p in pairs)
    )
    assert (of_user[::2] == of_pair[::2] + of_pair[1::2]).all()
    return +Counter(
        {(*pair, kind): n for pair, row in zip(pairs, of_pair.tolist(), strict=True) for kind, n in enumerate(row)}
    )


def show(state, names, calls, seed):
    """Small batches, and now and then a crowded one. Returns the right counts."""
    random, expected = Random(seed), Counter()
    for call in range(calls):
        events = []
        for n in range(random.choice((1, 2, 3, 100))):
            number, name, ad = f"{seed}-{call}-{n}", random.choice(names), random.choice("ab")
            happened = [impression(number, ad, user_id=name), click(number), conversion(number)][: random.randint(1, 3)]
            expected.update((name, ad, kind) for kind in range(len(happened)))
            events += happened * random.randint(1, 2)
        state.feed(*events)
    return expected


def lists(state):
    return {key: state.store.redis.llen(key) for key in state.store.redis.keys(state.store.shards[0].root + b"users:*")}


@pytest.mark.parametrize("shards", [1, 2])
def test_counts_are_exact_in_buffers_and_leaves_and_erasing_takes_only_one_user(bench, shards):
    state = bench(shards=shards)
    names = neighbours(state)
    expected = show(state, names, 150, seed=1)
    assert len(lists(state)) > 5 and stored(state, names) == expected

    assert forget_users(state.store, int(hashes(state, names)[0])) > 0
    others = Counter({key: count for key, count in expected.items() if key[0] != names[0]})
    assert stored(state, names) == others
    assert others + show(state, names, 50, seed=2) == stored(state, names)
    forget_users(state.store, None)
    assert not lists(state)


def test_sweeping_drops_what_is_due_and_adds_up_the_rest(bench):
    brief = bench(user_retention="2s")
    lasting, names = bench(prefix=brief.settings.prefix), neighbours(brief)
    lasting.logs = brief.logs
    expected = show(lasting, names, 60, seed=1)
    show(brief, names, 60, seed=2)
    expected += show(lasting, names, 60, seed=3)
    assert max(lists(brief).values()) > 2

    def is_swept():
        Sweeper(brief.store).sweep(brief.store.time(), brief.event_ends())
        # Two chunks only if the test runs over midnight.
        return max(lists(brief).values()) <= 2 and stored(brief, names) == expected

    wait_for(is_swept)


def test_one_busy_user_does_not_grow_a_leaf_without_bound(bench):
    state = bench()
    name, calls = neighbours(state)[0], 65 * 130
    state.append(impression(n, "a", user_id=name) for n in range(calls))
    for n in range(calls):
        state.apply("impressions", n, n + 1)
    assert stored(state, [name]) == {(name, "a", 0): calls} and max(lists(state).values()) < 65
