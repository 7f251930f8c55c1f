"""Small accounts for the tests of the estimates."""

import numpy as np

from model.estimates.examples import ledger_of
from model.estimates.scoring import score_account
from model.evidence import DAY, Ledger
from model.simulation.counts import FIRST_DAY, daily_ledger
from schemas.creatives import Creative, Totals

START = FIRST_DAY * DAY


def creatives(count, campaign="campaign"):
    return [Creative(f"{campaign}-{i}", campaign, f"Title {i}") for i in range(count)]


def table(*totals):
    """One campaign's report; a row is (impressions, clicks[, conversions]), or None for an ad that has not run."""
    return ledger_of([(c, row and Totals(*row)) for c, row in zip(creatives(len(totals)), totals, strict=True)])


def course(rates, each_day=20_000, count=1, seed=0):
    """Creatives whose click rate takes these values, a day each."""
    return daily_ledger(creatives(count), np.array(each_day), np.array(rates, float)[None, :, None], seed)


def only(ledger):
    (score,) = score_account(ledger)
    return score


def part(ledger, position):
    """The ledger that a worker would read for one creative."""
    cells = ledger.cells[ledger.cells["creative"] == position]
    cells["creative"] = 0
    return Ledger([ledger.entries[position]], cells, ledger.now, ledger.size_names, outages=ledger.outages)
