"""A deployment under a prefix of its own, driven as its users drive it: by commands, Kafka messages and HTTP."""

import json
import os
import secrets
import signal
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from functools import cached_property

from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import wait_for
from workers.broker.topics import Topics
from workers.local.stack import KIKIME, Service, create_topics, only
from workers.settings import settings_from, variable_of
from workers.state import totals
from workers.state.levels import evidence_stamp, fitted_stamp
from workers.state.offsets import applied_offsets
from workers.state.outbox import Outbox
from workers.state.store import Store

QUICK = {"encoder": "none", "session_timeout": "4s", "publish_interval": "200ms"}


def variables_of(settings):
    return {variable_of(name): str(value) for name, value in settings.items()}


def kikime(*arguments, variables=(), status=0):
    """Runs a command to its end. `status` is what it must exit with."""
    environment = os.environ | only(dict(variables))
    done = subprocess.run([*KIKIME, *map(str, arguments)], env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == status, done.stderr
    return done


class Running(Service):
    """A worker, trainer or `serve`, with what ops can ask of it."""

    def get(self, path):
        """The status and the body; 0 and "" while nothing listens."""
        try:
            with urllib.request.urlopen(self.url + path, timeout=20) as reply:
                return reply.status, reply.read().decode()
        except urllib.error.HTTPError as reply:
            return reply.code, reply.read().decode()
        except OSError:
            return 0, ""

    def status(self):
        return json.loads(self.get("/status")[1])

    def problems(self, check="ready"):
        body = self.get(f"/health/{check}")[1]
        return json.loads(body)["problems"] if body else {"process": "not listening"}

    def ready(self):
        self.wait_until(lambda: not self.problems())
        return self

    def stays_live(self, seconds):
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            assert not self.problems("live")
            time.sleep(0.2)

    @contextmanager
    def frozen(self, *children, itself=True):
        pids = [self.pid] * itself + list(children)
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
        for pid in pids if self.running else ():
            os.kill(pid, signal.SIGCONT)

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        samples = (s for family in text_string_to_metric_families(self.get("/metrics")[1]) for s in family.samples)
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


class Pipeline:
    """Settings are given by their names in lower case, and as text: `click_window="2s"`."""

    def __init__(self, kafka, redis_url, directory, /, quiet=False, **settings):
        self.kafka, self.directory, self.processes = kafka, directory, []
        self._quiet = quiet
        self.variables = variables_of(QUICK | {"prefix": f"test-{secrets.token_hex(4)}", "redis": redis_url} | settings)
        self.variables = create_topics(kafka, self.settings) | self.variables
        self._client = {"bootstrap.servers": kafka.address, "log_level": 0}
        self._consumer, self._scores, self._letters = None, {}, []
        # Every score message so far, in order within each creative.
        self.history = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            if not self._quiet:
                print(f"--- {process.log.name}\n{process.log.read_text()[-4000:]}")
        if self._consumer:
            self._consumer.close()

    @property
    def settings(self):
        return settings_from(self.variables)

    @cached_property
    def store(self):
        return Store(self.settings)

    def configure(self, **settings):
        """For processes and commands started from now on."""
        self.variables |= variables_of(settings)

    def start(self, role, *arguments, **settings):
        """Returns at once; `.ready()` waits."""
        process = Running(role, self.variables | variables_of(settings), self.directory, *arguments)
        self.processes.append(process)
        return process.start()

    def worker(self, **settings):
        return self.start("worker", **settings).ready()

    def trainer(self, **settings):
        return self.start("trainer", **settings).ready()

    def run(self, *arguments, status=0, **settings):
        return kikime(*arguments, variables=self.variables | variables_of(settings), status=status)

    def producer(self, **options):
        return Producer(self._client | {"linger.ms": 5} | {k.replace("_", "."): v for k, v in options.items()})

    def produce(self, messages, producer=None):
        """Each is a role and a body, which is bytes, None or anything JSON, and perhaps a key."""
        producer, settings, failures = self.producer() if producer is None else producer, self.settings, []
        for role, body, *key in messages:
            if not key and role == "creatives" and isinstance(body, dict):
                key = [str(body.get("creative_id"))]
            value = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            while len(producer) > 50_000:
                producer.poll(0.05)
            producer.produce(settings.topic(role), value, *key, on_delivery=lambda error, _: failures.append(error))
        assert not producer.flush(120) and not any(failures), set(failures)

    def scores(self):
        """The latest score message of each creative that is not retired."""
        self._read()
        return self._scores

    def dead_letters(self):
        self._read()
        return self._letters

    def counts(self):
        return {name: tuple(score["counts"].values()) for name, score in self.scores().items()}

    def counted(self):
        """Impressions in Redis, whether or not they have been published."""
        return int(totals.by_size(self.store)[1][:, 0].sum())

    def score(self, creative_id, condition=lambda score: True):
        """Waits for a score that meets the condition."""
        wait_for(
            lambda: creative_id in self.scores() and condition(self._scores[creative_id]),
            explain=lambda: self._scores.get(creative_id),
        )
        return self._scores[creative_id]

    def settle(self, expected, seconds=120):
        """Waits until every message is applied and published, and then checks the counts of these creatives."""

        def wrong():
            counts = self.counts()
            return {name: (counts.get(name), right) for name, right in expected.items() if counts.get(name) != right}

        wait_for(lambda: not wrong(), seconds, lambda: f"Published and expected: {list(wrong().items())[:5]}")
        wait_for(self.is_idle, seconds)
        assert not wrong()

    def is_idle(self):
        store = Store(self.settings)
        with Topics(self.settings) as topics:
            extents = topics.extents(self.settings.input_topics)
        now = store.time()
        return applied_offsets(store, extents.beginnings) == extents.ends and Outbox(store).oldest_wait(now) <= 0

    def is_rested(self):
        """Idle, with the account's levels fitted to all of the evidence and every score that they moved published."""
        return (
            self.is_idle()
            and fitted_stamp(self.store) == evidence_stamp(self.store)
            and self.is_idle()
            and not self.store.redis.exists(self.store.home.due)
        )

    def _read(self):
        topics = [self.settings.topic("scores"), self.settings.topic("dead-letters")]
        if self._consumer is None:
            self._consumer = Consumer(
                self._client | {"group.id": "tests", "enable.auto.commit": False, "fetch.wait.max.ms": 50}
            )
            numbers = {
                topic: self._consumer.list_topics(topic, timeout=30).topics[topic].partitions for topic in topics
            }
            self._consumer.assign([TopicPartition(t, n, OFFSET_BEGINNING) for t in topics for n in numbers[t]])
        while messages := [message for message in self._consumer.consume(10_000, 0.15) if not message.error()]:
            for message in messages:
                if message.topic() == topics[1]:
                    self._letters.append(json.loads(message.value()))
                elif message.value() is None:
                    self._scores.pop(message.key().decode(), None)
                else:
                    self.history.append(json.loads(message.value()))
                    self._scores[message.key().decode()] = self.history[-1]
            if len(messages) < 10_000:
                break
