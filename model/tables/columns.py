"""Which header stands for which of kikime's columns."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from model.tables.account import list_headers, quote
from schemas.errors import UserError

TEXTS = ("title", "description")
ATTRIBUTES = ("campaign_id", "genre", "target_gender", "conversion_goal")
COUNTS = ("impressions", "clicks", "conversions")

# Besides a column's own name. Of several headers for one column the earliest here is used, but all those of a text
# are joined, and may be numbered.
_HEADERS = {
    "creative_id": "Ad ID, 広告ID, クリエイティブID",
    "campaign_id": "キャンペーンID, Campaign, Campaign name, キャンペーン, キャンペーン名",
    "title": "Headline, Ad title, Ad headline, Title part, Short headline, Long headline, "
    "タイトル, 広告タイトル, 見出し, 広告見出し, 短い見出し, 短い広告見出し, 長い見出し, 長い広告見出し",
    "description": "Description line, Ad description, 説明文, 説明, 説明行, 広告説明文",
    "genre": "ジャンル",
    "target_gender": "ターゲット性別, 対象性別, Gender, 性別",
    "conversion_goal": "コンバージョン目標",
    "impressions": "Impr., Imps, Imp, 表示回数, インプレッション数, インプレッション",
    "clicks": "Click, クリック数, クリック",
    "conversions": "Conv., コンバージョン, コンバージョン数, CV, CV数",
    "date": "Day, 日, 日付, 日別, 年月日, Week, 週, Month, 月, Quarter, 四半期, Year, 年",
    "segment": "Device, デバイス, Network, Network (with search partners), ネットワーク, Day of week, "
    "Day of the week, 曜日, Hour of day, Hour of the day, 時間帯, Age, 年齢",
}


def _key(header: str) -> str:
    """A header without the differences that mean nothing: case, width, spaces and joining marks."""
    return re.sub(r"[\s_.\-\ufeff\u200b]", "", unicodedata.normalize("NFKC", header).casefold())


_KNOWN = {
    _key(header): (name, rank)
    for name, headers in _HEADERS.items()
    for rank, header in enumerate([name, *headers.split(", ")])
}


class Columns:
    """Recognises headers. `chosen` gives a column's header or headers outright; an empty one turns the column off."""

    def __init__(self, chosen: Mapping[str, str | Sequence[str]]) -> None:
        self._chosen = {name: [given] if isinstance(given, str) else list(given) for name, given in chosen.items()}
        self._chosen_keys = {_key(header): name for name, headers in self._chosen.items() for header in headers}
        self._chosen_keys.pop("", None)
        for name, headers in self._chosen.items():
            if name not in _HEADERS:
                raise UserError(f"--column: {quote(name)} is not one of {', '.join(_HEADERS)}")
            if len(headers) > 1 and name not in TEXTS:
                raise UserError(f"--column: {name} is given more than once; only title and description can be joined")

    def fit(self, cells: Sequence[str]) -> tuple[bool, int]:
        """How much a row looks like the header: whether it names a title, and how many columns it names."""
        names = {self._chosen_keys.get(_key(cell)) or self._recognise(cell)[0] for cell in cells} - {""}
        return "title" in names, len(names)

    def locate(self, header: Sequence[str]) -> dict[str, list[int]]:
        """The positions of each column that the header has."""
        ranked: dict[str, list[tuple[int, int]]] = {name: [] for name in _HEADERS}
        keys = [_key(cell) for cell in header]
        present = list_headers([cell for cell in header if cell])
        for position, cell in enumerate(header):
            name, rank = self._recognise(cell)
            if name and keys[position] not in self._chosen_keys:
                ranked[name].append((rank, position))
        for name, wanted in self._chosen.items():
            for rank, cell in enumerate(filter(None, wanted)):
                if _key(cell) not in keys:
                    raise UserError(f"there is no column {quote(cell)} for {name}; the columns are {present}")
                ranked[name] += [(rank, position) for position, key in enumerate(keys) if key == _key(cell)]
        if not ranked["title"]:
            raise UserError(
                f"no column holds the title: name one with --column title=HEADER; the columns are {present}"
            )
        return {name: _choose(name, sorted(found), header) for name, found in ranked.items() if found}

    def _recognise(self, header: str) -> tuple[str, int]:
        key = _key(header)
        name, rank = _KNOWN.get(key, ("", 0))
        if numbered := re.fullmatch(r"(\D+?)\(?(\d{1,2})\)?", key):
            name, rank = _KNOWN.get(numbered[1], ("", 0))
            name, rank = (name, rank * 100 + int(numbered[2])) if name in TEXTS else ("", 0)
        else:
            rank *= 100
        return ("", 0) if name in self._chosen else (name, rank)


def _choose(name: str, ranked: list[tuple[int, int]], header: Sequence[str]) -> list[int]:
    if name in TEXTS:
        return [position for _, position in ranked]
    (rank, position), *others = ranked
    if others and others[0][0] == rank:
        raise UserError(f"two columns are called {quote(header[position])}: rename or remove one")
    return [position]
