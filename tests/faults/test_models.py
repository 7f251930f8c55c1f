import numpy as np
import pytest

from model.creatives.gate import fine_tune
from model.creatives.predictor import FORMAT, Header
from model.simulation.ads import simulate_ads, simulate_examples
from tests.support.accounts import import_ads
from tests.support.streams import creative
from tests.support.waiting import wait_for
from workers.serving import text_reader
from workers.settings import Settings
from workers.state.models import Record, Registry


@pytest.fixture(scope="module")
def model():
    return fine_tune(simulate_examples(simulate_ads(200)), None, text_reader(Settings(encoder="none"))).model


def with_nan(weights):
    header, arrays = FORMAT.unpack(weights, Header)
    return FORMAT.pack(header, {name: a * np.nan if a.dtype.kind == "f" else a for name, a in arrays.items()})


@pytest.mark.parametrize(("fault", "said"), [("damage", "checksum"), ("nan", "NaN")])
def test_a_damaged_model_or_one_that_yields_nan_gives_way_to_the_one_before(pipeline, model, tmp_path, fault, said):
    worker, registry = pipeline.worker(), Registry(pipeline.store, "creatives")
    pipeline.produce([creative("a")])
    model.save(tmp_path / "model")
    pipeline.run("models", "publish", tmp_path / "model")
    good = pipeline.score("a", lambda score: score["predicted"])["predicted"]

    with worker.frozen(worker.status()["scorer"]["pid"], itself=False):
        weights = with_nan(model.to_bytes()) if fault == "nan" else model.to_bytes()
        registry.promote(Record(registry.next_version(), "published", ""), weights)
        if fault == "damage":
            pipeline.store.redis.setrange(pipeline.store.home.weights("creatives", "2"), 1000, b"rot")
    wait_for(lambda: registry.records()[-1].outcome == "damaged")
    assert said in registry.records()[-1].reason
    pipeline.produce([creative("b")])
    assert pipeline.score("b")["predicted"] == good
    assert {score["model_version"] for score in pipeline.history} <= {None, "1"}
    wait_for(lambda: worker.metric("kikime_gate_results", outcome="damaged") == 1)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_of_two_trainers_one_is_active_and_the_other_takes_over_part_way_through_publishing(pipeline, fault):
    pipeline.worker()
    trainers = [pipeline.start("trainer") for _ in range(2)]
    wait_for(lambda: sorted(trainer.ready().status()["active"] for trainer in trainers) == [False, True])
    first, second = sorted(trainers, key=lambda trainer: not trainer.status()["active"])
    store, registry = pipeline.store, Registry(pipeline.store, "creatives")
    import_ads(pipeline, 2000)
    # A version's id is taken first, then its predictions are stored, and last its weights.
    wait_for(lambda: store.redis.exists(store.home.stored_versions("creatives")), every=0.001)
    with first.frozen():
        if fault == "killed":
            first.kill()
        assert registry.standing().serving is None
        wait_for(lambda: registry.standing().serving == "2")
        assert second.status()["active"]
    if fault == "frozen":
        wait_for(lambda: [record.outcome for record in registry.records()] == ["rejected", "promoted"])
        assert "taken over" in registry.records()[0].reason
    wait_for(lambda: [score["model_version"] for score in pipeline.scores().values()] == ["2"] * 2000)
    wait_for(lambda: not store.redis.exists(store.home.predictions("1")))
