"""Threads for each kind of work, so that neither the event loop nor the ad server waits for an analyst."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from workers.api.errors import Refusal


class Lane:
    def __init__(self, name: str, threads: int, most_waiting: int) -> None:
        self._threads = ThreadPoolExecutor(threads, name)
        self._room = asyncio.Semaphore(most_waiting)

    async def run[T](self, work: Callable[..., T], *arguments: Any) -> T:
        if self._room.locked():
            raise Refusal(503, "too many requests are waiting")
        async with self._room:
            return await asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)
