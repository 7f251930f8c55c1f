import pytest

from model.creatives.reader import TextReader
from model.creatives.training import train_model
from model.simulation.ads import simulate_ads, simulate_examples

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def reader():
    return TextReader("none")


@pytest.fixture(scope="session")
def examples():
    return simulate_examples(simulate_ads(1200))


@pytest.fixture(scope="session")
def model(examples, reader):
    return train_model(examples, reader).model


@pytest.fixture(scope="session")
def pretrained_reader():
    return TextReader(SMALL_ENCODER)


@pytest.fixture(scope="session")
def pretrained_model(pretrained_reader):
    model = train_model(simulate_examples(simulate_ads(150)), pretrained_reader).model
    assert "encoder_problem" not in model.describe()
    return model


@pytest.fixture(params=["model", "pretrained_model"])
def either_model(request):
    return request.getfixturevalue(request.param)
