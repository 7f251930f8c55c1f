import os

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from schemas.errors import UserError
from workers.local.jars import ApacheKafkaUnavailable, fetch_jars
from workers.local.kafka import DEFAULT_CACHE, ApacheKafka, BuiltInKafka, open_kafka


def apache_kafka(directory):
    if isinstance(open_kafka(directory, cache()), BuiltInKafka):
        pytest.skip("Apache Kafka cannot run here")
    return ApacheKafka(
        directory,
        cache(),
        listeners={"SECURE": "SASL_PLAINTEXT"},
        properties={
            "sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.secure.scram-sha-256.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
        },
        format_options=["--add-scram", "SCRAM-SHA-256=[name=tester,password=secret]"],
    )


def cache():
    return os.environ.get("KIKIME_CACHE", DEFAULT_CACHE)


@pytest.fixture(scope="module")
def kafka(tmp_path_factory):
    with apache_kafka(tmp_path_factory.mktemp("kafka") / "広告 data") as server:
        yield server


@pytest.fixture
def no_java(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.delenv("KIKIME_REQUIRE_APACHE_KAFKA", raising=False)


def create(server, topic):
    admin = AdminClient({"bootstrap.servers": server.address})
    admin.create_topics([NewTopic(topic, 1, 1)])[topic].result(30)


def send(server, topic, value):
    producer = Producer({"bootstrap.servers": server.address})
    producer.produce(topic, value, partition=0)
    assert producer.flush(30) == 0


def first_value(server, topic):
    consumer = Consumer({"bootstrap.servers": server.address, "group.id": "test", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, 0)])
    try:
        return consumer.poll(30).value()
    finally:
        consumer.close()


def test_aborted_transactions_are_hidden_and_committed_ones_read(kafka):
    create(kafka, "transactions")
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": "test"})
    producer.init_transactions(30)
    for value, finish in [(b"aborted", producer.abort_transaction), (b"committed", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.produce("transactions", value)
        producer.flush(30)
        finish(30)
    assert first_value(kafka, "transactions") == b"committed"


def test_topics_are_not_created_by_asking_for_them(kafka):
    client = Producer({"bootstrap.servers": kafka.address})
    client.list_topics("unknown", timeout=30)
    assert "unknown" not in client.list_topics(timeout=30).topics


def test_an_added_listener_takes_a_password(kafka):
    login = {"sasl.mechanism": "SCRAM-SHA-256", "sasl.username": "tester", "sasl.password": "secret"}
    client = Producer({"bootstrap.servers": kafka.addresses["SECURE"], "security.protocol": "SASL_PLAINTEXT", **login})
    (broker,) = client.list_topics(timeout=30).brokers.values()
    assert f"{broker.host}:{broker.port}" == kafka.addresses["SECURE"]


def test_a_directory_in_use_is_refused(kafka):
    with pytest.raises(UserError, match="in use by a running server"):
        ApacheKafka(kafka.directory, cache()).start()


@pytest.mark.long
def test_messages_survive_a_crash_and_a_later_use(tmp_path):
    with apache_kafka(tmp_path) as server:
        create(server, "kept")
        send(server, "kept", b"value")
        server.kill()
        server.start()
        assert first_value(server, "kept") == b"value"
    with apache_kafka(tmp_path) as later:
        assert first_value(later, "kept") == b"value"


def test_without_java_the_built_in_cluster_serves_and_says_so(no_java, tmp_path, capsys):
    with open_kafka(tmp_path, tmp_path) as server:
        send(server, "topic", b"value")
        assert first_value(server, "topic") == b"value"
    assert "needs Java 25 or later, which is not installed.\nUsing librdkafka's built-in" in capsys.readouterr().err


def test_without_java_insisting_on_apache_kafka_is_an_error(no_java, tmp_path, monkeypatch):
    monkeypatch.setenv("KIKIME_REQUIRE_APACHE_KAFKA", "1")
    with pytest.raises(UserError, match="needs Java 25"):
        open_kafka(tmp_path, tmp_path)


def test_a_failed_fetch_leaves_no_jars_behind(no_java, tmp_path):
    (tmp_path / "mvn").write_text("#!/bin/sh\necho Could not transfer artifact\nexit 1\n")
    (tmp_path / "mvn").chmod(0o755)
    with pytest.raises(ApacheKafkaUnavailable, match="Could not transfer artifact"):
        fetch_jars(tmp_path / "cache")
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["maven.log"]
