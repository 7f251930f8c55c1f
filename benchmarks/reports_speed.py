"""The time of `kikime creatives import --dry-run`, start-up included, on reports of simulated ads.

python -m benchmarks.reports_speed FOLDER

The reports are written to FOLDER, unless they are there from an earlier run.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from model.simulation.ads import simulate_ads

SIZES = (15_000, 150_000)
WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    "utf-8.csv": pl.DataFrame.write_csv,
    "shift-jis.csv": lambda rows, path: path.write_text(rows.write_csv(), "cp932", "replace"),
    "utf-16.tsv": lambda rows, path: path.write_text(rows.write_csv(separator="\t"), "utf-16"),
    "xlsx": pl.DataFrame.write_excel,
    "parquet": pl.DataFrame.write_parquet,
    "jsonl": pl.DataFrame.write_ndjson,
}


def report(size: int) -> pl.DataFrame:
    random, ads = np.random.default_rng(0), simulate_ads(5_000)
    texts = pl.DataFrame({name: [getattr(ad.creative, name) for ad in ads] for name in ("title", "description")})
    return texts.sample(size, with_replacement=True, seed=0).with_columns(
        creative_id=(pl.int_range(size) + 9 * 10**18 + 1).cast(pl.String),
        campaign_id=pl.int_range(size) // 5,
        impressions=random.integers(1_000, 900_000, size),
        clicks=random.integers(0, 900, size),
        conversions=random.integers(0, 90, size) / 2,
    )


def seconds(path: Path, size: int) -> float:
    command = [sys.executable, "-m", "workers.cli.main", "creatives", "import", str(path), "--dry-run"]
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, check=True).stdout
    elapsed = time.perf_counter() - start
    assert output.count(b"\n") == size
    return elapsed


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for size in SIZES:
        for kind, write in WRITERS.items():
            if not (path := folder / f"{size}.{kind}").exists():
                write(report(size), path)
            print(f"{size:>8,} rows  {kind:<14} {seconds(path, size):.2f} s", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
