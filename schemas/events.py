"""The event messages: an ad was shown, clicked, or led to a conversion."""

from msgspec import Struct

from schemas.fields import Context, Id, Label, Pixels, Timestamp


class Slot(Struct, kw_only=True, gc=False, omit_defaults=True):
    """Who is looking, and where."""

    user_id: Label = None
    device_ip: Label = None
    device_id: Label = None
    device_model: Label = None
    width: Pixels = None
    height: Pixels = None
    context: Context = None


class Impression(Slot, kw_only=True):
    """One creative shown once."""

    impression_id: Id
    creative_id: Id
    timestamp: Timestamp


class Response(Struct, gc=False):
    """What a user did about an impression."""

    impression_id: Id
    timestamp: Timestamp


class Click(Response):
    """A click on an impression."""


class Conversion(Response):
    """A conversion that followed a click on an impression."""
