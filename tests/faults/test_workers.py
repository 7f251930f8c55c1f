import signal

import pytest

from tests.support.progress import counts_on, problem
from tests.support.streams import Load, creative, impression
from tests.support.waiting import wait_for
from workers.state.catalogue import key_of
from workers.state.outbox import Lane, Outbox


def partitions(worker):
    return set(worker.status()["partitions"])


@pytest.mark.parametrize("kills", [2, pytest.param(8, marks=pytest.mark.long)])
def test_workers_killed_again_and_again(either, kills):
    workers = [either.start("worker") for _ in range(2)]
    with Load(either) as load:
        for turn in range(kills):
            counts_on(victim := workers[turn % 2])
            victim.kill()
            assert victim.returncode == -signal.SIGKILL
            victim.start()
    either.settle(load.expected)


def test_workers_joining_and_leaving(either):
    first = either.worker()
    with Load(either) as load:
        counts_on(first)
        everything = partitions(first)
        others = [either.start("worker") for _ in range(2)]
        for worker in others:
            counts_on(worker)
        assert partitions(first) < everything
        for worker in (first, others[0]):
            worker.stop()
            assert worker.returncode == 0
        wait_for(lambda: partitions(others[1]) == everything)
        counts_on(others[1])
    either.settle(load.expected)


def test_the_status_follows_a_handover_while_redis_is_down(pipeline, own_redis):
    staying = pipeline.worker()
    everything = wait_for(lambda: partitions(staying))
    leaving = pipeline.worker()
    wait_for(lambda: partitions(leaving) and partitions(staying) < everything)
    own_redis.kill()
    problem(staying, "cannot use Redis")
    leaving.stop()
    wait_for(lambda: partitions(staying) == everything)


def test_a_worker_frozen_past_its_session_and_resumed(either):
    frozen, other = either.start("worker"), either.start("worker")
    with Load(either) as load:
        counts_on(other)
        counts_on(frozen)
        lost = wait_for(lambda: (own := partitions(frozen)) and not own & partitions(other) and own)
        with frozen.frozen(frozen.status()["scorer"]["pid"]):
            wait_for(lambda: lost <= partitions(other))
            counts_on(other)
        counts_on(frozen)
    either.settle(load.expected)


def test_a_kill_between_the_redis_write_and_the_publish(pipeline):
    worker = pipeline.worker()
    pipeline.produce([creative("a"), creative("b")])
    pipeline.settle({"a": (0, 0, 0), "b": (0, 0, 0)})
    outbox = Outbox(pipeline.store)
    with worker.frozen(worker.status()["scorer"]["pid"], itself=False):
        pipeline.produce([impression(1, "a"), impression(2, "b")])
        wait_for(lambda: worker.status()["deployment"]["counts"]["impressions"] == 2)
        worker.kill()
    # One is left as a publisher leaves it that dies with its claim, and the other before claiming.
    outbox.collect()
    assert len(outbox.claim(None, dict.fromkeys(Lane, 1)).keys) == 1
    assert pipeline.counts() == {"a": (0, 0, 0), "b": (0, 0, 0)}
    worker.start()
    pipeline.settle({"a": (1, 0, 0), "b": (1, 0, 0)})
    assert outbox.receipts([key_of("a"), key_of("b")])["time"].all()
