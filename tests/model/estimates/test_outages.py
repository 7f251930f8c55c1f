import numpy as np
import pytest

from model.evidence import HOUR, Outage
from model.outages import find_outages

HOURS = np.arange(96, dtype=np.uint32)


def counts(each_hour=10_000, seed=0):
    random = np.random.default_rng(seed)
    shown = random.poisson(each_hour * (1.1 + np.sin(HOURS * np.pi / 12)))
    clicks = random.binomial(shown, 0.03)
    return np.stack([shown, clicks, random.binomial(clicks, 0.1)], axis=1)


def found(counts):
    return find_outages(HOURS, counts, 96 * HOUR)


@pytest.mark.parametrize("each_hour", [1, 30, 1000, 100_000])
def test_working_feeds_have_no_outages_however_sparse(each_hour):
    assert not any(found(counts(each_hour, seed)) for seed in range(50))


@pytest.mark.parametrize(("feed", "column"), [("clicks", 1), ("conversions", 2)])
def test_a_silent_day_is_an_outage_with_its_partial_hours(feed, column):
    hours = counts(100_000)
    hours[25:48, column] = 0
    hours[[24, 48], column] //= 3
    assert found(hours) == [Outage(feed, 24 * HOUR, 49 * HOUR)]


def test_an_outage_that_lasts_has_no_end():
    hours = counts()
    hours[80:, 1] = 0
    assert found(hours) == [Outage("clicks", 80 * HOUR)]


def test_a_pause_of_all_traffic_and_a_feed_never_heard_are_no_outages():
    hours = counts()
    hours[30:60] = hours[:, 2] = 0
    assert found(hours) == []


def test_conversions_sent_once_a_day_are_not_lost():
    hours = counts()
    days = hours[:, 2].reshape(4, 24).sum(1)
    hours[:, 2] = 0
    hours[23::24, 2] = days
    assert found(hours) == []
