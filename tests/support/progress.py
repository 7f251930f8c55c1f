"""Waiting for a deployment to get somewhere."""

from tests.support.waiting import wait_for


def counts_on(worker):
    """Waits until this worker has counted more impressions than it had."""
    before = worker.ready().metric("kikime_events_total", type="impressions", outcome="counted")
    wait_for(lambda: worker.metric("kikime_events_total", type="impressions", outcome="counted") > before)


def problem(process, words, check="ready"):
    """Waits for a problem that has these words, and returns all problems."""
    return wait_for(
        lambda: words in str(found := process.problems(check)) and found, explain=lambda: process.problems(check)
    )
