"""What the local servers share: a data directory that one of them holds at a time, and the verbs to run them."""

import fcntl
from abc import ABC, abstractmethod
from pathlib import Path
from typing import IO, Self

from schemas.errors import UserError
from workers.local.process import Process


class Server(ABC):
    """A server that can be started again after `stop` or `kill`, on the same ports and with the same data."""

    process: Process

    def __init__(self, directory: Path) -> None:
        self.directory = Path(directory).resolve()
        self._lock: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @abstractmethod
    def _launch(self) -> None:
        """Starts `process` and blocks until it serves."""

    def start(self) -> Self:
        """Blocks until the server is ready. Does nothing if it is running."""
        if not self.process.running:
            self._lock = self._lock or _hold(self.directory)
            try:
                self._launch()
            except BaseException:
                self.kill()
                raise
        return self

    def stop(self) -> None:
        """Shuts the server down in good order."""
        self.process.stop()
        self.kill()

    def kill(self) -> None:
        """Ends the server with SIGKILL, as a crash would."""
        self.process.kill()
        if self._lock:
            self._lock.close()
            self._lock = None


def _hold(directory: Path) -> IO[bytes]:
    """Locks the directory until the returned file is closed or this process ends."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (directory / "lock").open("ab")
    except OSError as error:
        raise UserError(f"cannot keep a server's data in {directory}: {error.strerror}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise UserError(f"{directory} is in use by a running server: stop it, or choose another directory") from None
    return lock
