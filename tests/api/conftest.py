from contextlib import contextmanager

import pytest

from model.creatives.reader import TextReader
from model.creatives.training import train_model
from model.impressions.offline import train_on_log
from model.simulation.ads import simulate_ads, simulate_examples
from tests.api.support import Client, log_rows, write_log
from tests.support.pipeline import Running


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """A folder named `spring` with both models, trained on simulated data."""
    scratch = tmp_path_factory.mktemp("models")
    train_model(simulate_examples(simulate_ads(600), 20_000), TextReader("none")).model.save(scratch / "spring")
    train_on_log(write_log(scratch / "log.csv", log_rows(6000, users=400))).save(scratch / "spring")
    return scratch / "spring"


@pytest.fixture(scope="session")
def serve_folder(tmp_path_factory):
    @contextmanager
    def serve(folder, **variables):
        scratch = tmp_path_factory.mktemp("serve")
        process = Running("serve", {"KIKIME_CACHE": str(scratch)} | variables, scratch, "--model", str(folder))
        try:
            yield Client(process.start().ready())
        finally:
            process.kill()
            print(process.log.read_text())

    return serve
