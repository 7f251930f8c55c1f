"""What the whole account says, and a creative's own counts cannot: typical rates, spreads, sizes and delays."""

from msgspec import Struct, field

from model.estimates.delays import fit_delays
from model.estimates.rates import RateLevels, fit_rate, subjects_of
from model.estimates.tally import tally_of
from model.evidence import Ledger
from schemas.errors import UserError

FORMAT_VERSION = 1


class Levels(Struct, frozen=True):
    """`Levels()` describes an account about which nothing is known. Goals are keyed by name, "" for none."""

    format_version: int = FORMAT_VERSION
    ctr: RateLevels = field(default_factory=RateLevels)
    cvr: RateLevels = field(default_factory=RateLevels)
    # The share of conversions that has arrived by each of DELAY_EDGES, for the goals whose conversions stream in.
    delays: dict[str, list[float]] = {}

    def __post_init__(self) -> None:
        if self.format_version > FORMAT_VERSION:
            raise UserError(
                f"The account's levels have format version {self.format_version}, and this kikime reads up to "
                f"{FORMAT_VERSION}: upgrade kikime."
            )

    def converts(self, goal: str | None) -> bool:
        """Whether the goal has any conversions, streamed or imported."""
        return (goal or "") in self.cvr.plain.baselines or (goal or "") in self.delays


def fit_levels(ledger: Ledger) -> Levels:
    """From the ledger of the whole account, retired creatives included."""
    ctr, cvr = subjects_of(ledger)
    delays = fit_delays(ledger, cvr.goals, cvr.goal)
    tally = tally_of(ledger, delays)
    return Levels(ctr=fit_rate(ctr, tally, tally.clicks), cvr=fit_rate(cvr, tally, tally.conversions), delays=delays)
