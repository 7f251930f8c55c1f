"""Tells JSON Lines from a log."""

from pathlib import Path

from schemas.errors import UserError
from schemas.feed import Feed
from workers.sending.json_lines import JsonLines, read_lines
from workers.sending.logs import Log
from workers.settings import Settings


def open_source(settings: Settings, path: Path, role: str | None) -> JsonLines | Log:
    if not path.is_file():
        raise UserError(f"{path} is read more than once, so it must be a file and not a pipe")
    feed = Feed.load(settings.feed)
    first = next((line for lines in read_lines(path) for line in lines if line), None)
    if first is None:
        raise UserError(f"{path} is empty")
    if role or first.startswith((b"{", b"[")) or {".jsonl", ".ndjson"} & set(path.suffixes):
        return JsonLines(settings, feed, path, role)
    return Log(settings, feed, path)
