"""Impressions, clicks and delayed conversions for simulated ads, as messages or as a ready-counted ledger."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from model.evidence import CELL, DAY, DELAY_BUCKETS, DELAY_EDGES, HOUR, Entry, Ledger
from model.hashing import banner_size, size_name
from model.simulation.ads import Ad
from schemas.creatives import Creative

Topic = Literal["impressions", "clicks", "conversions"]
Message = dict[str, Any]

SIZES = ((320, 50), (728, 90), (300, 250))
SIZE_NAMES = {banner_size(*size): size_name(*size) for size in SIZES}
SIZE_SHARES = np.array([0.45, 0.2, 0.35])
SIZE_EFFECTS = np.array([0.6, 0.95, 1.54])  # On the click rate; they average 1 over those shares.
SITES = ("news", "weather", "recipes", "sports", "video")
LONGEST_DELAY = 6 * DAY  # Within the default conversion window.


@dataclass(frozen=True)
class Traffic:
    """One value an impression, in order of time. The time of a click or conversion that never comes is infinite."""

    ads: list[Ad]
    name: str
    ad: NDArray[np.int64]
    size: NDArray[np.int64]
    user: NDArray[np.int64]
    shown_at: NDArray[np.float64]
    clicked_at: NDArray[np.float64]
    converted_at: NDArray[np.float64]

    def events(self, until: float = np.inf) -> Iterator[tuple[Topic, Message]]:
        """The messages dated before `until`, in order of time."""
        times = np.concatenate([self.shown_at, self.clicked_at, self.converted_at])
        due = np.flatnonzero(times < until)
        due = due[np.argsort(times[due], kind="stable")]
        topics: tuple[Topic, ...] = ("impressions", "clicks", "conversions")
        ads, sizes, users = self.ad.tolist(), self.size.tolist(), self.user.tolist()
        for position, time in zip(due.tolist(), times[due].tolist(), strict=True):
            kind, i = divmod(position, len(ads))
            message: Message = {"impression_id": f"{self.name}-{i}", "timestamp": time}
            if kind == 0:
                message["creative_id"] = self.ads[ads[i]].creative.creative_id
                message["user_id"] = f"u{users[i]}"
                message["width"], message["height"] = SIZES[sizes[i]]
                message["context"] = {"site": SITES[users[i] % len(SITES)]}
            yield topics[kind], message

    def ledger(self, now: float) -> Ledger:
        """The counts at `now`, in cells of an hour."""
        shown, clicked, converted = (times < now for times in (self.shown_at, self.clicked_at, self.converted_at))
        hour = (self.shown_at[shown] // HOUR).astype(np.int64)
        place = (hour * len(self.ads) + self.ad[shown]) * len(SIZES) + self.size[shown]
        keys, cell = np.unique(place, return_inverse=True)
        cells = np.zeros(len(keys), CELL)
        cells["creative"] = keys // len(SIZES) % len(self.ads)
        cells["start"] = keys // len(SIZES) // len(self.ads) * HOUR
        cells["end"] = cells["start"] + HOUR
        cells["size"] = np.array(list(SIZE_NAMES))[keys % len(SIZES)]
        for name, happened in (("impressions", shown), ("clicks", clicked), ("conversions", converted)):
            cells[name] = np.bincount(cell, happened[shown])
        delays = np.zeros((len(self.ads), DELAY_BUCKETS), np.int32)
        bucket = np.searchsorted(DELAY_EDGES, (self.converted_at - self.shown_at)[converted], "right") - 1
        np.add.at(delays, (self.ad[converted], bucket), 1)
        return Ledger([Entry(ad.creative) for ad in self.ads], cells, now, SIZE_NAMES, delays)


def simulate_traffic(
    ads: list[Ad], impressions: int, start: float, end: float, seed: int = 0, *, median_delay: float = 600
) -> Traffic:
    """Impressions spread evenly from `start` to `end`, in seconds since the epoch. Ids differ from seed to seed.

    Each ad has its own budget and its own mix of banner sizes, so raw rates mislead.
    """
    random = np.random.default_rng(seed)
    budgets = random.lognormal(0, 0.5, len(ads))
    mixes = random.dirichlet(SIZE_SHARES * 4, len(ads))
    chances = (budgets[:, None] * mixes).ravel()
    ad, size = np.divmod(random.choice(len(chances), impressions, p=chances / chances.sum()), len(SIZES))
    ctr, cvr = np.array([(each.ctr, each.cvr) for each in ads])[ad].T
    clicked = random.random(impressions) < ctr * SIZE_EFFECTS[size]
    converted = clicked & (random.random(impressions) < cvr)

    shown_at = np.sort(random.uniform(start, end, impressions))
    delay = np.minimum(median_delay * random.lognormal(0, 1.2, impressions), LONGEST_DELAY)
    clicked_at = np.where(clicked, shown_at + np.minimum(random.exponential(3, impressions), delay / 2), np.inf)
    user = random.integers(max(impressions // 8, 1), size=impressions)
    return Traffic(
        ads, f"sim{seed}", ad, size, user, shown_at, clicked_at, np.where(converted, shown_at + delay, np.inf)
    )


def creative_message(creative: Creative) -> Message:
    """A creative as an ad server would publish it."""
    fields = (name for name in creative.__struct_fields__ if name != "placeholder")
    return {name: value for name in fields if (value := getattr(creative, name)) is not None}
