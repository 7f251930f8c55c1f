"""From tables to ledgers, and from ledgers to what the creative model learns from."""

from datetime import UTC, datetime

import numpy as np

from model.estimates.levels import Levels
from model.estimates.sizes import restated_trials
from model.estimates.tally import goals_of, tally_of
from model.evidence import CELL, Entry, Examples, Ledger
from schemas.creatives import Creative, Imported, Totals


def training_examples(ledger: Ledger, levels: Levels) -> Examples:
    """Every creative but the placeholders. Nothing fades here: old results teach as much about wording as new."""
    tally = tally_of(ledger, levels.delays)
    real = np.array([not entry.creative.placeholder for entry in ledger.entries], bool)
    columns = []
    for outcome, rate in ((tally.clicks, levels.ctr), (tally.conversions, levels.cvr)):
        trials = tally.per_creative(restated_trials(tally, outcome, rate.size_effects)) + outcome.imported_trials
        successes = tally.per_creative(outcome.successes) + outcome.imported_successes
        columns += [np.maximum(trials, successes), successes]
    impressions, clicks, matured, conversions = columns
    goal = goals_of(ledger)[1]
    matured = matured * (np.bincount(goal, conversions)[goal] > 0)
    creatives = [entry.creative for entry in ledger.entries if not entry.creative.placeholder]
    return Examples(creatives, impressions[real], clicks[real], matured[real], conversions[real])


def ledger_of(rows: list[tuple[Creative, Totals | None]], until: datetime | None = None) -> Ledger:
    """A table's rows, with their totals as imported until the given time, or now."""
    until = until or datetime.now(UTC)
    entries = [
        Entry(
            creative,
            since=until.timestamp() if totals else -np.inf,
            imported=Imported(totals.impressions, totals.clicks, totals.conversions, until=until) if totals else None,
        )
        for creative, totals in rows
    ]
    return Ledger(entries, np.zeros(0, CELL), until.timestamp(), {})
