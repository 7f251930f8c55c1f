"""What holds for every account, on seeded random ones that mix all the awkward cases."""

from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest

from model.estimates.comparison import compare
from model.estimates.examples import training_examples
from model.estimates.gists import gists_of, have_moved
from model.estimates.levels import Levels, fit_levels
from model.estimates.scoring import daily_trend, score_gists, score_ledger
from model.evidence import CELL, DAY, DELAY_BUCKETS, HOUR, Entry, Ledger, Outage, Prediction
from schemas.creatives import Creative, Imported
from schemas.scores import Score
from tests.model.estimates.accounts import START, part

pytestmark = pytest.mark.filterwarnings("error")
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def random_entry(random, number):
    goal = [None, "install", "purchase"][random.integers(3)]
    entry = Entry(Creative(str(number), str(random.integers(4)), "Title", conversion_goal=goal))
    if random.random() < 0.4:
        entry.since = START + random.uniform(0, 30 * DAY)
    if random.random() < 0.4:
        shown, clicks, conversions = (10 ** random.uniform(-1, [9, 5, 3])).tolist()
        until = datetime.fromtimestamp(max(entry.since, START), UTC)
        entry.imported = Imported(int(shown), int(clicks), conversions if random.random() < 0.7 else None, until=until)
    if random.random() < 0.6:
        ctr, cvr = (10 ** random.uniform(-6, 0, 2)).tolist()
        entry.prediction = Prediction(ctr, cvr if goal else None, ctr, cvr if goal else None, [])
    return entry


@pytest.fixture(params=range(60))
def ledger(request):
    random = np.random.default_rng(request.param)
    count = int(random.choice([1, 2, 5, 20]))
    cells = np.zeros(random.choice([0, 1, 10, 500]), CELL)
    cells["creative"] = random.integers(count, size=len(cells))
    cells["start"] = START + random.integers(random.choice([1, 48, 1000]), size=len(cells)) * HOUR
    cells["end"] = cells["start"] + random.choice([HOUR, DAY], len(cells))
    cells["size"] = random.integers(random.choice([1, 3, 100]), size=len(cells))
    cells["impressions"] = 10 ** random.uniform(0, random.choice([1, 4, 8]), len(cells))
    for name, trials in (("clicks", "impressions"), ("conversions", "clicks")):
        rates = np.minimum(random.choice([0, 0.001, 0.1, 2]) * random.lognormal(0, 1, count), 1)
        cells[name] = random.binomial(cells[trials], rates[cells["creative"]])
    delays = np.zeros((count, DELAY_BUCKETS), np.int32)
    buckets = random.integers(DELAY_BUCKETS, size=len(cells))
    np.add.at(delays, (cells["creative"], buckets), np.minimum(cells["conversions"], 10**6))
    outages = [
        Outage(feed, start := START + random.uniform(0, 30 * DAY), start + random.choice([DAY, np.inf]))
        for feed in ("clicks", "conversions")
        if random.random() < 0.3
    ]
    entries = [random_entry(random, number) for number in range(count)]
    return Ledger(entries, cells, START + random.uniform(0, 50 * DAY), {}, delays, outages)


def scores_of(ledger, levels):
    return score_ledger(ledger, levels, "1", 1, NOW)


def test_every_score_is_a_sound_message(ledger):
    for levels in (Levels(), fit_levels(ledger)):
        scores = scores_of(ledger, levels)
        assert msgspec.json.decode(msgspec.json.encode(scores), type=list[Score]) == scores
        for score in scores:
            for rate in filter(None, (score.ctr, score.cvr)):
                assert 0 <= rate.low <= rate.mean <= rate.high <= 1 and rate.alpha > 0 and rate.beta > 0
                assert rate.mean == pytest.approx(rate.alpha / (rate.alpha + rate.beta))
            assert score.score == pytest.approx(1000 * score.ctr.mean * (score.cvr.mean if score.cvr else 1))
        assert sum(score.counts.clicks for score in scores) == ledger.cells["clicks"].sum()


def test_a_score_does_not_depend_on_its_batch_or_on_storing_the_levels(ledger):
    levels = fit_levels(ledger)
    stored = msgspec.msgpack.decode(msgspec.msgpack.encode(levels), type=Levels)
    alone = [scores_of(part(ledger, position), stored)[0] for position in range(len(ledger.entries))]
    assert alone == scores_of(ledger, levels)


def test_the_order_and_splitting_of_cells_change_no_estimate(ledger):
    halves = [ledger.cells.copy(), ledger.cells.copy()]
    for name in ("impressions", "clicks", "conversions"):
        halves[0][name] //= 2
        halves[1][name] -= halves[0][name]
    shuffled = replace(ledger, cells=np.random.default_rng(0).permutation(np.concatenate(halves)))
    before, after = (score_gists(each, fit_levels(each)) for each in (ledger, shuffled))
    np.testing.assert_allclose([after["ctr"], after["cvr"]], [before["ctr"], before["cvr"]], rtol=1e-3)
    assert not have_moved(before, after).any()


def test_the_other_views_agree_with_the_scores(ledger):
    levels = fit_levels(ledger)
    scores = scores_of(ledger, levels)
    np.testing.assert_array_equal(score_gists(ledger, levels).tolist(), gists_of(scores).tolist())
    for score, trend in zip(scores, daily_trend(ledger, levels), strict=True):
        assert sum(day.clicks for day in trend.values()) == sum(size.clicks for size in score.by_size.values())
    groups = {(score.campaign_id, score.conversion_goal) for score in scores}
    assert compare(scores).probability_best.sum() == pytest.approx(len(groups))


def test_training_examples_never_have_more_successes_than_trials(ledger):
    examples = training_examples(ledger, fit_levels(ledger))
    for successes, trials in ((examples.clicks, examples.impressions), (examples.conversions, examples.matured_clicks)):
        assert ((successes >= 0) & (successes <= trials) & np.isfinite(trials)).all()
