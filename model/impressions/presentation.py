"""An evaluation as a table and as a plot."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from model.files import write_whole
from model.impressions.evaluation import Evaluation


def table(evaluation: Evaluation) -> str:
    """Table 3 of Chen et al., with the finished models' figures beside it."""
    columns = [*map(str, evaluation.checkpoints), "Log loss", "AUC", "Pred/obs"]
    lines = [
        f"Trained on the first {evaluation.train_rows:,} rows; all scored on the same {evaluation.scored_rows:,} "
        f"unfiltered rows of the last {evaluation.test_rows:,}.",
        f"The paper's models trained on {evaluation.paper_rows:,} rows"
        + (" that pass its filter." if evaluation.filtered else ", unfiltered: too few pass its filter."),
        "",
        " " * 12 + "Log loss by iteration",
        "Model   " + "".join(f"{column:>10}" for column in columns),
    ]
    for result in evaluation.results:
        curve = [f"{loss:.4f}" for loss in result.curve] or ["-"] * len(evaluation.checkpoints)
        cells = [*curve, f"{result.log_loss:.4f}", f"{result.auc:.4f}", f"{result.predicted_over_observed:.3f}"]
        lines.append(f"{result.name:<8}" + "".join(f"{cell:>10}" for cell in cells))
    return "\n".join(lines)


def plot(evaluation: Evaluation, path: Path) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    curves, calibration = figure.subplots(1, 2)
    for number, result in enumerate(evaluation.results):
        colour = f"C{number}"
        if result.curve:
            curves.plot(evaluation.checkpoints, result.curve, "o-", color=colour, label=result.name)
        else:
            curves.axhline(result.log_loss, linestyle="--", color=colour, label=result.name)
        calibration.plot(*zip(*result.calibration, strict=True), ".-", color=colour)
    calibration.axline((0, 0), slope=1, color="grey", linewidth=0.8)
    curves.set(title="Log loss on the last quarter", xlabel="Iteration", ylabel="Log loss")
    calibration.set(title="Calibration, by tenths", xlabel="Predicted click rate", ylabel="Observed click rate")
    figure.legend(loc="outside right upper")
    image = io.BytesIO()
    figure.savefig(image, format=path.suffix[1:].lower())
    write_whole(path, image.getvalue())
