"""Overlaps making items with using them."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor


def read_ahead[Item](items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each made on another thread while the one before is in use. None ends them."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        upcoming = thread.submit(next, source, None)
        while (item := upcoming.result()) is not None:
            upcoming = thread.submit(next, source, None)
            yield item
