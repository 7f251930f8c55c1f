"""From a log to the served impression model: the same features on every path, then versions and rollback."""

import json
from collections import Counter

import pytest

from model.impressions.default import ImpressionModel
from model.impressions.features import Features
from model.impressions.log import as_messages, read_log
from model.impressions.spool import spooled
from tests.api.support import Client, log_rows, write_log
from tests.support.pipeline import Pipeline
from tests.support.waiting import wait_for
from workers.state.models import Registry
from workers.state.samples import labelled_samples

STREAMED = 2500
# The column `request` tells every row's features from the others'.
ROWS = [row | {"request": number} for number, row in enumerate(log_rows(4 * STREAMED, users=250))]


def from_file(path, rows):
    with spooled(read_log(write_log(path, rows))) as spool:
        return Features.concatenate([features for features, _ in spool.batches()])


def each_row(features):
    return [features.take([position]).to_bytes() for position in range(len(features))]


def next_impressions(directory):
    """By position, the first message of some users after those streamed: the API knows all that came before it."""
    (chunk,) = read_log(write_log(directory / "next.csv", ROWS[STREAMED : STREAMED + 40]))
    firsts = {}
    for position, line in enumerate(as_messages(chunk).impressions, STREAMED):
        firsts.setdefault(ROWS[position]["device_ip"], (position, json.loads(line)))
    return dict(firsts.values())


@pytest.fixture(scope="module")
def streamed(kafka, redis, tmp_path_factory):
    """What each path gave once the log's first rows were streamed. The tests may then stream more."""
    directory = tmp_path_factory.mktemp("impressions")
    settings = {"sample_size": 10**8, "label_delay": "1s", "train_interval": "1s", "cache": directory}
    with Pipeline(kafka, redis.url, directory, **settings) as pipeline:
        # Sent first, so that a busy machine cannot hold a click back for longer than the label delay.
        pipeline.run("send", write_log(directory / "first.csv", ROWS[:STREAMED]))
        pipeline.start("worker")
        pipeline.start("trainer")
        pipeline.api = Client(pipeline.start("serve").ready())
        wait_for(lambda: len(labelled_samples(pipeline.store)[1]) == STREAMED)
        pipeline.samples = labelled_samples(pipeline.store)
        pipeline.features = {n: pipeline.api.post("/v1/features", m) for n, m in next_impressions(directory).items()}
        pipeline.from_file = from_file(directory / "whole.csv", ROWS)
        yield pipeline


def test_the_stream_records_the_features_and_labels_of_the_file(streamed):
    features, labels = streamed.samples
    expected = zip(each_row(streamed.from_file.take(slice(STREAMED))), (row["click"] for row in ROWS), strict=False)
    assert dict(zip(each_row(features), labels.tolist(), strict=True)) == dict(expected)


def test_the_api_gives_the_features_of_the_file(streamed):
    assert sum(reply["model_inputs"]["user_creative_impressions"] > 0 for reply in streamed.features.values()) > 10
    for position, reply in streamed.features.items():
        row, inputs = streamed.from_file.take([position]), reply["model_inputs"]
        context = [int(each) for each in inputs.pop("context")]
        served = {name: int(value) for name, value in inputs.items()} | {"context_length": len(context)}
        assert served == {name: row.rows[name][0] for name in row.rows.dtype.names}
        assert context == row.context.tolist()


def test_no_feature_sees_a_label_or_the_future(streamed, tmp_path):
    """Of the file, and so by the two tests above of the stream and the API."""
    past = streamed.from_file.take(slice(STREAMED))
    assert from_file(tmp_path / "log.csv", [row | {"click": 1 - row["click"]} for row in ROWS[:STREAMED]]) == past
    seen = Counter()
    for row, features in zip(ROWS[:STREAMED], past.rows, strict=True):
        user, pair = row["device_ip"], (row["device_ip"], row["C14"])
        assert (features["user_impressions"], features["user_creative_impressions"]) == (seen[user], seen[pair])
        seen.update([user, pair])


def test_a_trained_model_is_swapped_in_and_rolled_back(streamed, tmp_path):
    api, registry = streamed.api, Registry(streamed.store, "impressions")
    position, message = next(iter(next_impressions(tmp_path).items()))

    def check_served(version, features):
        api.wait_for_model("impressions", version)
        model = ImpressionModel.from_bytes(registry.weights(version))

        def agrees():
            prior = api.get(f"/v1/scores/{message['creative_id']}")["ctr"]["mean"]
            reply = api.predict(message["creative_id"], **message)
            assert (reply["source"], reply["model_version"]) == ("impression_model", version)
            expected = pytest.approx(model.predict(features, [prior])[0], rel=1e-5)
            return reply["predictions"][0]["click_probability"] == expected

        wait_for(agrees, 20)

    first = wait_for(lambda: registry.standing().serving, explain=registry.standing)
    check_served(first, streamed.from_file.take([position]))

    streamed.run("send", write_log(tmp_path / "rest.csv", ROWS[STREAMED:]))
    wait_for(lambda: len(labelled_samples(streamed.store)[1]) == len(ROWS))
    wait_for(lambda: api.predict("a")["model_version"] != first, explain=registry.records)
    streamed.run("models", "rollback", "--kind", "impressions")

    history = api.get("/v1/models")["impressions"]
    newest, previous, *_ = (record for record in history["versions"] if record["outcome"] != "rejected")
    assert history["held"] and (newest["outcome"], previous["version"]) == ("withdrawn", history["serving"])
    again = from_file(tmp_path / "again.csv", [*ROWS, ROWS[position] | {"id": 0, "hour": "14102205"}])
    check_served(history["serving"], again.take([len(ROWS)]))
