"""Says what each event is, where its topic mixes several types."""

import msgspec

from schemas.feed import Feed
from workers.settings import Settings


def with_type(settings: Settings, feed: Feed, role: str, values: list[bytes]) -> list[bytes]:
    if len(settings.roles_of(settings.topic(role))) == 1:
        return values
    start = msgspec.json.encode({feed.type.field: getattr(feed.type, role)[0]})[:-1] + b","
    field = msgspec.json.encode(feed.type.field)
    objects = msgspec.json.Decoder(dict[str, msgspec.Raw])
    return [v if field in v and feed.type.field in objects.decode(v) else start + v[1:] for v in values]
