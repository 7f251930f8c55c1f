import pytest
from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from tests.support.pipeline import Pipeline
from tests.support.progress import counts_on, problem
from tests.support.streams import Load, awkward_stream, creative, expected_counts, impression
from tests.support.waiting import wait_for
from workers.broker.plain import read_topic
from workers.local.kafka import ApacheKafka


@pytest.fixture
def admin(apache_kafka):
    return AdminClient({"bootstrap.servers": apache_kafka.address, "log_level": 0})


def done(futures):
    return [future.result(60) for future in futures.values()]


def test_a_broker_restart(apache_kafka, redis, tmp_path):
    with ApacheKafka(tmp_path / "kafka") as kafka, Pipeline(kafka, redis.url, tmp_path) as pipeline:
        worker = pipeline.worker(stall_timeout="15s")
        with Load(pipeline) as load:
            counts_on(worker)
            kafka.kill()
            assert "redis" not in problem(worker, "cannot use Kafka")
            worker.stays_live(seconds=2)
            kafka.start()
            counts_on(worker)
        pipeline.settle(load.expected)
        assert worker.log.read_text().count("listening on") == 1


def test_aborted_transactions_do_not_count_and_every_codec_is_read(pipeline):
    worker, stream = pipeline.worker(), awkward_stream(5, 2000)
    for number, codec in enumerate(("gzip", "snappy", "lz4", "zstd")):
        producer = pipeline.producer(compression_type=codec, transactional_id=f"{pipeline.settings.prefix}-{codec}")
        producer.init_transactions(60)
        aborted = [impression(f"aborted-{codec}-{n}", "5-ad0") for n in range(300)] + [
            creative("aborted"),
            ("clicks", b"{"),
        ]
        for messages, end in (
            (aborted, producer.abort_transaction),
            (stream[number::4], producer.commit_transaction),
        ) * 2 + ((aborted, producer.abort_transaction),):
            producer.begin_transaction()
            pipeline.produce(messages, producer)
            end(60)
    pipeline.settle(expected_counts(stream) | {"aborted": None})
    assert not pipeline.dead_letters()
    wait_for(lambda: worker.metric("kikime_lag_messages") == 0)


def test_what_is_committed_to_kafka_follows_redis_and_never_leads_it(pipeline, apache_kafka):
    stream = awkward_stream(6, 500)
    pipeline.produce(stream)
    group = Consumer({"bootstrap.servers": apache_kafka.address, "group.id": pipeline.settings.prefix})
    partitions = [TopicPartition(pipeline.settings.topic("impressions"), n) for n in range(6)]
    ends = [TopicPartition(p.topic, p.partition, group.get_watermark_offsets(p, 30)[1]) for p in partitions]
    group.commit(offsets=ends, asynchronous=False)  # As if all had been read, though Redis has seen none.
    pipeline.worker()
    pipeline.settle(expected_counts(stream))
    pipeline.produce([impression(n, "a") for n in range(50)])
    total = sum(end.offset for end in ends) + 50
    wait_for(lambda: sum(max(p.offset, 0) for p in group.committed(partitions, 30)) == total)
    group.close()


@pytest.mark.long
def test_gaps_left_by_compaction(apache_kafka, redis, tmp_path):
    eager = {"log.cleaner.backoff.ms": 200, "log.cleaner.min.cleanable.ratio": 0.01, "log.roll.ms": 100}
    with ApacheKafka(tmp_path / "kafka", properties=eager) as kafka, Pipeline(kafka, redis.url, tmp_path) as pipeline:
        topic, edits = pipeline.settings.topic("creatives"), iter(range(10**6))

        def compacted():
            pipeline.produce([creative(name, f"title {next(edits)}") for name in "abcdefgh" * 5])
            return sum(map(len, read_topic(pipeline.settings, topic))) < next(edits) / 2

        wait_for(compacted)
        pipeline.produce([creative("a", "the last"), impression(1, "a")])
        pipeline.worker()
        pipeline.settle(dict.fromkeys("bcdefgh", (0, 0, 0)) | {"a": (1, 0, 0)})
        assert pipeline.scores()["a"]["title"] == "the last"


def test_partitions_added_to_the_input_topics(pipeline, admin):
    worker, topics = pipeline.worker(), pipeline.settings.input_topics
    with Load(pipeline) as load:
        counts_on(worker)
        done(admin.create_partitions([NewPartitions(topic, 9) for topic in topics]))
        added = [f"{pipeline.settings.topic('impressions')}:{n}" for n in (6, 7, 8)]
        wait_for(lambda: any(int(n or 0) for n in pipeline.store.redis.hmget(pipeline.store.shards[0].offsets, added)))
    pipeline.settle(load.expected)


def test_offsets_that_kafka_has_deleted_are_named_and_can_be_skipped(pipeline, admin):
    def send(numbers):
        pipeline.produce([(*impression(n, "a"), "one partition") for n in numbers])

    worker, topic = pipeline.worker(), pipeline.settings.topic("impressions")
    pipeline.produce([creative("a")])
    send(range(10))
    pipeline.settle({"a": (10, 0, 0)})
    worker.stop()
    send(range(10, 30))
    partition = next(read_topic(pipeline.settings, topic))[0].partition
    done(admin.delete_records([TopicPartition(topic, partition, 25)]))

    problem(worker.start(), "deleted offsets 10 to 24")
    assert pipeline.counted() == 10
    assert "offsets 10 to 24" in pipeline.run("state", "skip-gaps").stdout
    pipeline.settle({"a": (15, 0, 0)})
    wait_for(lambda: worker.ready().metric("kikime_gaps") == 1)


def test_a_topic_made_anew_is_named_and_can_be_adopted(pipeline, admin):
    worker, topic = pipeline.worker(), pipeline.settings.topic("impressions")
    pipeline.produce([creative("a"), *((*impression(n, "a"), str(n)) for n in range(30))])
    pipeline.settle({"a": (30, 0, 0)})
    assert "twice" in pipeline.run("state", "adopt-topic", topic, status=2).stderr
    done(admin.delete_topics([topic]))
    problem(worker, f"{topic} is missing")
    done(admin.create_topics([NewTopic(topic, 6)]))
    problem(worker, "made anew")
    pipeline.produce([(*impression(n, "a"), str(n)) for n in range(20, 200)])
    pipeline.run("state", "adopt-topic", topic)
    pipeline.settle({"a": (200, 0, 0)})
    worker.ready()


def test_a_wrong_cleanup_policy_on_the_scores_topic_is_reported(pipeline, admin):
    done(admin.create_topics([NewTopic(topic := f"{pipeline.settings.prefix}.other", 1)]))
    assert "needs compact" in pipeline.worker(scores_topic=topic).status()["warnings"]["topics"]
