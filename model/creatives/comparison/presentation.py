"""An evaluation as Tables 2 to 5 of Kitada et al., and as a plot."""

import io
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from model.creatives.comparison import contenders as names
from model.creatives.comparison.evaluation import Evaluation
from model.files import write_whole

Columns = dict[str, list[tuple[str, str]]]  # For each heading, the tasks and measures that may fill it.
_FORMATS = {"mse": (1, 5), "mse_converting": (1, 5), "calibration": (1, 2)}  # Scale and decimals; else percentages.
_GRUS = [names.VANILLA, names.ATTENTION, names.CONDITIONAL]
_ADDED = [names.RANDOM, names.TFIDF, names.DEFAULT]
_EVERY = [names.SVR, names.MLP, *_GRUS, *_ADDED]
_WITH_ATTRIBUTES = [names.VANILLA_ATTRIBUTES, names.ATTENTION_ATTRIBUTES, names.CONDITIONAL, *_ADDED]


def tables(evaluation: Evaluation) -> str:
    outcome, sizes, preset = evaluation.outcome, evaluation.fold_sizes, evaluation.preset
    notes = [
        f"{sum(sizes):,} creatives in {evaluation.campaigns:,} campaigns, in folds of {min(sizes):,} to "
        f"{max(sizes):,} that share no campaign or text. Each cell is the mean ± the standard deviation of the folds.",
        f"The paper's networks: {preset.units} units, {preset.heads} heads, λ = {preset.click_weight:g}, "
        f"{preset.epochs} epochs" + (f" or {preset.most_steps} steps at most." if preset.most_steps else "."),
        f"The default model's encoder: {evaluation.encoder}.",
    ]
    if outcome == "clicks":
        notes.append("The table has no conversions, so clicks take their place and there is no second task.")
    cvr: Columns = {"Direct": [("cvr", "ndcg_cvr"), ("single", "ndcg_cvr")], "Multi-task": [("multi", "ndcg_cvr")]}
    pairs = _by_task({outcome.capitalize(): "pairs"}) | {"Clicks": [(t, "click_pairs") for t in ("single", "multi")]}
    layouts: dict[str, tuple[list[str], Columns]] = {
        f"Table 2. Mean squared error of log-normalised {outcome}": (
            [*_EVERY, names.ZERO],
            _by_task({"All": "mse", "Above 0": "mse_converting"}),
        ),
        f"Table 3. NDCG of {outcome}, %": (_EVERY, _by_task({"All": "ndcg", "Top 1%": "ndcg_top"})),
        "Table 4. NDCG of the conversion rate, %": ([*_GRUS, *_ADDED], cvr),
        "Table 5. Attributes in the word vectors or in the attention: NDCG, %": (
            _WITH_ATTRIBUTES,
            _by_task({"Top 1%": "ndcg_top"}),
        ),
        f"Winners picked among {evaluation.clear_pairs:,} pairs of siblings that differ clearly in {outcome}, %": (
            _EVERY,
            pairs,
        ),
        f"Calibration: predicted over observed {outcome}": (_EVERY, _by_task({"All": "calibration"})),
    }
    blocks = [f"{title}\n{_table(evaluation, *layout)}" for title, layout in layouts.items()]
    return "\n\n".join(["\n".join(notes), *blocks])


def plot(evaluation: Evaluation, path: Path) -> None:
    results = [result for result in evaluation.results if result.calibration]
    figure = Figure(figsize=(15, 5.5), layout="constrained")
    colours = colormaps["tab20"]
    *rankings, calibration = figure.subplots(1, 3)
    titles = {"pairs": "Winners picked among siblings, %", "ndcg_top": "NDCG of the top 1%, %"}
    for axes, (measure, title) in zip(rankings, titles.items(), strict=True):
        for row, result in enumerate(results):
            if folds := result.figures.get(measure):
                axes.errorbar(100 * np.mean(folds), row, xerr=100 * np.std(folds), fmt="o", color=colours(row))
        axes.set(title=title, yticks=range(len(results)), yticklabels=[], ylim=(len(results) - 0.5, -0.5))
    rankings[0].set_yticklabels([f"{result.model} ({result.task})" for result in results])
    for row, result in enumerate(results):
        calibration.plot(*zip(*result.calibration, strict=True), ".-", color=colours(row), linewidth=1)
    calibration.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    calibration.set(title="Calibration, by tenths", xlabel=f"Predicted {evaluation.outcome}", ylabel="Observed")
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower())
    write_whole(path, image.getvalue())


def _by_task(measures: dict[str, str]) -> Columns:
    return {f"{title}, {task}": [(task, name)] for title, name in measures.items() for task in ("single", "multi")}


def _table(evaluation: Evaluation, models: list[str], columns: Columns) -> str:
    """Without the rows and columns that would be empty."""
    cells = {}
    for result in evaluation.results:
        for heading, sources in columns.items():
            for task, measure in sources:
                if result.model in models and task == result.task and (folds := result.figures.get(measure)):
                    scale, places = _FORMATS.get(measure, (100, 1))
                    mean, spread = scale * np.mean(folds), scale * np.std(folds)
                    cells[result.model, heading] = f"{mean:.{places}f} ± {spread:.{places}f}"
    if not cells:
        return "This table's results give no means to measure it."
    headings = [heading for heading in columns if any((model, heading) in cells for model in models)]
    models = [model for model in models if any((model, heading) in cells for heading in headings)]
    rows = [["Model", *headings], *([m, *(cells.get((m, heading), "-") for heading in headings)] for m in models)]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths, strict=True)]) for row in rows)
