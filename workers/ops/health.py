"""What is wrong with a process at this moment."""

import logging
import time
from dataclasses import dataclass

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Report:
    problem: str | None
    good_until: float
    over_at: float = float("inf")


class Checks:
    """Named checks, reported from any thread. One that is not renewed in time fails, so a hung probe shows."""

    def __init__(self) -> None:
        self._reports: dict[str, _Report] = {}

    def report(
        self, name: str, problem: str | None, renew_within: float = float("inf"), lasting: float = float("inf")
    ) -> None:
        """A problem passes by itself after `lasting` seconds."""
        before = self._reports.get(name, _Report(None, 0)).problem
        self._reports[name] = _Report(problem, time.monotonic() + renew_within, time.monotonic() + lasting)
        if problem and problem not in (before, STARTING):
            log.warning("%s: %s", name, problem)
        elif not problem and before not in (None, STARTING):
            log.info("%s: recovered", name)

    def results(self) -> dict[str, str | None]:
        now = time.monotonic()
        return {
            name: report.problem or ("no answer in time" if now > report.good_until else None)
            for name, report in self._reports.copy().items()
            if now < report.over_at
        }

    def problems(self) -> dict[str, str]:
        return {name: problem for name, problem in self.results().items() if problem}


STARTING = "starting"


class Health:
    def __init__(self) -> None:
        # Failing only for what a restart could cure.
        self.live = Checks()
        self.ready = Checks()
        # Worth knowing, but the process still does its job.
        self.warnings = Checks()
