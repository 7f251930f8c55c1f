"""A worker records impressions, and the trainer labels them and learns from them. All traffic is simulated."""

import json
from collections import Counter
from random import Random

import pytest

from model.impressions.default import ImpressionModel
from model.impressions.features import creative_token, hash_candidates
from schemas.events import Slot
from tests.support.streams import DAY, START, click, impression
from tests.support.waiting import wait_for
from workers.state.feeds import Pulse
from workers.state.models import Registry
from workers.state.samples import labelled_samples

EVERY_USER = 10**8
RATES = {"news": 0.5, "games": 0.1}


def traffic(first, count, rates=RATES):
    """Impressions on sites with these click rates, and their clicks."""
    random, messages = Random(first), []
    for number in range(first, first + count):
        site = random.choice(list(rates))
        messages.append(impression(number, f"ad{number % 5}", user_id=number // 2, context={"site": site}))
        messages += [click(number)] * (random.random() < rates[site])
    return messages


def deliver(pipeline, messages):
    """Returns once the workers have read them, and their label delay is over."""
    # Clicks go first, so that a busy machine cannot hold one back for longer than the delay.
    for role in ("clicks", "impressions"):
        pipeline.produce(message for message in messages if message[0] == role)
    wait_for(pipeline.is_idle)
    ripe_at = pipeline.store.time() + 2
    wait_for(lambda: Pulse(pipeline.store).applied_until > ripe_at)


def labelled(pipeline, creative_id):
    """The user's earlier impressions and the label, for each labelled sample of this creative."""
    features, labels = labelled_samples(pipeline.store)
    wanted = features.rows["creative"] == creative_token(creative_id)
    return sorted(zip(features.rows["user_impressions"][wanted].tolist(), labels[wanted].tolist(), strict=True))


def test_a_model_is_trained_bettered_guarded_by_the_gate_and_rolled_back(pipeline):
    pipeline.configure(sample_size=EVERY_USER, label_delay="1s", train_interval="1s")
    pipeline.worker()
    trainer, registry = pipeline.trainer(session_timeout="10m"), Registry(pipeline.store, "impressions")

    def records():
        listed = map(json.loads, pipeline.run("models", "list", "--format", "jsonl").stdout.splitlines())
        return [record for record in listed if record["kind"] == "impressions"]

    def judged(*waves):
        """The trainer is kept from seeing only some of the messages, so that they make exactly one candidate."""
        before = len(registry.records())
        with trainer.frozen():
            for messages in waves:
                deliver(pipeline, messages)
        wait_for(lambda: len(registry.records()) > before, explain=registry.standing)
        (record,) = records()[before:]
        return record

    def served_rate(site):
        model = ImpressionModel.from_bytes(registry.weights(registry.standing().serving))
        return model.predict(hash_candidates(Slot(user_id=1, context={"site": site}), ["ad0"], START * 10**6))[0]

    wait_for(lambda: "500 are needed" in registry.standing().waiting, explain=registry.standing)
    first = judged(traffic(0, 2000))
    assert (first["outcome"], first["serving"], first["description"]["impressions"]) == ("promoted", True, 1500)
    assert first["figures"]["log_loss"] < first["figures"]["constant_log_loss"]
    assert {site: served_rate(site) for site in RATES} == pytest.approx(RATES, abs=0.1)
    unknown_site = served_rate("shop")

    second = judged(traffic(2000, 2000, RATES | {"shop": 0.8}))
    assert (second["outcome"], second["serving"], second["description"]["impressions"]) == ("promoted", True, 3000)
    assert second["figures"]["log_loss"] < second["figures"]["serving_log_loss"]
    assert served_rate("shop") > unknown_site + 0.2

    # A burst of robots' clicks is over by the time of the later traffic, on which the gate compares.
    third = judged(traffic(4000, 2000, {"games": 0.95}), traffic(6000, 2000))
    assert (third["outcome"], registry.standing().serving) == ("rejected", second["version"])
    assert third["figures"]["log_loss"] > third["figures"]["serving_log_loss"]

    pipeline.run("models", "rollback", "--kind", "impressions")
    wait_for(lambda: "rollback holds" in registry.standing().waiting)
    outcomes = [(record["outcome"], record["serving"]) for record in records()]
    assert outcomes == [("promoted", True), ("withdrawn", False), ("rejected", False)]
    assert served_rate("shop") == unknown_site
    pipeline.run("models", "release", "--kind", "impressions")
    wait_for(lambda: len(registry.records()) == 4, explain=registry.standing)


def test_a_sample_waits_for_its_click_and_is_recorded_once(pipeline):
    pipeline.configure(sample_size=EVERY_USER)
    pipeline.worker()
    shown = [impression(number, name, user_id=name) for number, name in enumerate(["slow", "late", "ignored"])]
    deliver(pipeline, shown)
    patient = pipeline.trainer(label_delay="1h")
    wait_for(lambda: Registry(pipeline.store, "impressions").standing().waiting)
    assert len(labelled_samples(pipeline.store)[1]) == 0
    patient.kill()

    deliver(pipeline, [*shown, click(0, START + 60), click(1, START + DAY + 1), impression(3, "slow", user_id="slow")])
    pipeline.trainer(label_delay="1s")
    wait_for(lambda: len(labelled_samples(pipeline.store)[1]))
    assert labelled(pipeline, "slow") == [(0, True), (1, False)]
    assert labelled(pipeline, "late") == labelled(pipeline, "ignored") == [(0, False)]


def test_past_its_allowance_a_worker_records_some_users_whole_and_others_not_at_all(pipeline):
    # At this size, the share of users halves with each 1,000 rows that recording is ahead.
    pipeline.configure(sample_size=250_000, label_delay="1s", salt="fixed")
    pipeline.worker()
    deliver(pipeline, [impression(f"first-{number}", "first") for number in range(1600)])
    # Keyed by user: partitions are counted side by side, so only then are a user's earlier impressions exact.
    deliver(pipeline, [(*impression(n, n % 60, user_id=n % 60), str(n % 60)) for n in range(300)])
    pipeline.trainer()
    wait_for(lambda: labelled(pipeline, "first"))
    visits = Counter(tuple(earlier for earlier, _ in labelled(pipeline, str(user))) for user in range(60))
    assert visits.keys() == {(), (0, 1, 2, 3, 4)}
    assert 15 < visits[()] < 45


def test_the_oldest_samples_make_room(pipeline):
    pipeline.configure(sample_size=EVERY_USER, label_delay="1s")
    pipeline.worker()
    for name in ("old", "new"):
        deliver(pipeline, [impression(f"{name}-{number}", name) for number in range(100)])
    pipeline.trainer(sample_size=150)
    wait_for(lambda: len(labelled(pipeline, "new")) == 100)
    assert len(labelled(pipeline, "old")) <= 50


def test_a_batch_larger_than_the_whole_sample_still_leaves_some_rows(pipeline):
    pipeline.configure(sample_size=200)
    pipeline.produce((*impression(number, "a"), "one partition") for number in range(3000))
    pipeline.worker()
    wait_for(lambda: 0 < int(pipeline.store.redis.hget(pipeline.store.home.meta, "samples:unlabelled") or 0) <= 200)
