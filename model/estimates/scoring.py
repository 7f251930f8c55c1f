"""Score messages from a ledger and the account's levels. No score depends on the others in its ledger."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from model.estimates import observed
from model.estimates.arrays import Floats, Mask, rounded, sums
from model.estimates.gists import GIST
from model.estimates.levels import Levels, fit_levels
from model.estimates.placements import Placements, placements_of
from model.estimates.rates import posterior, prediction_of, subjects_of
from model.estimates.tally import Tally, tally_of
from model.estimates.wear import recent_periods, worn_out
from model.evidence import Ledger
from schemas.scores import Counts, Observed, Predicted, Rate, Score

PER_MILLE = 1000


@dataclass(frozen=True)
class _Estimates:
    tally: Tally
    placements: Placements
    worn_out: Mask
    # Each has three rows: mean, alpha and beta.
    ctr: Floats
    cvr: Floats
    converts: Mask


def score_ledger(
    ledger: Ledger, levels: Levels, model_version: str | None, sequence: int, scored_at: datetime
) -> list[Score]:
    """One score for each entry, in order."""
    estimates = _estimate(ledger, levels)
    tally, converts = estimates.tally, estimates.converts
    # For a goal without conversions, the score is clicks per 1,000 impressions.
    values = rounded(PER_MILLE * estimates.ctr[0] * np.where(converts, estimates.cvr[0], 1)).tolist()
    ctr, cvr = _rates(estimates.ctr), iter(_rates(estimates.cvr[:, converts]))
    counts = _counts(ledger)
    placements, worn = estimates.placements, estimates.worn_out.tolist()
    lifetime, lately = observed.lifetime(tally, placements), observed.lately(placements)
    by_size = observed.by_size(tally, placements, ledger.size_names)

    scores = []
    for i, (entry, has_cvr) in enumerate(zip(ledger.entries, converts.tolist(), strict=True)):
        creative, prediction = entry.creative, prediction_of(entry)
        scores.append(
            Score(
                sequence=sequence,
                creative_id=creative.creative_id,
                campaign_id=creative.campaign_id,
                genre=creative.genre,
                target_gender=creative.target_gender,
                conversion_goal=creative.conversion_goal,
                title=creative.title,
                description=creative.description,
                model_version=model_version,
                scored_at=scored_at,
                counts=counts[i],
                imported=entry.imported,
                predicted=Predicted(prediction.ctr, prediction.cvr) if prediction else None,
                at_launch=entry.at_launch,
                ctr=ctr[i],
                cvr=next(cvr) if has_cvr else None,
                score=values[i],
                highlights=prediction.highlights if prediction else [],
                lifetime=lifetime[i],
                recent=lately[i],
                by_size=by_size[i],
                worn_out=worn[i],
            )
        )
    return scores


def score_account(ledger: Ledger, model_version: str | None = None) -> list[Score]:
    """The scores of a ledger that is the whole account, such as a table."""
    return score_ledger(ledger, fit_levels(ledger), model_version, 1, datetime.now(UTC))


def score_gists(ledger: Ledger, levels: Levels) -> NDArray[np.void]:
    """The gists of the scores that `score_ledger` would give, without the cost of making those."""
    estimates = _estimate(ledger, levels)
    gists = np.empty(len(ledger.entries), GIST)
    for name, (mean, alpha, beta) in (
        ("ctr", estimates.ctr),
        ("cvr", np.where(estimates.converts, estimates.cvr, np.nan)),
    ):
        gists[name], gists[f"{name}_strength"] = mean, alpha + beta
    clicks = estimates.tally.clicks
    gists["impressions"] = estimates.tally.per_creative(clicks.trials) + clicks.imported_trials
    gists["worn_out"] = estimates.worn_out
    return gists


def daily_trend(ledger: Ledger, levels: Levels) -> list[dict[date, Observed]]:
    """Each entry's streamed evidence by UTC day, oldest first."""
    epoch = date(1970, 1, 1)
    return [
        {epoch + timedelta(day): results for day, results in days.items()}
        for days in observed.daily(tally_of(ledger, levels.delays))
    ]


def _estimate(ledger: Ledger, levels: Levels) -> _Estimates:
    tally = tally_of(ledger, levels.delays)
    for_ctr, for_cvr = subjects_of(ledger)
    alpha, beta, clicks = posterior(levels.ctr, for_ctr, tally, tally.clicks)
    ctr = _with_mean(alpha, beta)
    alpha, beta, conversions = posterior(levels.cvr, for_cvr, tally, tally.conversions)
    # The levels may be older than a goal's first conversion, and a model may come from elsewhere.
    converts = (
        np.array([levels.converts(goal) for goal in for_cvr.goals], bool)[for_cvr.goal]
        | (conversions.per_creative(conversions.successes) > 0)
        | ~np.isnan(for_cvr.prediction)
    )
    recent = recent_periods(clicks)
    placements = placements_of(tally, recent[clicks.period_of_row])
    worn = worn_out(tally, placements, clicks, recent, levels.ctr.drift)
    return _Estimates(tally, placements, worn, ctr, _with_mean(alpha, beta), converts)


def _with_mean(alpha: Floats, beta: Floats) -> Floats:
    alpha, beta = rounded(alpha), rounded(beta)
    return np.stack([rounded(alpha / (alpha + beta)), alpha, beta])


def _rates(rows: Floats) -> list[Rate]:
    mean, alpha, beta = rows
    low, high = rounded(betaincinv(alpha, beta, np.array([[0.05], [0.95]])))
    columns = mean, np.fmin(low, mean), np.fmax(high, mean), alpha, beta
    return list(map(Rate, *(column.tolist() for column in columns), strict=True))


def _counts(ledger: Ledger) -> list[Counts]:
    creative = ledger.cells["creative"].astype(np.int64)
    totals = (sums(creative, ledger.cells[name], len(ledger.entries)) for name in Counts.__struct_fields__)
    return list(map(Counts, *(total.astype(np.int64).tolist() for total in totals), strict=True))
