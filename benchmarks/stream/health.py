"""How soon a worker under load reports an outage, recovers from it, and ends on SIGTERM.

python -m benchmarks.stream.health
"""

import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.stream.rig import open_rig
from tests.support.progress import counts_on, problem
from tests.support.streams import Load
from workers.local.server import Server


def seconds_for(action: Callable[..., object], *arguments: object) -> str:
    began = time.perf_counter()
    action(*arguments)
    return f"{time.perf_counter() - began:.1f} s"


@contextmanager
def killed(server: Server) -> Iterator[None]:
    server.kill()
    yield
    server.start()


@contextmanager
def frozen(server: Server) -> Iterator[None]:
    """Connections stay open and get no answer, as when a network drops packets."""
    os.kill(server.process.pid, signal.SIGSTOP)
    yield
    os.kill(server.process.pid, signal.SIGCONT)


def main() -> None:
    with open_rig() as rig, rig.deployment() as pipeline:
        worker = pipeline.worker()
        with Load(pipeline) as load:
            for name, server in (("Redis", rig.redis), ("Kafka", rig.kafka)):
                for fault in (killed, frozen):
                    counts_on(worker)
                    with fault(server):
                        noticed = seconds_for(problem, worker, f"'{name.lower()}':")
                    back = seconds_for(worker.ready)
                    print(f"{name} {fault.__name__}: not ready after {noticed}; ready {back} after its return")
            counts_on(worker)
            print(f"SIGTERM to exit: {seconds_for(worker.stop)}")
            print(f"Start to ready: {seconds_for(lambda: worker.start().ready())}")
        pipeline.settle(load.expected)


if __name__ == "__main__":
    main()
