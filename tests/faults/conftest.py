"""Every fault test runs real processes under load, shows that its fault struck, and ends with an independent count."""

import pytest

from tests.support.pipeline import Pipeline
from workers.local.redis import RedisCluster


@pytest.fixture
def pipeline(apache_kafka, own_redis, tmp_path):
    with Pipeline(apache_kafka, own_redis.url, tmp_path) as deployment:
        yield deployment


@pytest.fixture(params=["one Redis", pytest.param("cluster", marks=pytest.mark.long)])
def either(request, apache_kafka, tmp_path):
    """The same test on one Redis, and in the long set on three masters with six shards."""
    if request.param == "one Redis":
        yield request.getfixturevalue("pipeline")
        return
    with (
        RedisCluster(tmp_path / "cluster") as cluster,
        Pipeline(apache_kafka, cluster.url, tmp_path, shards=6) as deployment,
    ):
        yield deployment
