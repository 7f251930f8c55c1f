"""Times the creative model on the titles of a table.

python benchmarks/creative_speed.py scoring TABLE MODEL_DIR    new creatives: in bulk, singly, and in float32
python benchmarks/creative_speed.py fine-tune TABLE MODEL_DIR  one round of the trainer, with the texts already encoded
python benchmarks/creative_speed.py float32 PAIRS MODEL_DIR    what int8 costs in winners picked

MODEL_DIR is what `kikime creatives train` saved. KIKIME_CACHE should name the cache that it filled.
Run `scoring` with OMP_NUM_THREADS=1: a worker does, and every contender then has one core.
"""

import csv
import os
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from xopen import xopen

from model.creatives.encoders import LAYERS, PretrainedEncoder
from model.creatives.predictor import CreativeModel
from model.creatives.reader import TextReader
from schemas.creatives import Creative

BULK, SINGLY, ROUNDS = 500, 60, 3


def seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def peak_memory() -> str:
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB at most"


def column(table: str, *names: str) -> list[Creative]:
    """Without polars, whose memory is no part of scoring."""
    with xopen(table, encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return [Creative(row[name], row[name], row[name]) for name in names for row in rows]


def in_float32(model: CreativeModel) -> CreativeModel:
    return CreativeModel(
        model.header, model.heads, TextReader(), PretrainedEncoder(model.encoder.name, quantised=False)
    )


def in_transformers(name: str) -> Callable[[list[Creative]], object]:
    """The encoder alone, cut to the layers that kikime runs."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, network = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    del network.encoder.layer[round(len(network.encoder.layer) * max(LAYERS)) :]
    run = torch.inference_mode()(network)
    return lambda creatives: run(**tokenizer(creatives[0].title.lower(), return_tensors="pt"))


def scoring(table: str, folder: Path) -> None:
    creatives = list(dict.fromkeys(column(table, "title")))
    fresh = (creatives[row] for row in np.random.default_rng(0).permutation(len(creatives)))

    def singly(predict: Callable[[list[Creative]], object]) -> list[float]:
        return [seconds(predict, [next(fresh)]) for _ in range(SINGLY)]

    model = CreativeModel.load(folder, TextReader())
    batches = [[next(fresh) for _ in range(BULK)] for _ in range(ROUNDS)]
    bulk = BULK / np.median([seconds(model.predict, batch) for batch in batches])
    again = BULK / np.median([seconds(model.predict, batch) for batch in batches])
    latencies = 1000 * np.concatenate([singly(model.predict) for _ in range(ROUNDS)])
    print(f"In bulk: {bulk:.0f} creatives/s, or {again:,.0f} once their texts are encoded")
    print(f"One new creative: median {np.median(latencies):.0f} ms, p99 {np.quantile(latencies, 0.99):.0f} ms")
    print(f"The process: {peak_memory()}")
    baselines = {"ONNX Runtime": in_float32(model).predict, "transformers": in_transformers(model.encoder.name)}
    for name, predict in baselines.items():
        speed = SINGLY / np.median([sum(singly(predict)) for _ in range(ROUNDS)])
        print(f"One at a time in float32, in {name}: {speed:.1f} creatives/s; bulk is {bulk / speed:.1f}x")


def fine_tune(table: str, folder: Path) -> None:
    from model.creatives import gate, training  # noqa: F401  A trainer has loaded torch by its second round.
    from model.estimates.examples import ledger_of, training_examples
    from model.estimates.levels import Levels
    from model.tables.reader import read_table

    rows = read_table(Path(table)).rows
    examples = training_examples(ledger_of([(row.creative, row.totals) for row in rows]), Levels())
    reader = TextReader(cache_dir=Path(os.environ.get("KIKIME_CACHE", "~/.cache/kikime")))
    serving = CreativeModel.load(folder, reader)
    serving.predict(examples.creatives)
    took = np.median([seconds(gate.fine_tune, examples, serving, reader) for _ in range(ROUNDS)])
    print(f"A fine-tune and its gate on {len(rows):,} creatives: {took:.1f} s, {peak_memory()}")


def float32(pairs: str, folder: Path) -> None:
    creatives, model = column(pairs, "winner", "loser"), CreativeModel.load(folder, TextReader())
    for name, each in {"int8": model, "float32": in_float32(model)}.items():
        winner, loser = np.array([p.ctr for p in each.predict(creatives, highlights=False)]).reshape(2, -1)
        print(f"Winners picked in {name}: {np.mean(np.sign(winner - loser) + 1) / 2:.2%}")


if __name__ == "__main__":
    {"scoring": scoring, "fine-tune": fine_tune, "float32": float32}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
