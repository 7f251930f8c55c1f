"""A Kafka broker on this machine: Apache Kafka where it can run, else the one built into librdkafka."""

import os
import secrets
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from workers.local.jars import ApacheKafkaUnavailable, fetch_jars, find_java
from workers.local.process import HOST, Process, free_port
from workers.local.server import Server

DEFAULT_CACHE = Path("~/.cache/kikime")

_JVM_OPTIONS = [
    "-Xms128m",
    "-Xmx512m",
    # The simplest collector and compiler start soonest, and leave the cores to the workers.
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",  # It says when the broker is ready.
]

_PROPERTIES = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "log.cleaner.dedupe.buffer.size": 16 * 1024 * 1024,
    # After a crash the broker cannot register again until its old session has run out.
    "broker.heartbeat.interval.ms": 250,
    "broker.session.timeout.ms": 4000,
}


class ApacheKafka(Server):
    """One KRaft node on free loopback ports. Raises ApacheKafkaUnavailable if it cannot be had.

    `address` is its plain listener. `listeners` adds others, as name and protocol (`{"SECURE": "SASL_SSL"}`), which
    then show in `addresses`. `properties` override the broker's. `format_options` go to the storage tool on first
    use, such as `--add-scram`.
    """

    def __init__(
        self,
        directory: Path,
        cache: Path = DEFAULT_CACHE,
        *,
        properties: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        super().__init__(directory)
        self._java = [find_java(), *_JVM_OPTIONS, "-cp", str(fetch_jars(Path(cache).expanduser().resolve()) / "*")]
        self._format_options = format_options
        self._config = self.directory / "server.properties"
        self._data = self.directory / "data"
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {name: f"{HOST}:{free_port()}" for name in protocols}
        self.address = self.addresses["PLAINTEXT"]
        self._properties = {
            **_PROPERTIES,
            "log.dirs": self._data,
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{protocol}" for name, protocol in protocols.items()),
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            **(properties or {}),
        }
        self.process = Process("Kafka", [*self._java, "kafka.Kafka", self._config], self.directory / "kafka.log")

    def _launch(self) -> None:
        self._config.write_text("".join(f"{name}={_escape(value)}\n" for name, value in self._properties.items()))
        if not (self._data / "meta.properties").exists():
            options = ["--config", str(self._config), f"--cluster-id=A{secrets.token_urlsafe(16)[1:]}"]
            command = [*self._java, "kafka.tools.StorageTool", "format", *options, *self._format_options]
            Process("Kafka's storage tool", command, self.process.log).run()
        self.process.start().wait_for_output("Kafka Server started")


class BuiltInKafka:
    """librdkafka's test cluster, in a thread of this process. `address` is known once it has started.

    It speaks the protocol over TCP, but keeps only a few MB a partition, in memory. Topics cannot be created through
    the admin API: they appear on first use, with four partitions. aiokafka works with it as it is; kafka-python
    hangs unless given `api_version=(2, 3)`.
    """

    address: str

    def __init__(self) -> None:
        self._owner: Any = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> Self:
        from confluent_kafka import Producer

        if self._owner is None:
            # The cluster lives as long as the client that asked for it.
            self._owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
            (broker,) = self._owner.list_topics(timeout=30).brokers.values()
            self.address = f"{broker.host}:{broker.port}"
        return self

    def stop(self) -> None:
        self._owner = None


def open_kafka(directory: Path, cache: Path = DEFAULT_CACHE) -> ApacheKafka | BuiltInKafka:
    """The best broker that can run here, not yet started. KIKIME_REQUIRE_APACHE_KAFKA=1 forbids the built-in one."""
    try:
        return ApacheKafka(directory, cache)
    except ApacheKafkaUnavailable as error:
        if os.environ.get("KIKIME_REQUIRE_APACHE_KAFKA", "") not in ("", "0"):
            raise
        notice = "Using librdkafka's built-in cluster, which keeps only a few MB a partition, and only in memory."
        print(f"{error}.\n{notice}", file=sys.stderr)
        return BuiltInKafka()


def _escape(value: object) -> str:
    """A value as Java's properties files want it: ASCII, with anything else as UTF-16 escapes."""
    return "".join(
        char
        if " " <= char <= "~" and char != "\\"
        else "\\u" + char.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
        for char in str(value)
    )
