"""A trained creative model: its predictions, and its file. Nothing here needs torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct, structs
from scipy.special import expit

from model.creatives.encoders import Encoder
from model.creatives.heads import Heads
from model.creatives.inputs import FIELDS, FOLDS, Inputs, campaign_hashes, folds_of, inputs_of
from model.creatives.reader import Progress, TextReader
from model.estimates.arrays import Floats, ratio, rounded, sums
from model.evidence import Prediction
from model.files import ModelFormat
from schemas.creatives import Creative
from schemas.errors import UserError
from schemas.scores import Highlight

FORMAT = ModelFormat("creative model", 1, "model.safetensors")
MOST_HIGHLIGHTS = 8
_WIDEST_SCORE = 4.0  # In log odds. No text, however odd, is thought to be 55 times better or worse than usual.
_CREATIVES_A_STEP = 2048


class Header(Struct, frozen=True):
    encoder: str
    encoder_fingerprint: str
    encoder_problem: str | None  # Why the wanted encoder was not used.
    dictionary: str
    genres: list[str]
    goals: list[str]  # Those with conversions; "" for none.
    creatives: int
    campaigns: int
    generation: int  # 1, and one more for each fine-tune.


class CreativeModel:
    def __init__(self, header: Header, heads: Heads, reader: TextReader, encoder: Encoder) -> None:
        self.header, self.heads, self.encoder, self._reader = header, heads, encoder, reader
        self._goals = {name: number for number, name in enumerate(header.goals)}

    def predict(
        self, creatives: Sequence[Creative], highlights: bool = True, progress: Progress | None = None
    ) -> list[Prediction]:
        predictions: list[Prediction] = []
        for start in range(0, len(creatives), _CREATIVES_A_STEP):
            predictions += self._predict(creatives[start : start + _CREATIVES_A_STEP], highlights)
            if progress:
                progress(len(predictions), len(creatives))
        return predictions

    def word_effects(self, creative: Creative) -> list[Highlight]:
        """Every word in order. Its weight is the log of the predicted score with it over the score without it."""
        words, variants = [], [creative]
        for field in FIELDS:
            text = getattr(creative, field) or ""
            for start, end in self._reader.split(text).spans:
                words.append(Highlight(field, start, end, text[start:end], 0.0))
                before, after = text[:start], text[end:]
                shorter = before + (after.lstrip() if before[-1:].isspace() else after)
                variants.append(structs.replace(creative, **{field: shorter.strip()}))
        whole, *without = np.log([p.ctr * (p.cvr or 1) for p in self.predict(variants, highlights=False)]).tolist()
        return [structs.replace(word, weight=round(whole - each, 4)) for word, each in zip(words, without, strict=True)]

    def describe(self) -> dict[str, str]:
        header = self.header
        facts = {
            "encoder": header.encoder if self.encoder.text_width else "none (word-level model)",
            "trained_on": f"{header.creatives:,} creatives in {header.campaigns:,} campaigns",
            "conversion_goals": ", ".join(goal or "(unnamed)" for goal in header.goals) or "none",
        }
        if header.encoder_problem:
            facts["encoder_problem"] = header.encoder_problem
        if header.dictionary != self._reader.dictionary:
            facts["dictionary_problem"] = "It was trained with another user dictionary, so some words split otherwise."
        return facts

    def to_bytes(self) -> bytes:
        return FORMAT.pack(self.header, self.heads.arrays())

    @classmethod
    def from_bytes(cls, data: bytes, reader: TextReader) -> CreativeModel:
        """Raises UserError if the data is damaged, and EncoderUnavailable if the model's encoder cannot be had."""
        header, arrays = FORMAT.unpack(data, Header)
        try:
            heads = Heads.from_arrays(arrays)
        except KeyError as error:
            raise UserError(f"The creative model is damaged: it lacks {error}.") from error
        return cls(header, heads, reader, reader.encoder_like(header.encoder, header.encoder_fingerprint))

    def save(self, directory: Path) -> None:
        FORMAT.write(directory, self.to_bytes())

    @classmethod
    def load(cls, directory: Path, reader: TextReader) -> CreativeModel:
        return cls.from_bytes(FORMAT.read(directory), reader)

    def held_out_odds(self, creatives: Sequence[Creative]) -> Floats:
        """(RATES, creatives): log odds from the one head that never trains on each. NaN for an unseen goal."""
        steps = (creatives[start : start + _CREATIVES_A_STEP] for start in range(0, len(creatives), _CREATIVES_A_STEP))
        return np.concatenate([_own_head(self._odds(some)[0], some) for some in steps]).T

    def _odds(self, creatives: Sequence[Creative]) -> tuple[Floats, Inputs, Floats]:
        """Log odds shaped (creatives, RATES, FOLDS), the inputs, and each word's attention."""
        inputs = inputs_of(creatives, self.header.genres, self._reader, self.encoder)
        scores, attention = self.heads.scores(inputs)
        levels = np.vstack([self.heads.mix.conversion_levels, np.full(FOLDS, np.nan)])
        odds = scores.clip(-_WIDEST_SCORE, _WIDEST_SCORE)
        odds[:, 0] += self.heads.mix.click_level
        odds[:, 1] += levels[[self._goals.get(c.conversion_goal or "", -1) for c in creatives]]
        return odds, inputs, attention

    def _predict(self, creatives: Sequence[Creative], with_highlights: bool) -> list[Prediction]:
        odds, inputs, attention = self._odds(creatives)
        together = odds.mean(axis=2)
        # A campaign that is new to the model is held out from every head, and together they predict better than one.
        seen = self.heads.trained_on(campaign_hashes(creatives))
        held_out = np.where(seen[:, None], _own_head(odds, creatives), together)
        converts = [(c.conversion_goal or "") in self._goals for c in creatives]
        # The sums are in float64, so rounding removes the last bits, which alone can vary with the batch.
        rates = rounded(expit(np.column_stack([together, held_out])), 6).tolist()
        marks = _highlights(creatives, inputs, attention) if with_highlights else [[] for _ in creatives]
        return [
            Prediction(ctr, cvr if known else None, held_ctr, held_cvr if known else None, own)
            for (ctr, cvr, held_ctr, held_cvr), known, own in zip(rates, converts, marks, strict=True)
        ]


def _own_head(odds: Floats, creatives: Sequence[Creative]) -> Floats:
    return odds[np.arange(len(odds)), :, folds_of(creatives)]


def _highlights(creatives: Sequence[Creative], inputs: Inputs, attention: Floats) -> list[list[Highlight]]:
    """The words with more than an even share of the attention, strongest first."""
    words = inputs.words(np.arange(len(inputs)))
    counts = np.bincount(words.owner, minlength=len(creatives))
    share = ratio(attention, sums(words.owner, attention, len(creatives))[words.owner]).round(3)
    order = np.lexsort((-share, words.owner))
    rank = np.arange(len(order)) - (np.cumsum(counts) - counts)[words.owner]
    chosen = order[(rank == 0) | (rank < MOST_HIGHLIGHTS) & (share[order] * counts[words.owner] >= 1)]
    columns = (words.owner[chosen], words.field[chosen], inputs.readings.spans[words.position[chosen]], share[chosen])
    highlights: list[list[Highlight]] = [[] for _ in creatives]
    for owner, field, (start, end), weight in zip(*(column.tolist() for column in columns), strict=True):
        text = getattr(creatives[owner], FIELDS[field])
        highlights[owner].append(Highlight(FIELDS[field], start, end, text[start:end], weight))
    return highlights
