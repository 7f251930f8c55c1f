"""Turns JSON into typed messages, or into a reason that names the field at fault and quotes no value."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import msgspec

from schemas.fields import MAX_MESSAGE_BYTES, MAX_NESTING

# A message this short cannot break a limit on size or nesting.
_HARMLESS_BYTES = 2 * MAX_NESTING
_STRING = re.compile(rb'"(?:[^"\\]|\\.?)*+"?', re.DOTALL)
_BRACKET = re.compile(rb"[\[\]{}]")
_QUOTED_VALUE = re.compile(r"^(Invalid (?:enum )?value) .*?( - at `\$[^`]*`)?$", re.DOTALL)
_ERRORS = (ValueError, TypeError, RecursionError, msgspec.MsgspecError)


class Unreadable(ValueError):
    """A message that breaks the contract. Its text is safe to log."""


def decoder_of[T](message_type: type[T]) -> Callable[[bytes], T]:
    # Not strict, because ad servers send "320" for 320.
    return msgspec.json.Decoder(message_type, strict=False).decode


def read_one[T](value: bytes | None, decode: Callable[[bytes], T]) -> T:
    if not value:
        raise Unreadable("the message is empty")
    _check_limits(value)
    try:
        return decode(value.removeprefix(BOM_UTF8))
    except Unreadable:
        raise
    except UnicodeError:
        raise Unreadable("the message is not UTF-8") from None
    except _ERRORS as error:
        raise Unreadable(plain_reason(error)) from None


def plain_reason(error: Exception) -> str:
    return _QUOTED_VALUE.sub(r"\1\2", str(error)).replace(r"matching regex '\\S'", "that is not blank")


def read_all[T](values: Sequence[Any], decode: Callable[[bytes], T]) -> tuple[list[T], dict[int, str]]:
    """The readable messages in order, and the reason for each other one by its position."""
    try:
        if max(map(len, values), default=0) > _HARMLESS_BYTES:
            for value in values:
                _check_limits(value)
        return list(map(decode, values)), {}
    except _ERRORS:
        pass
    messages, reasons = [], {}
    for position, value in enumerate(values):
        try:
            messages.append(read_one(value, decode))
        except Unreadable as error:
            reasons[position] = str(error)
    return messages, reasons


def _check_limits(value: bytes) -> None:
    if len(value) <= _HARMLESS_BYTES:
        return
    if len(value) > MAX_MESSAGE_BYTES:
        raise Unreadable(f"the message is larger than {MAX_MESSAGE_BYTES // 1024} KB")
    if value.count(b"[") + value.count(b"{") > MAX_NESTING:
        steps = (1 if bracket in b"[{" else -1 for bracket in _BRACKET.findall(_STRING.sub(b"", value)))
        if max(accumulate(steps), default=0) > MAX_NESTING:
            raise Unreadable(f"the message is nested deeper than {MAX_NESTING} levels")
