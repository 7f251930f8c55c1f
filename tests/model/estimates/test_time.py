"""Fading, wear, outages, edits and imports."""

from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pytest

from model.estimates.examples import training_examples
from model.estimates.gists import have_moved
from model.estimates.levels import fit_levels
from model.estimates.scoring import daily_trend, score_account, score_gists
from model.evidence import DAY, Outage
from model.simulation.counts import daily_ledger
from schemas.creatives import Imported
from tests.model.estimates.accounts import START, course, creatives, only


def imported(ledger, day, impressions, clicks):
    entry = ledger.entries[0]
    entry.since = START + day * DAY
    entry.imported = Imported(impressions, clicks, until=datetime.fromtimestamp(entry.since, UTC))
    return ledger


def test_an_ad_that_wears_out_is_followed_and_flagged():
    score = only(course([0.04] * 21 + [0.02] * 7))
    assert score.worn_out
    assert (score.ctr.mean, score.recent.ctr, score.lifetime.ctr) == pytest.approx((0.02, 0.02, 0.035), rel=0.06)
    assert (score.recent.impressions, score.lifetime.impressions) == (140_000, 560_000)


def test_an_ad_that_improves_is_followed_and_not_flagged():
    score = only(course([0.02] * 21 + [0.04] * 7))
    assert not score.worn_out
    assert score.ctr.mean == pytest.approx(0.04, rel=0.05)


def test_steady_evidence_stops_piling_up():
    hundred, thousand = (only(course([0.02] * days)).ctr for days in (100, 1000))
    assert thousand.alpha == pytest.approx(hundred.alpha, rel=0.1)


@pytest.mark.parametrize("each_day", [100, 2000, 100_000])
@pytest.mark.parametrize("days", [2, 7, 28])
def test_steady_ads_are_seldom_flagged(each_day, days):
    assert sum(score.worn_out for score in score_account(course([0.02] * days, each_day, count=500))) <= 3


def test_weekends_are_not_wear():
    assert not any(s.worn_out for s in score_account(course(([0.03] * 5 + [0.02] * 2) * 4, count=50)))


def test_a_move_to_a_poorer_size_is_not_wear():
    shown = np.array([[2000, 18_000]] * 21 + [[18_000, 2000]] * 7)
    score = only(daily_ledger(creatives(1), shown, np.array([0.01, 0.03])))
    assert score.recent.ctr < 0.6 * score.lifetime.ctr
    assert not score.worn_out
    assert score.ctr.mean == pytest.approx(score.lifetime.ctr, rel=0.04)


def test_a_paused_ad_keeps_its_estimate():
    ledger = course([0.03] * 10)
    assert only(replace(ledger, now=ledger.now + 400 * DAY)).ctr == only(ledger).ctr


def test_one_event_dated_decades_ahead_fades_nothing():
    ledger = course([0.03] * 10)
    stray = ledger.cells[:1].copy()
    stray["start"] += 25_000 * DAY
    stray["end"], stray["impressions"], stray["clicks"] = stray["start"] + 3600, 1, 0
    score = only(replace(ledger, cells=np.concatenate([ledger.cells, stray])))
    assert score.ctr.alpha == pytest.approx(only(ledger).ctr.alpha, rel=0.01)
    assert not score.worn_out


@pytest.mark.parametrize("days_since", [0, 2])
def test_a_lost_click_feed_is_neither_wear_nor_a_lower_rate(days_since):
    ledger = course([0.03] * 14 + [0] * 4 + [0.03] * days_since)
    assert only(ledger).worn_out
    outage = Outage("clicks", START + 14 * DAY, START + 18 * DAY if days_since else np.inf)
    score = only(replace(ledger, outages=[outage]))
    assert not score.worn_out
    assert (score.ctr.mean, score.recent.ctr) == pytest.approx((0.03, 0.03), rel=0.06)
    assert score.counts.impressions == (18 + days_since) * 20_000


@pytest.mark.parametrize("days", [(0, 2), (14, np.inf)])
def test_clicks_that_come_late_put_a_score_out_of_date_though_its_rate_holds(days):
    ledger = course([0.03] * 21)
    levels = fit_levels(ledger)
    during = score_gists(replace(ledger, outages=[Outage("clicks", *(START + day * DAY for day in days))]), levels)
    after = score_gists(ledger, levels)
    assert during["ctr"] == pytest.approx(after["ctr"], rel=0.01)
    assert have_moved(during, after).all() and not have_moved(after, after).any()


def test_a_worn_ad_stays_flagged_through_a_long_outage():
    ledger = course([0.04] * 14 + [0.02] * 7 + [0] * 10)
    score = only(replace(ledger, outages=[Outage("clicks", START + 21 * DAY)]))
    assert score.worn_out
    assert score.recent.impressions == 140_000


def test_an_edit_starts_the_evidence_afresh_but_not_the_counts():
    ledger = course([0.08] * 10 + [0.02] * 2)
    ledger.entries[0].since = START + 10 * DAY
    score = only(ledger)
    fresh = only(replace(ledger, cells=ledger.cells[10:]))
    assert (score.ctr, score.lifetime, score.worn_out) == (fresh.ctr, fresh.lifetime, False)
    assert (score.counts.impressions, score.lifetime.impressions) == (240_000, 40_000)
    assert training_examples(ledger, fit_levels(ledger)).impressions.tolist() == [40_000]


def test_totals_imported_for_an_earlier_text_are_shown_but_not_used():
    ledger = imported(course([0.02] * 2), 0, 1_000_000, 90_000)
    ledger.entries[0].imported_is_evidence = False
    score = only(ledger)
    assert score.imported.clicks == 90_000
    assert score.ctr == only(course([0.02] * 2)).ctr


@pytest.mark.parametrize("day", [1, 5, 10])
def test_days_that_a_report_covers_are_taken_once(day):
    ledger = course([0.03] * 10)
    clicks = ledger.cells["clicks"]
    score = only(imported(ledger, day, day * 20_000, int(clicks[:day].sum())))
    assert (score.lifetime.impressions, score.lifetime.clicks) == (200_000, clicks.sum())
    assert score.counts.impressions == 200_000
    assert score.ctr.alpha + score.ctr.beta < 205_000
    assert training_examples(ledger, fit_levels(ledger)).clicks.tolist() == [clicks.sum()]


def test_a_large_old_report_gives_way_to_the_stream():
    score = only(imported(course([0.02] * 7), 0, 10_000_000, 500_000))
    assert score.worn_out
    assert score.ctr.mean == pytest.approx(0.02, rel=0.1)


def test_the_trend_holds_each_days_results():
    ledger = course([0.01, 0.02, 0.03])
    (trend,) = daily_trend(ledger, fit_levels(ledger))
    assert list(trend) == [date(1970, 1, 1) + timedelta(seconds=START, days=day) for day in range(3)]
    assert [day.clicks for day in trend.values()] == ledger.cells["clicks"].tolist()
