"""Runs every contender through the same five folds."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from msgspec import Struct

from model.creatives.comparison.contenders import Contender, Contenders
from model.creatives.comparison.folds import separate_folds
from model.creatives.comparison.metrics import Outcomes, clear_pairs, measure
from model.creatives.inputs import inputs_of
from model.creatives.paper.corpus import corpus_of
from model.creatives.paper.network import Preset
from model.creatives.reader import Progress, TextReader
from model.creatives.training import informative
from model.estimates.arrays import Ints
from model.evidence import Examples
from schemas.errors import UserError


class Result(Struct):
    model: str
    task: str  # "single", "multi", or "cvr" for a network that predicts the conversion rate directly.
    figures: dict[str, list[float]]  # Each measure, in every fold that has it.
    calibration: list[tuple[float, float]]  # The mean predicted and observed count, by tenths of the prediction.


class Evaluation(Struct):
    outcome: str  # "conversions", or "clicks" for a table without any.
    encoder: str
    preset: Preset
    campaigns: int
    fold_sizes: list[int]
    clear_pairs: int
    results: list[Result]


def evaluate(
    examples: Examples,
    reader: TextReader,
    preset: Preset,
    vector_file: Path | None = None,
    stage: Callable[[str], Progress | None] = lambda _: None,
    seed: int = 0,
) -> Evaluation:
    examples = informative(examples)
    outcomes, folds = Outcomes(examples), separate_folds(examples.creatives)
    if not all(examples.clicks[training].any() for training, _ in folds):
        raise UserError("Too few campaigns have clicks: some fold would have nothing to learn from.")
    corpus = corpus_of(examples.creatives, reader, preset.word_width, vector_file)
    encoder = reader.training_encoder()[0]
    inputs_of(examples.creatives, [], reader, encoder, stage("Encoding texts"))  # Once, for all folds.
    results = [
        Result(name, task, *_cross_validate(contender, outcomes, folds, stage(f"{name} ({task})")))
        for (name, task), contender in Contenders(outcomes, corpus, reader, preset, seed).all().items()
    ]
    return Evaluation(
        outcome="conversions" if outcomes.converts else "clicks",
        encoder=encoder.name,
        preset=preset,
        campaigns=int(outcomes.campaign.max() + 1),
        fold_sizes=[len(test) for _, test in folds],
        clear_pairs=len(clear_pairs(outcomes.counts, examples.impressions, outcomes.campaign)[0]),
        results=results,
    )


def _cross_validate(
    contender: Contender, outcomes: Outcomes, folds: list[tuple[Ints, Ints]], progress: Progress | None
) -> tuple[dict[str, list[float]], list[tuple[float, float]]]:
    figures: dict[str, list[float]] = {}
    expected = np.full(len(outcomes.counts), np.nan)
    for number, (training, test) in enumerate(folds):

        def within_fold(done: int, total: int, number: int = number) -> None:
            if progress:
                progress(number * total + done, len(folds) * total)

        within_fold(0, 1)
        forecast = contender(training, test, within_fold)
        within_fold(1, 1)
        for name, value in measure(forecast, outcomes, test).items():
            figures.setdefault(name, []).append(value)
        if forecast.expected is not None:
            expected[test] = forecast.expected
    tenths = [] if np.isnan(expected).any() else np.array_split(np.argsort(expected), min(10, len(expected)))
    return figures, [(float(expected[rows].mean()), float(outcomes.counts[rows].mean())) for rows in tenths]
