"""The trainer and workers together, on simulated ads."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.accounts import import_ads
from tests.support.streams import creative
from tests.support.waiting import wait_for

EXAMPLES = Path(__file__).parents[2] / "examples"


def versions(pipeline):
    return {score["model_version"] for score in pipeline.scores().values()}


def records(pipeline):
    listed = map(json.loads, pipeline.run("models", "list", "--format", "jsonl").stdout.splitlines())
    return [record for record in listed if record["kind"] == "creatives"]


def waiting(trainer):
    return trainer.status()["deployment"]["models"]["creatives"]["waiting"]


def test_a_model_is_trained_swapped_in_bettered_and_rolled_back(pipeline):
    worker, trainer = pipeline.worker(), pipeline.trainer(train_interval="1s")
    wait_for(lambda: "click" in waiting(trainer))
    ads = import_ads(pipeline, 150)
    first = pipeline.score(ads[0].creative.creative_id, lambda score: score["model_version"])["model_version"]
    wait_for(lambda: versions(pipeline) == {first} and len(pipeline.scores()) == 150)

    title = "🎉ｾｰﾙ中！今だけ送料無料"
    pipeline.produce(
        [creative("new", title, genre=ads[0].creative.genre, conversion_goal=ads[0].creative.conversion_goal)]
    )
    new = pipeline.score("new")
    assert 0 < new["predicted"]["ctr"] < 1 and 0 < new["predicted"]["cvr"] < 1 and new["highlights"]
    assert all(title[word["start"] : word["end"]] == word["text"] for word in new["highlights"])

    import_ads(pipeline, 900, seed=1)
    wait_for(lambda: len(versions(pipeline)) == 1 and versions(pipeline) != {first} and len(pipeline.scores()) == 1051)
    assert pipeline.scores()["new"]["at_launch"] == new["predicted"] | {"model_version": new["model_version"]}

    pipeline.run("models", "rollback")
    *_, earlier = (record for record in records(pipeline) if record["outcome"] == "promoted")
    assert earlier["serving"] and earlier["figures"]
    wait_for(lambda: versions(pipeline) == {earlier["version"]} and "rollback holds" in waiting(trainer))
    pipeline.run("models", "release")
    wait_for(lambda: "rollback" not in waiting(trainer))
    assert worker.log.read_text().count("listening on") == 1


def test_the_examples_produce_a_creative_read_its_score_and_choose_one(pipeline, apache_kafka):
    def example(name, *arguments):
        command = [sys.executable, EXAMPLES / name, *arguments]
        return subprocess.run(
            command, env=pipeline.variables, capture_output=True, text=True, check=True, timeout=120
        ).stdout

    pipeline.worker()
    example("produce_creative.py")
    assert pipeline.score("spring-1")["campaign_id"] == "spring"
    pipeline.produce([creative("spring-2", campaign_id="spring"), creative("gone"), ("creatives", None, "gone")])
    pipeline.settle({"spring-2": (0, 0, 0), "gone": None})
    assert sorted(line.split()[0] for line in example("consume_scores.py").splitlines()) == ["spring-1", "spring-2"]
    shares = dict(line.split() for line in example("thompson_sampling.py", "spring").splitlines())
    assert shares.keys() == {"spring-1", "spring-2"} and all(40 < float(share[:-1]) < 60 for share in shares.values())
