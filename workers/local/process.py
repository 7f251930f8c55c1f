"""Child processes that log to a file and never outlive their parent."""

import os
import random
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from schemas.errors import UserError

HOST = "127.0.0.1"

# Below the range that outgoing connections draw from, so none takes a port while its server restarts.
_PORTS = range(20_000, 32_000)
_given_ports: set[int] = set()

# The guard leads the child's process group and reads a pipe that only the parent holds. However the parent ends,
# the pipe closes and the guard kills the group. Unlike Linux's parent-death signal, this works on macOS too.
_GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r line; kill -s KILL 0"]


class ProcessError(UserError):
    """A child process failed. The message ends with the last lines of its log."""


def free_port() -> int:
    """A loopback port that nothing listens on, and that this process has not been given before."""
    # The system's generator, so that processes seeded alike do not choose alike.
    for port in random.SystemRandom().sample(_PORTS, 1000):
        if port not in _given_ports:
            with suppress(OSError), socket.socket() as probe:
                probe.bind((HOST, port))
                _given_ports.add(port)
                return port
    raise UserError(f"no loopback port is free between {_PORTS.start} and {_PORTS.stop}")


class Process:
    """A restartable child whose output is appended to `log`. `env` is added to this process's environment.

    It has its own process group, so Ctrl-C reaches the parent alone, which can then stop its children in order.
    """

    def __init__(
        self, name: str, command: Sequence[str | Path], log: Path, env: Mapping[str, str] | None = None
    ) -> None:
        self.name = name
        self.command = command
        self.log = log
        self.env = env or {}
        self._child: subprocess.Popen[bytes] | None = None
        self._guard: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} was never started"
        return self._child.pid

    @property
    def returncode(self) -> int | None:
        return self._child.poll() if self._child else None

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def start(self) -> Self:
        """Starts the child unless it is running, and returns at once."""
        if self.running:
            return self
        self.kill()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, stdout=log, stderr=log, process_group=0)
            try:
                self._child = subprocess.Popen(
                    self.command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    env={**os.environ, **self.env},
                    process_group=self._guard.pid,
                )
            except BaseException:
                self.kill()
                raise
        return self

    def output(self) -> str:
        """What the child has written since it was last started."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        """Blocks until `ready()` is true. Raises ProcessError if the child exits or the time runs out first."""
        deadline = time.monotonic() + timeout
        while True:
            running = self.running
            if ready():
                return
            if not running:
                raise self._failure(f"exited with status {self.returncode}")
            if time.monotonic() > deadline:
                raise self._failure(f"was not ready after {timeout:g} s")
            time.sleep(0.02)

    def wait_for_output(self, text: str, timeout: float = 120) -> None:
        self.wait_until(lambda: text in self.output(), timeout)

    def run(self, timeout: float = 120) -> None:
        """Runs the child to its end. Raises ProcessError unless it succeeds."""
        with self:
            self.wait_until(lambda: self.returncode == 0, timeout)

    def send_signal(self, number: int) -> None:
        if self._child:
            self._child.send_signal(number)

    def stop(self, timeout: float = 30) -> None:
        """Asks the child to end, and kills it after `timeout` seconds. Blocks until it is gone."""
        try:
            if self._child:
                self._child.terminate()
                self._child.send_signal(signal.SIGCONT)  # A frozen child cannot act on SIGTERM.
                with suppress(subprocess.TimeoutExpired):
                    self._child.wait(timeout)
        finally:
            self.kill()

    def kill(self) -> None:
        """Sends SIGKILL to the child and to whatever it started. Blocks until the child is gone."""
        if self._guard:
            # The guard has not been reaped, so its id still names this group and no other.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
            self._guard = None
        if self._child:
            self._child.kill()
            self._child.wait()

    def _failure(self, what: str) -> ProcessError:
        tail = [line.strip() for line in self.output().splitlines() if line.strip() and not line.startswith("\tat ")]
        return ProcessError(f"{self.name} {what}; {self.log} ends: {' | '.join(tail[-8:])[-2000:]}")
