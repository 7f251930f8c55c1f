from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchmarks.estimates_delay import cut, talkingdata
from model.estimates.levels import fit_levels
from model.estimates.scoring import score_account, score_gists
from model.evidence import DAY, HOUR, Outage
from model.simulation.ads import simulate_ads
from model.simulation.traffic import simulate_traffic
from tests.model.estimates.accounts import START

TALKINGDATA = Path(__file__).parents[4] / "shared/data/talkingdata.csv.gz"
END = START + 6 * DAY
ADS = simulate_ads(12)
TRUE_CVR = np.mean([ad.cvr for ad in ADS])


@pytest.fixture(scope="module")
def traffic():
    return simulate_traffic(ADS, 600_000, START, END, median_delay=8 * HOUR)


def mean_cvr(ledger):
    return score_gists(ledger, fit_levels(ledger))["cvr"].mean()


def test_training_examples_foretell_the_conversions_still_to_come(traffic):
    seen, foretold, eventual = cut(traffic, END)
    assert seen < 0.92 * eventual
    assert foretold == pytest.approx(eventual, rel=0.03)


def test_a_creative_launched_hours_ago_is_not_marked_down(traffic):
    ledger = traffic.ledger(END)
    late = simulate_traffic(ADS[:1], 150_000, END - 6 * HOUR, END, seed=1, median_delay=8 * HOUR).ledger(END)
    ledger.delays[0] = late.delays[0]
    cells = np.concatenate([ledger.cells[ledger.cells["creative"] > 0], late.cells])
    score = score_account(replace(ledger, cells=cells))[0]
    assert score.counts.conversions / score.counts.clicks < 0.3 * ADS[0].cvr
    assert score.cvr.mean == pytest.approx(ADS[0].cvr, rel=0.15)


def test_delay_curves_rise_to_one(traffic):
    curves = np.array(list(fit_levels(traffic.ledger(END)).delays.values()))
    assert len(curves) and (np.diff(curves) >= 0).all() and (curves[:, 0] >= 0).all() and (curves[:, -1] == 1).all()


@pytest.mark.parametrize("end", [START + 4 * DAY, np.inf])
def test_a_lost_conversion_feed_does_not_lower_the_rate(traffic, end):
    outage = Outage("conversions", START + 3 * DAY, end)
    lost = (traffic.converted_at >= outage.start) & (traffic.converted_at < end)
    ledger = replace(traffic, converted_at=np.where(lost, np.inf, traffic.converted_at)).ledger(END)
    assert mean_cvr(ledger) < 0.9 * TRUE_CVR
    assert mean_cvr(replace(ledger, outages=[outage])) == pytest.approx(TRUE_CVR, rel=0.08)


@pytest.mark.skipif(not TALKINGDATA.exists(), reason="needs ../shared/data/talkingdata.csv.gz")
def test_the_correction_lessens_the_bias_on_real_delays():
    log = talkingdata(str(TALKINGDATA))
    seen, foretold, eventual = np.sum([cut(log, log.shown_at[0] + hour * HOUR) for hour in range(12, 72, 5)], axis=0)
    assert seen < eventual
    assert abs(foretold - eventual) < eventual - seen
