"""Credentials and TLS against real servers, and what must never be stored or shown."""

import json
import subprocess

import pytest
from redis import Redis

from model.hashing import user_ids
from schemas.events import Slot
from tests.support.pipeline import Pipeline
from tests.support.progress import problem
from tests.support.streams import click, conversion, creative, impression
from workers.local.kafka import ApacheKafka
from workers.local.process import free_port
from workers.local.redis import RedisServer

PASSWORD = "correct-horse-battery"
RAW = {"device_ip": "203.0.113.77", "device_id": "device-5f3a9c", "device_model": "model-77aa"}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """Self-signed, so it is also its own authority. The second file has the key too."""
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [*command.split(), "-keyout", "key.pem", "-out", "ca.pem"], cwd=folder, check=True, capture_output=True
    )
    (folder / "both.pem").write_text((folder / "key.pem").read_text() + (folder / "ca.pem").read_text())
    return folder / "ca.pem", folder / "both.pem"


@pytest.fixture(scope="module")
def guarded(apache_kafka, certificate, tmp_path_factory):
    """Kafka with a listener for each protocol, and the URL of a Redis that wants TLS and a password."""
    folder, (authority, both), port = tmp_path_factory.mktemp("guarded"), certificate, free_port()
    modules = "org.apache.kafka.common.security"
    plain = f'{modules}.plain.PlainLoginModule required user_ops="{PASSWORD}";'
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": both,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": authority,
        "listener.name.mutual.ssl.client.auth": "required",
        "listener.name.plain.sasl.enabled.mechanisms": "PLAIN",
        "listener.name.plain.plain.sasl.jaas.config": plain,
        "listener.name.scram.sasl.enabled.mechanisms": "SCRAM-SHA-512",
        "listener.name.scram.scram-sha-512.sasl.jaas.config": f"{modules}.scram.ScramLoginModule required;",
    }
    listeners = {"MUTUAL": "SSL", "PLAIN": "SASL_PLAINTEXT", "SCRAM": "SASL_SSL"}
    user = ["--add-scram", f"SCRAM-SHA-512=[name=ops,password={PASSWORD}]"]
    tls = {"tls-port": port, "tls-cert-file": authority, "tls-key-file": both, "tls-auth-clients": "no"}
    with (
        ApacheKafka(folder / "kafka", properties=properties, listeners=listeners, format_options=user) as kafka,
        RedisServer(folder / "redis", tls | {"requirepass": PASSWORD}),
    ):
        yield kafka, f"rediss://:{PASSWORD}@127.0.0.1:{port}"


def secured(guarded, certificate, listener, directory):
    (kafka, url), (authority, both) = guarded, certificate
    user = {"kafka_username": "ops", "kafka_password": PASSWORD}
    settings = {
        "MUTUAL": {"kafka_security": "SSL", "kafka_ca": authority, "kafka_certificate": both},
        "PLAIN": {"kafka_security": "SASL_PLAINTEXT", **user},
        "SCRAM": {"kafka_security": "SASL_SSL", "kafka_mechanism": "SCRAM-SHA-512", "kafka_ca": authority, **user},
    }
    return Pipeline(kafka, url, directory, kafka=kafka.addresses[listener], redis_ca=authority, **settings[listener])


@pytest.mark.parametrize("listener", ["SCRAM", "PLAIN", "MUTUAL"])
def test_commands_work_with_credentials_and_tls_and_show_no_secret(guarded, certificate, listener, tmp_path):
    (events := tmp_path / "impressions.jsonl").write_text(json.dumps(impression(1, "a")[1]))
    (table := tmp_path / "ads.csv").write_text("creative_id,title,impressions,clicks\na,Hello,100,3\n")
    commands = [("send", events), ("creatives", "import", table)]
    with secured(guarded, certificate, listener, tmp_path) as pipeline:
        processes = [pipeline.worker()]
        if listener == "SCRAM":
            processes += [pipeline.start("trainer"), pipeline.start("serve")]
            commands += [
                ("dead-letters",),
                ("models", "list"),
                ("state", "skip-gaps"),
                ("state", "export", tmp_path / "out"),
            ]
            commands += [("users", "erase", "--user-id", "u")]
        done = [pipeline.run(*command) for command in commands]
        pipeline.settle({"a": (1, 0, 0)})
        assert "Hello" in pipeline.run("scores").stdout
        shown = [p.ready().get(path)[1] + p.output() for p in processes for path in ("/status", "/metrics")]
        assert PASSWORD not in repr(shown) + "".join(each.stdout + each.stderr for each in done)


