from dataclasses import replace

import pytest

from model.creatives.predictor import FORMAT, CreativeModel, Header
from model.creatives.reader import TextReader
from schemas.errors import UserError


def test_a_saved_model_predicts_the_same(either_model, examples, tmp_path):
    either_model.save(tmp_path / "new" / "model")
    loaded = CreativeModel.load(tmp_path / "new" / "model", TextReader())
    assert loaded.predict(examples.creatives[:20]) == either_model.predict(examples.creatives[:20])
    assert loaded.describe() == either_model.describe()


def repacked(data, without="", **changes):
    header, arrays = FORMAT.unpack(data, Header)
    return replace(FORMAT, **changes).pack(header, {name: each for name, each in arrays.items() if name != without})


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (lambda data: b"", "damaged"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:50_000] + bytes([data[50_000] ^ 1]) + data[50_001:], "checksum"),
        (lambda data: repacked(data, without="mix.shares"), "lacks 'mix.shares'"),
        (lambda data: repacked(data, version=FORMAT.version + 1), "upgrade kikime"),
        (lambda data: repacked(data, kind="impression model"), "this is a kikime impression model"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_with_the_cause(model, reader, harm, said):
    with pytest.raises(UserError, match=said):
        CreativeModel.from_bytes(harm(model.to_bytes()), reader)
