"""Real servers, started once, and a deployment of its own for each test."""

import pytest
from hypothesis import HealthCheck, settings

from tests.support.pipeline import Pipeline
from workers.local.kafka import ApacheKafka, open_kafka
from workers.local.redis import RedisServer

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with open_kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def apache_kafka(kafka):
    if not isinstance(kafka, ApacheKafka):
        pytest.skip("needs Apache Kafka, and so Java and Maven")
    return kafka


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis"), {"appendonly": "no"}) as server:
        yield server


@pytest.fixture
def pipeline(kafka, redis, tmp_path):
    with Pipeline(kafka, redis.url, tmp_path) as deployment:
        yield deployment


@pytest.fixture
def own_redis(tmp_path):
    """For a test that harms it."""
    with RedisServer(tmp_path / "redis") as server:
        yield server