def test_wrong_credentials_are_named_and_not_quoted(guarded, certificate, tmp_path):
    wrong = {"kafka_password": "wrong-guess", "redis": guarded[1].replace(PASSWORD, "wrong-guess")}
    with secured(guarded, certificate, "SCRAM", tmp_path) as pipeline:
        worker = pipeline.start("worker", **wrong)
        said = [pipeline.run(*command, status=2, **wrong).stderr for command in (["scores"], ["models", "list"])]
        said += [problem(worker, "cannot use Kafka"), problem(worker, "cannot use Redis"), worker.output()]
        assert "security settings" in said[0] and "password" in said[1] and "wrong-guess" not in repr(said)
        assert "cannot use Redis" in pipeline.run("models", "list", redis_ca="", status=2).stderr


def everything_in(server):
    with Redis(port=server.port) as redis:
        redis.config_set("rdbcompression", "no")
        return b"".join(key + (redis.dump(key) or b"") for key in redis.scan_iter())


def test_no_raw_identifier_reaches_redis_a_log_a_score_or_a_reply(pipeline, own_redis):
    worker, context = pipeline.worker(), {"site_id": "site-91be7d"}
    events = [
        impression(1, "a", **RAW, context=context),
        impression(2, "a", user_id="user-c41d8e"),
        click(1),
        conversion(1),
    ]
    pipeline.produce(
        [creative("a"), *events, impression(3, "a", RAW["device_ip"], **RAW), impression(4, "a", width=RAW)]
    )
    pipeline.settle({"a": (2, 1, 1)})
    reasons = [letter["reason"] for letter in pipeline.dead_letters()]
    shown = repr([worker.output(), worker.get("/status"), worker.get("/metrics"), pipeline.history, reasons]).encode()
    # The append-only file has every write ever made, not only what is left.
    written = everything_in(own_redis) + b"".join(file.read_bytes() for file in own_redis.directory.rglob("*.aof"))
    assert (
        len(reasons) == 2 and "今だけ".encode() in written and pipeline.store.redis.llen(pipeline.store.home.unlabelled)
    )
    for raw in (*RAW.values(), "site-91be7d", "user-c41d8e"):
        assert raw.encode() not in shown + written


def test_an_erased_user_is_gone_even_if_a_click_comes_later(pipeline, own_redis):
    pipeline.worker(shards=2)
    pipeline.produce(
        [creative("a"), *(impression(n, "a", user_id=f"u{n % 2}") for n in range(20)), impression(99, "a", **RAW)]
    )
    pipeline.settle({"a": (21, 0, 0)})
    hashes = [h.tobytes() for h in user_ids([Slot(user_id="u0"), Slot(**RAW), Slot(user_id="u1")], pipeline.store.salt)]

    def stored():
        return [each in everything_in(own_redis) for each in hashes]

    assert stored() == [True, True, True]
    pipeline.run("users", "erase", "--user-id", "u0", *(f"--{k.replace('_', '-')}={v}" for k, v in RAW.items()))
    pipeline.produce([click(0), click(99)])
    pipeline.settle({"a": (21, 2, 0)})
    assert stored() == [False, False, True]

    assert "change-salt" in pipeline.run("worker", "--port", free_port(), salt="new", status=2).stderr
    pipeline.run("state", "change-salt", salt="new")
    assert stored() == [False, False, False]
    pipeline.worker(salt="new")
