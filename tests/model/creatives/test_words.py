import subprocess
import sys
from pathlib import Path

import pytest
import unidic_lite

from model.creatives.predictor import CreativeModel
from model.creatives.reader import TextReader
from model.creatives.words import WordSplitter
from schemas.creatives import Creative
from schemas.errors import UserError

BRAND = "最強無料丸"


@pytest.fixture(scope="module")
def dictionary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dictionary")
    (folder / "words.csv").write_text(f"{BRAND},4786,4786,-5000,名詞,固有名詞,一般,*,*,*\n", encoding="utf-8")
    build = Path(sys.executable).with_name("fugashi-build-dict")
    subprocess.run([build, "-d", unidic_lite.DICDIR, "-u", "user.dic", "words.csv"], cwd=folder, check=True)
    return (folder / "user.dic").rename(folder / "my words.dic")


def test_words_keep_their_places_and_lose_their_width_and_case():
    split = WordSplitter().split("🎉　ＳＡＬＥ ｹﾞｰﾑが無料")
    assert split.words == ["🎉", "sale", "ゲーム", "が", "無料"]
    assert split.spans == [(0, 1), (2, 6), (7, 11), (11, 12), (12, 14)]


def test_a_user_dictionary_keeps_a_name_whole_though_the_cache_has_it_split(model, dictionary, tmp_path):
    creative = Creative("a", "a", f"{BRAND}を体験")
    plain, own = (
        CreativeModel.from_bytes(model.to_bytes(), TextReader("none", d, tmp_path)) for d in (None, dictionary)
    )
    assert plain.predict([creative])[0].highlights[0].text in ("最強", "無料")
    assert {word.text for word in own.predict([creative])[0].highlights} <= {BRAND, "を", "体験"}
    assert own.word_effects(creative)[0].text == BRAND
    assert "dictionary_problem" in own.describe() and "dictionary_problem" not in plain.describe()


def test_a_missing_or_uncompiled_dictionary_is_named(tmp_path):
    with pytest.raises(UserError, match="Cannot read the user dictionary"):
        WordSplitter(tmp_path / "words.csv")
    (tmp_path / "words.csv").write_text(f"{BRAND},,,0,名詞\n", encoding="utf-8")
    with pytest.raises(UserError, match="not a MeCab user dictionary"):
        WordSplitter(tmp_path / "words.csv")
