"""A log in Avazu's columns, as impressions, clicks, and placeholders for the creatives that nobody has published."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from model.impressions.log import as_messages, read_log
from schemas.creatives import CreativeMessage
from schemas.errors import UserError
from schemas.feed import Feed
from workers.broker.bulk import Messages
from workers.broker.plain import latest_by_key, read_topic
from workers.sending.marking import with_type
from workers.settings import Settings


class Log:
    def __init__(self, settings: Settings, feed: Feed, path: Path) -> None:
        self._settings, self._feed, self._path = settings, feed, path
        self.roles = ["creatives", "impressions", "clicks"]
        if any(getattr(feed, role) for role in self.roles):
            raise UserError(f"{path} would be sent under kikime's own field names, but KIKIME_FEED maps others")

    def lots(self) -> Iterator[Messages]:
        settings = self._settings
        # Retired ones are among these, and must not be brought back.
        known = set(latest_by_key(read_topic(settings, settings.topic("creatives"))))
        for chunk in read_log(self._path, settings.timezone):
            log = as_messages(chunk)
            new = [name for name in chunk["creative_id"].unique(maintain_order=True) if name.encode() not in known]
            keys = [name.encode() for name in new]
            known.update(keys)
            placeholders = [CreativeMessage(name, f"Creative {name}", placeholder=True) for name in new]
            yield Messages("creatives", list(map(msgspec.json.encode, placeholders)), keys)
            # One user's impressions share a partition, and so stay in order.
            for role, values, users in (("impressions", *log[:2]), ("clicks", *log[2:])):
                yield Messages(role, with_type(settings, self._feed, role, values), spread=list(map(int, users)))
