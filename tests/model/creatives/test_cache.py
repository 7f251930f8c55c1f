import numpy as np

from model.creatives.cache import ReadingCache
from model.creatives.encoders import WordEncoder
from model.creatives.reader import TextReader


class CountingEncoder(WordEncoder):
    texts = 0

    def encode(self, texts):
        self.texts += len(texts)
        return super().encode(texts)


def test_each_text_is_encoded_once_across_readers(tmp_path):
    encoder = CountingEncoder()
    first = TextReader(cache_dir=tmp_path).read(["送料無料", "sale", "送料無料"], encoder)
    again = TextReader(cache_dir=tmp_path).read(["送料無料", "sale", "送料無料"], encoder)
    assert encoder.texts == 2
    assert np.array_equal(first.word_states, again.word_states) and np.array_equal(first.grams, again.grams)


def test_past_its_limit_the_oldest_entries_go(tmp_path):
    cache, keys = ReadingCache(tmp_path, limit=200_000), [b"%d" % number for number in range(400)]
    for key in keys:
        cache.put({key: bytes(2000)})
    kept = cache.get(keys)
    assert 30 < len(kept) < 100 and set(kept) == set(keys[-len(kept) :])


def test_a_damaged_cache_gives_way_to_memory(tmp_path, caplog):
    (tmp_path / "texts.sqlite").write_bytes(b"not a database" * 100)
    cache = ReadingCache(tmp_path)
    cache.put({b"key": b"value"})
    assert cache.get([b"key"]) == {b"key": b"value"}
    assert "kept in memory" in caplog.text
