"""The counting rules, against Redis itself."""

from itertools import permutations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.streams import DAY, START, awkward_stream, click, conversion, creative, expected_counts, impression
from workers.state import totals


@settings(max_examples=25)
@given(seed=st.integers(0, 10**6), shards=st.sampled_from([1, 3]))
def test_counts_depend_on_the_set_of_events_alone(bench, seed, shards):
    """Fetches come in any sizes and order of topics, and some repeat, overlap or come too early."""
    state, random, stream = bench(shards=shards), Random(seed), awkward_stream(seed, 150, creatives=5)
    state.append(stream)
    reached = dict.fromkeys(state.logs, 0)
    while unfinished := [role for role, log in state.logs.items() if reached[role] < len(log)]:
        role = random.choice(unfinished)
        length = len(state.logs[role])
        start = min(max(0, reached[role] + random.choice((0, 0, -7, -50, 5))), length - 1)
        end = min(start + random.randint(1, 40), length)
        state.apply(role, start, end)
        if start <= reached[role]:
            reached[role] = max(reached[role], end)
    expected = expected_counts(stream)
    assert state.counts() == expected
    assert totals.by_size(state.store)[1].sum(axis=0).tolist() == list(map(sum, zip(*expected.values(), strict=True)))


@pytest.mark.parametrize(
    ("click_after", "conversion_after", "counts"),
    [(DAY, 7 * DAY, (1, 1, 1)), (-60, -30, (1, 1, 1)), (DAY + 0.001, 60, (1, 0, 0)), (1, 7 * DAY + 0.001, (1, 1, 0))],
)
def test_windows_hold_to_the_millisecond_in_every_order(bench, click_after, conversion_after, counts):
    for events in permutations(
        [impression(1, "a"), click(1, START + click_after), conversion(1, START + conversion_after)]
    ):
        state = bench()
        for message in (creative("a"), *events):
            state.feed(message)
        assert state.counts() == {"a": counts}


def test_the_first_creative_of_a_shared_id_counts_and_the_other_is_a_conflict(bench):
    state = bench()
    state.feed(creative("a"), creative("b"), impression(7, "a"), impression("7", "b"), impression("7", "a"), click(7))
    assert state.counts() == {"a": (1, 1, 0), "b": (0, 0, 0)}
    assert (state.outcomes["impressions conflict"], state.outcomes["impressions duplicate"]) == (1, 1)


def test_twenty_digit_ids_stay_apart_and_equal_their_text(bench):
    state, big = bench(), 10**19 + 1
    state.feed(creative(big), impression(big, big), impression(big + 1, str(big)), click(str(big + 1)))
    assert state.counts() == {str(big): (2, 1, 0)}


def test_dates_at_either_extreme_are_counted(bench):
    state = bench()
    dates = ("1970-01-01T00:00:00Z", "2099-06-01T00:00:00Z", "9999-01-01T00:00:00Z")
    state.feed(
        creative("a"), *(event for n, at in enumerate(dates) for event in (impression(n, "a", at), click(n, at)))
    )
    assert state.counts() == {"a": (3, 3, 0)}


def test_a_fetch_beyond_the_stored_offset_is_refused_and_reported(bench):
    state = bench()
    state.feed(creative("a"))
    state.append([impression(n, "a") for n in range(4)])
    assert state.apply("impressions", 2, 4).behind == {f"{state.settings.topic('impressions')}:0"}
    assert state.counts() == {"a": (0, 0, 0)}


def test_folding_a_long_log_of_cells_keeps_its_sums(bench):
    state = bench()
    state.feed(creative("a"))
    for n in range(120):
        state.feed(impression(n, "a", START + n * 3600), click(n, START + n * 3600))
    key = state.store.shards[0].cells(state.store.creative_keys()[0])
    before = state.store.redis.strlen(key)
    assert state.counts() == state.counts() == {"a": (120, 120, 0)}
    assert state.store.redis.strlen(key) < before / 2
