"""How every Kafka client here connects."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka.errors import KafkaError

from schemas.errors import UserError
from workers.settings import Settings

# The clients log every retry of an outage, which a health check or a command's error reports once.
for _client in ("kafka", "aiokafka"):
    logging.getLogger(_client).setLevel(logging.CRITICAL)


def client_options(settings: Settings) -> dict[str, Any]:
    """Arguments that kafka-python and aiokafka both take."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.kafka.split(","),
        "client_id": settings.prefix,
        "security_protocol": settings.kafka_security,
    }
    if settings.kafka_security.startswith("SASL"):
        if not settings.kafka_username or not settings.kafka_password:
            raise UserError(f"{settings.kafka_security} needs KIKIME_KAFKA_USERNAME and KIKIME_KAFKA_PASSWORD")
        options["sasl_mechanism"] = settings.kafka_mechanism
        options["sasl_plain_username"] = settings.kafka_username
        options["sasl_plain_password"] = settings.kafka_password
    elif settings.kafka_username or settings.kafka_password:
        raise UserError("a Kafka user is set, so KIKIME_KAFKA_SECURITY must be SASL_SSL or SASL_PLAINTEXT")
    if settings.kafka_security.endswith("SSL"):
        options["ssl_context"] = _tls(settings)
    elif settings.kafka_ca or settings.kafka_certificate:
        raise UserError("a Kafka certificate is set, so KIKIME_KAFKA_SECURITY must be SSL or SASL_SSL")
    return options


def plain_options(settings: Settings, timeout_ms: int) -> dict[str, Any]:
    """Arguments for kafka-python."""
    return client_options(settings) | {"api_version": settings.kafka_version, "bootstrap_timeout_ms": timeout_ms}


def describe(error: BaseException) -> str:
    return str(error) or type(error).__name__


@contextmanager
def reaching_kafka(settings: Settings) -> Iterator[None]:
    """For commands: a failure of Kafka becomes one line."""
    try:
        yield
    except KafkaError as error:
        raise UserError(
            f"cannot use Kafka at {settings.kafka} ({describe(error)}); check KIKIME_KAFKA and its security settings"
        ) from None


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca)
        if settings.kafka_certificate:
            context.load_cert_chain(settings.kafka_certificate)
    except ssl.SSLError as error:
        raise UserError(
            f"KIKIME_KAFKA_CA or KIKIME_KAFKA_CERTIFICATE is not a usable PEM file ({error.reason})"
        ) from None
    return context
