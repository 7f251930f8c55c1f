"""What the monitors want to know of the latest refit."""

import msgspec

from workers.state.store import Store


class Summary(msgspec.Struct):
    creatives: int = 0
    # Clicks predicted at launch, over those that followed.
    calibration: float | None = None
    # Feeds that have delivered nothing for the latest hours' impressions.
    missing_feeds: list[str] = []


def read_summary(store: Store) -> Summary:
    return msgspec.json.decode(store.redis.hget(store.home.meta, "levels:summary") or b"{}", type=Summary)
