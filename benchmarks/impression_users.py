"""Simulated users who tire of ads, as a log in Avazu's columns with the true click rate of each row.

Fatigue is not a count. It is a memory of each exposure that fades with time, spills over from the other creatives
of a campaign, and wears some creatives out faster than others.
"""

from datetime import datetime

import numpy as np
import polars as pl

CAMPAIGNS, CREATIVES_PER_CAMPAIGN, SITES, MODELS = 15, 4, 40, 30
SIZES = np.array([(320, 50), (300, 250), (728, 90)])
HOURS = 72
SPILL = 0.3


def simulate(rows: int, seed: int = 0, half_life: float = 24.0) -> pl.DataFrame:
    """`half_life` is the memory's, in hours."""
    random = np.random.default_rng(seed)
    users, creatives = max(rows // 25, 1), CAMPAIGNS * CREATIVES_PER_CAMPAIGN
    activity = random.lognormal(0, 0.8, users)
    user = random.choice(users, rows, p=activity / activity.sum())
    # A user is around for about a day, so new ones keep arriving.
    hours = (random.uniform(0, HOURS, users)[user] + random.uniform(0, 24, rows)) % HOURS
    order = np.argsort(hours)
    user, hours = user[order], hours[order]
    # Each user is targeted by two campaigns, and sees others now and then.
    targeted = random.integers(CAMPAIGNS, size=(users, 2))[user, random.integers(2, size=rows)]
    campaign = np.where(random.random(rows) < 0.75, targeted, random.integers(CAMPAIGNS, size=rows))
    creative = campaign * CREATIVES_PER_CAMPAIGN + random.integers(CREATIVES_PER_CAMPAIGN, size=rows)
    site, size = random.integers(SITES, size=rows), random.integers(len(SIZES), size=rows)
    model = random.integers(MODELS, size=users)[user]
    own, siblings = (
        _memory(user * creatives + creative, hours, half_life),
        _memory(user * CAMPAIGNS + campaign, hours, half_life),
    )
    affinity = random.normal(0, 0.4, (CAMPAIGNS, 2)) @ random.normal(0, 0.4, (2, SITES))
    logits = (
        -1.2
        + random.normal(0, 0.5, creatives)[creative]
        + random.normal(0, 0.4, SITES)[site]
        + random.normal(0, 0.2, MODELS)[model]
        + np.array([0.0, 0.4, -0.2])[size]
        + affinity[campaign, site]
        - random.uniform(0.5, 1.1, creatives)[creative] * np.log1p(own + SPILL * (siblings - own))
    )
    rates = 1 / (1 + np.exp(-logits))
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "click": (random.random(rows) < rates).astype(np.int8),
            "hour": np.datetime64(datetime(2026, 3, 2), "ms") + (hours * 3600).astype("timedelta64[s]"),
            "site_id": site,
            "device_id": user,
            "device_model": model,
            "C14": creative,
            "C15": SIZES[size, 0],
            "C16": SIZES[size, 1],
            "C17": campaign,
            "true_rate": rates,
        }
    )


def _memory(keys: np.ndarray, hours: np.ndarray, half_life: float) -> np.ndarray:
    """The faded sum of the earlier rows with the same key."""
    last: dict[int, tuple[float, float]] = {}
    memory = np.empty(len(keys))
    for row, (key, hour) in enumerate(zip(keys.tolist(), hours.tolist(), strict=True)):
        level, then = last.get(key, (0.0, hour))
        memory[row] = level = level * 0.5 ** ((hour - then) / half_life)
        last[key] = level + 1, hour
    return memory
