"""Creates the topics, and looks at their offsets."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.errors import IncompatibleBrokerVersion, TopicAlreadyExistsError, TopicAuthorizationFailedError, for_code

from schemas.errors import UserError
from workers.broker.clients import plain_options
from workers.settings import TOPICS, Settings
from workers.state.offsets import source_name

PARTITIONS = 6
_TIMEOUT_MS = 4000
_COMPACTED = {"cleanup.policy": "compact"}
_CONFIGS = {
    "creatives": _COMPACTED,
    "imports": _COMPACTED,
    # Only closed segments are compacted, and a reader of the latest scores must read all of the open one.
    "scores": _COMPACTED | {"segment.ms": "600000", "segment.bytes": str(32 * 1024 * 1024)},
    "dead-letters": {"cleanup.policy": "delete", "retention.ms": str(7 * 86_400_000), "segment.ms": "3600000"},
}


@dataclass(frozen=True)
class Extents:
    """By `topic:partition`. An end is the last stable offset, so it leaves out open transactions."""

    beginnings: dict[str, int]
    ends: dict[str, int]
    topic_ids: dict[str, str]
    missing: list[str]


class Topics:
    """Blocks, and raises KafkaError within a few seconds if Kafka does not answer."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin = KafkaAdminClient(
            **plain_options(settings, _TIMEOUT_MS),
            request_timeout_ms=_TIMEOUT_MS,
            reconnect_backoff_max_ms=1000,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._admin.close()

    def create_missing(self, roles: Iterable[str] = TOPICS) -> None:
        existing = set(self._admin.list_topics())
        wanted = {
            self._settings.topic(role): {"num_partitions": PARTITIONS, "configs": _CONFIGS.get(role, {})}
            for role in roles
            if self._settings.topic(role) not in existing
        }
        if not wanted:
            return
        for result in self._admin.create_topics(wanted, timeout_ms=30_000, raise_errors=False)["topics"]:
            if result["error_code"] not in (0, TopicAlreadyExistsError.errno):
                raise UserError(f"cannot create topic {result['name']}: {for_code(result['error_code']).__name__}")
        self._admin.wait_for_topics(list(wanted), timeout_ms=30_000)

    def wrong_policies(self) -> list[str]:
        """What is amiss with the cleanup of the topics that kikime writes."""
        if self._settings.kafka_version:
            return []  # A broker that cannot say its version, such as the built-in one, hangs up on this question.
        wanted = {
            self._settings.topic(role): _CONFIGS[role]["cleanup.policy"]
            for role in ("scores", "dead-letters", "imports")
        }
        resources = [ConfigResource(ConfigResourceType.TOPIC, topic, ["cleanup.policy"]) for topic in wanted]
        try:
            configs = self._admin.describe_configs(resources, config_filter="all").get("topic", {})
        except IncompatibleBrokerVersion, TopicAuthorizationFailedError:
            return []
        found = {topic: config["cleanup.policy"]["value"] for topic, config in configs.items() if config}
        return [
            f"topic {topic} has cleanup.policy={policy}, and needs {wanted[topic]}"
            for topic, policy in found.items()
            if policy != wanted[topic]
        ]

    def extents(self, topics: Iterable[str]) -> Extents:
        topics = list(topics)
        found = [topic for topic in self._admin.describe_topics(topics) if not topic["error_code"]]
        partitions = [TopicPartition(t["name"], p["partition_index"]) for t in found for p in t["partitions"]]
        ids = {topic["name"]: str(topic.get("topic_id")) for topic in found}
        missing = [topic for topic in topics if topic not in ids]
        return Extents(
            self._offsets(partitions, OffsetSpec.EARLIEST), self._offsets(partitions, OffsetSpec.LATEST), ids, missing
        )

    def _offsets(self, partitions: list[TopicPartition], spec: OffsetSpec) -> dict[str, int]:
        if not partitions:
            return {}
        found = self._admin.list_partition_offsets(dict.fromkeys(partitions, spec), "read_committed", _TIMEOUT_MS)
        return {source_name(*partition): at.offset for partition, at in found.items()}


def check_writable(settings: Settings, topics: Iterable[str], yes: bool) -> None:
    for topic in topics:
        if not yes and not topic.startswith(f"{settings.prefix}."):
            raise UserError(f"topic {topic} is outside the prefix {settings.prefix}; pass --yes to write to it")
