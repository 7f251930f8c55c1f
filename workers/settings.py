"""Every setting: an environment variable `KIKIME_NAME`, and an option `--name` of the commands that use it."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from schemas.errors import UserError

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
TOPICS = ("creatives", "imports", "impressions", "clicks", "conversions", "scores", "dead-letters")
EVENTS = ("impressions", "clicks", "conversions")


def duration(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d|seconds?|minutes?|hours?|days?)?", text.strip())
    if not match:
        raise ValueError("write a duration such as 90s, 15m, 24h or 7d")
    unit = match[2] or "s"
    return float(match[1]) * _UNITS.get(unit, _UNITS[unit[0]])


def interval(text: str) -> float:
    if (seconds := duration(text)) <= 0:
        raise ValueError("it must be longer than zero")
    return seconds


def name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", text):
        raise ValueError("use letters, digits, dots, underscores and hyphens")
    return text


def servers(text: str) -> str:
    addresses = [address.strip() for address in text.split(",")]
    if not all(re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?", address) for address in addresses):
        raise ValueError("write host:port, with commas between several")
    return ",".join(addresses)


def version(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"\d+\.\d+", text):
        raise ValueError("write a version such as 2.3")
    return tuple(map(int, text.split(".")))


def redis_url(text: str) -> str:
    if not text.startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("write a URL such as redis://127.0.0.1:6379")
    return text


def zone(text: str) -> ZoneInfo:
    try:
        return ZoneInfo(text)
    except (KeyError, ValueError, OSError):
        raise ValueError("write a time zone such as UTC or Asia/Tokyo") from None


def existing_file(text: str) -> Path:
    if not (path := Path(text).expanduser()).is_file():
        raise ValueError(f"there is no file {text}")
    return path


def between(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            raise ValueError(f"write a whole number from {low} to {high}")
        return int(text)

    return parse


def one_of(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.upper() not in choices:
            raise ValueError(f"choose one of {', '.join(choices)}")
        return text.upper()

    return parse


def _setting(default: str | None, help: str, parse: Callable[[str], Any] = str) -> Any:
    metadata = {"default": default, "help": help, "parse": parse}
    return field(default=None if default is None else parse(default), metadata=metadata)


@dataclass(frozen=True, repr=False)  # No repr: some of these are secrets.
class Settings:
    kafka: str = _setting("127.0.0.1:9092", "Bootstrap servers, comma-separated.", servers)
    kafka_security: str = _setting(
        "PLAINTEXT",
        "PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.",
        one_of("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"),
    )
    kafka_mechanism: str = _setting(
        "PLAIN", "SASL: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512.", one_of("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
    )
    kafka_username: str | None = _setting(None, "SASL user name.")
    kafka_password: str | None = _setting(None, "SASL password.")
    kafka_ca: Path | None = _setting(None, "PEM file of the authority that signed the brokers.", existing_file)
    kafka_certificate: Path | None = _setting(None, "PEM file with this client's certificate and key.", existing_file)
    kafka_version: tuple[int, ...] | None = _setting(None, "For a broker that cannot say its version: 2.3.", version)
    redis: str = _setting("redis://127.0.0.1:6379", "Redis URL; any node of a cluster; rediss:// for TLS.", redis_url)
    redis_ca: Path | None = _setting(None, "PEM file of the authority that signed Redis.", existing_file)
    prefix: str = _setting("kikime", "Namespace of topics, consumer group and Redis keys.", name)

    creatives_topic: str | None = _setting(None, "In place of PREFIX.creatives.", name)
    imports_topic: str | None = _setting(None, "In place of PREFIX.imports.", name)
    impressions_topic: str | None = _setting(None, "In place of PREFIX.impressions.", name)
    clicks_topic: str | None = _setting(None, "In place of PREFIX.clicks.", name)
    conversions_topic: str | None = _setting(None, "In place of PREFIX.conversions.", name)
    scores_topic: str | None = _setting(None, "In place of PREFIX.scores.", name)
    dead_letters_topic: str | None = _setting(None, "In place of PREFIX.dead-letters.", name)
    feed: Path | None = _setting(None, "TOML file that maps an existing feed's fields onto ours.", existing_file)

    host: str = _setting("127.0.0.1", "Address to listen on.")
    port: int | None = _setting(None, "Port: 6066 worker, 6067 trainer, 8080 serve.", between(0, 65535))
    token: str | None = _setting(None, "Bearer token of the page and API; needed beyond loopback.")

    click_window: float = _setting("24h", "How long after its impression a click counts.", interval)
    conversion_window: float = _setting("7d", "How long after its impression a conversion counts.", interval)
    grace: float = _setting("24h", "How long past its window an impression is remembered.", duration)
    user_retention: float = _setting("7d", "How long a user's counts are kept.", interval)
    salt: str | None = _setting(None, "Salt of the user hashes; by default made once and kept in Redis.")
    shards: int | None = _setting(None, "Redis shards, fixed at the first start; by default 1.", between(1, 256))
    timezone: ZoneInfo = _setting("UTC", "For times written without an offset, and for where a day ends.", zone)

    publish_interval: float = _setting("500ms", "Least time between two scores for moving counts.", interval)
    session_timeout: float = _setting("10s", "Silence after which a worker's partitions go to others.", interval)
    stall_timeout: float = _setting("60s", "Lag with no progress for this long fails liveness.", interval)
    feed_timeout: float = _setting("15m", "Silence or lag of clicks or conversions that pauses training.", interval)
    train_interval: float = _setting("10m", "Time between fine-tunes.", interval)
    label_delay: float = _setting("1h", "How long a sampled impression waits for its click.", duration)
    sample_size: int = _setting("500000", "Impressions kept for training; 0 records none.", between(0, 10**8))

    encoder: str | None = _setting(None, "Text encoder: a Hugging Face name, a folder, or `none` for words only.")
    user_dictionary: Path | None = _setting(None, "A compiled MeCab user dictionary.", existing_file)
    cache: Path = _setting(
        "~/.cache/kikime", "Folder for encoded texts and Kafka's jars.", lambda t: Path(t).expanduser()
    )

    def __post_init__(self) -> None:
        for role in TOPICS:
            if role not in EVENTS and len(shared := self.roles_of(self.topic(role))) > 1:
                raise UserError(f"{' and '.join(shared)} cannot share topic {self.topic(role)}; only events can")

    def topic(self, role: str) -> str:
        return getattr(self, f"{role.replace('-', '_')}_topic") or f"{self.prefix}.{role}"

    def roles_of(self, topic: str) -> list[str]:
        return [role for role in TOPICS if self.topic(role) == topic]

    @property
    def event_topics(self) -> list[str]:
        """Without repeats: one topic may carry several types of event."""
        return list(dict.fromkeys(map(self.topic, EVENTS)))

    @property
    def catalogue_topics(self) -> list[str]:
        return [self.topic("creatives"), self.topic("imports")]

    @property
    def input_topics(self) -> list[str]:
        return self.catalogue_topics + self.event_topics


def settings_from(variables: Mapping[str, str]) -> Settings:
    """From `KIKIME_NAME` variables. An empty one is unset."""
    values = {}
    for setting in fields(Settings):
        if text := variables.get(variable_of(setting.name)):
            try:
                values[setting.name] = setting.metadata["parse"](text)
            except ValueError as error:
                # The value is left out, since it may hold a password.
                raise UserError(
                    f"{flag_of(setting.name)} ({variable_of(setting.name)}) is not valid: {error}"
                ) from None
    return Settings(**values)


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def variable_of(setting: str) -> str:
    return "KIKIME_" + setting.upper()
