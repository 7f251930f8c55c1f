"""Waits for a condition. The limit only ends a test that would hang: nothing here measures speed."""

import time


def wait_for(condition, seconds=90, explain=lambda: "", every=0.1):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s. {explain()}"
        time.sleep(every)
    return result
