import shutil

import pytest
from redis import Redis

from tests.support.pipeline import Pipeline
from tests.support.progress import counts_on, problem
from tests.support.proxy import ReplyDropper
from tests.support.streams import Load
from tests.support.waiting import wait_for
from workers.local.redis import RedisCluster


def test_redis_killed_and_restarted(pipeline, own_redis):
    worker = pipeline.worker(stall_timeout="3s")
    with Load(pipeline) as load:
        counts_on(worker)
        own_redis.kill()
        assert "kafka" not in problem(worker, "cannot use Redis")
        worker.stays_live(seconds=4)
        own_redis.start()
        counts_on(worker)
    pipeline.settle(load.expected)


def test_replies_dropped_and_scripts_flushed(pipeline, own_redis):
    with ReplyDropper(own_redis.port, [b"EVAL", b"XDEL"]) as proxy, Redis(port=own_redis.port) as redis:
        worker = pipeline.worker(redis=proxy.url)
        with Load(pipeline) as load:
            counts_on(worker)
            proxy.every = 5
            for _ in range(10):
                redis.script_flush()
                wait_for(lambda before=proxy.dropped: proxy.dropped > before + 8)
            proxy.every = 0
        assert redis.info("errorstats")["errorstat_NOSCRIPT"]["count"] > 10
        pipeline.settle(load.expected)


def test_a_full_redis_pauses_counting_and_says_so(pipeline, own_redis):
    worker = pipeline.worker(stall_timeout="3s")
    with Load(pipeline) as load, Redis(port=own_redis.port) as redis:
        counts_on(worker)
        redis.config_set("maxmemory", "1mb")
        problem(worker, "out of memory")
        worker.stays_live(seconds=4)
        assert worker.metric("kikime_lag_messages") > 0 and worker.metric("kikime_redis_fullness") > 1
        redis.config_set("maxmemory", 0)
        counts_on(worker)
    pipeline.settle(load.expected)


@pytest.mark.parametrize("snapshot", ["older", "none"])
def test_redis_restored_from_an_older_snapshot_or_emptied(pipeline, own_redis, tmp_path, snapshot):
    worker, files = pipeline.worker(), own_redis.directory / "appendonlydir"
    with Load(pipeline) as load:
        counts_on(worker)
        own_redis.stop()
        shutil.copytree(files, tmp_path / "older")
        (tmp_path / "none").mkdir()
        own_redis.start()
        counts_on(worker)
        counts_on(worker)
    pipeline.settle(load.expected)
    total = sum(counts[0] for counts in load.expected.values())

    with worker.frozen(worker.status()["scorer"]["pid"]):
        own_redis.kill()
        shutil.rmtree(files)
        shutil.copytree(tmp_path / snapshot, files)
        own_redis.start()
        assert pipeline.counted() < total
    wait_for(lambda: pipeline.counted() == total)
    pipeline.settle(load.expected)


@pytest.mark.long
def test_a_cluster_master_fails_over_under_three_workers(apache_kafka, tmp_path):
    with (
        RedisCluster(tmp_path / "cluster", replicas=1) as cluster,
        Pipeline(apache_kafka, cluster.url, tmp_path, shards=3) as pipeline,
    ):
        workers = [pipeline.start("worker") for _ in range(3)]
        with Load(pipeline) as load:
            for number in (1, 2):
                for worker in workers:
                    counts_on(worker)
                with Redis(port=cluster.nodes[number].port) as master:
                    assert master.dbsize() > 0
                cluster.nodes[number].kill()
                with Redis(port=cluster.nodes[3 + number].port) as replica:
                    wait_for(lambda: replica.info()["role"] == "master")
                cluster.nodes[number].start()
            for worker in workers:
                counts_on(worker)
        pipeline.settle(load.expected)
