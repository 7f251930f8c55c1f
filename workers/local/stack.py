"""Both servers with their topics, and kikime's own processes, on this machine."""

import os
import signal
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from workers.broker.topics import Topics
from workers.local.kafka import ApacheKafka, BuiltInKafka, open_kafka
from workers.local.process import HOST, Process, free_port
from workers.local.redis import RedisServer
from workers.settings import TOPICS, Settings

KIKIME = [sys.executable, "-P", "-m", "workers.cli.main"]


@contextmanager
def local_servers(directory: Path, settings: Settings) -> Iterator[dict[str, str]]:
    """Yields the environment variables that point at the servers. SIGTERM stops them as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell starts background jobs with it ignored.
    with ExitStack() as servers:
        redis = servers.enter_context(RedisServer(directory / "redis"))
        servers.callback((kafka := open_kafka(directory / "kafka", settings.cache)).stop)
        kafka.start()
        yield create_topics(kafka, settings) | {"KIKIME_REDIS": redis.url}


def create_topics(kafka: ApacheKafka | BuiltInKafka, settings: Settings) -> dict[str, str]:
    """Returns the environment variables that point at the broker."""
    if isinstance(kafka, ApacheKafka):
        named = {f"{role.replace('-', '_')}_topic": settings.topic(role) for role in TOPICS}
        with Topics(Settings(kafka=kafka.address, **named)) as topics:  # type: ignore[arg-type]
            topics.create_missing()
        return {"KIKIME_KAFKA": kafka.address}
    from confluent_kafka import Producer

    # The built-in cluster makes a topic when a producer first asks about it.
    producer = Producer({"bootstrap.servers": kafka.address, "log_level": 3})
    for role in TOPICS:
        producer.list_topics(settings.topic(role), timeout=30)
    return {"KIKIME_KAFKA": kafka.address, "KIKIME_KAFKA_VERSION": "2.3"}


def only(variables: Mapping[str, str]) -> dict[str, str]:
    """These variables, with kikime's others in this process's environment blanked: they are another deployment's."""
    return {name: "" for name in os.environ if name.startswith("KIKIME_")} | dict(variables)


class Service(Process):
    """`kikime worker`, `trainer` or `serve` on a free port."""

    def __init__(self, role: str, variables: Mapping[str, str], directory: Path, *arguments: str) -> None:
        port = free_port()
        self.url = f"http://{HOST}:{port}"
        command = [*KIKIME, role, "--port", str(port), *arguments]
        super().__init__(f"kikime {role}", command, directory / f"{role}-{port}.log", only(variables))


def stop_together(processes: list[Service]) -> None:
    with ThreadPoolExecutor() as threads:
        list(threads.map(Service.stop, processes))
