"""Training rows/s, file to saved model, beside Vowpal Wabbit with all pairwise crosses.

    python -m benchmarks.impression_speed AVAZU_SAMPLE

The sample is repeated, with new ids, hours and addresses, to make long logs. Each side is timed as a whole process.
Vowpal Wabbit reads its own text format with its native parser; the conversion to that format is not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from benchmarks.peer_environments import peer_python

PEER_REQUIREMENT = "vowpalwabbit==9.11.9"
PEER_SETTINGS = ["-q", "ff", "-l", "0.03", "--loss_function", "logistic", "--quiet"]


def write_logs(sample: pl.DataFrame, rows: int, ours: Path, theirs: Path) -> None:
    features = [pl.lit(f"{name}=") + pl.col(name) for name in sample.columns if name not in ("id", "click")]
    line = pl.concat_str(pl.col("click").replace("0", "-1"), pl.lit("|f"), *features, separator=" ")
    with ours.open("wb") as csv, theirs.open("wb") as text:
        for number, first in enumerate(range(0, rows, len(sample))):
            part = sample.head(rows - first).with_columns(
                pl.col("id").hash(number).cast(pl.String),
                (pl.col("device_ip").hash(number // 4) % 10**8).cast(pl.String),
                hour=pl.lit(f"{datetime(2014, 10, 21) + timedelta(hours=number // 5):%y%m%d%H}"),
            )
            part.write_csv(csv, include_header=number == 0)
            part.select(line).write_csv(text, include_header=False, quote_style="never")


def run(command: list[str | Path]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak MB."""
    start = time.perf_counter()
    process = subprocess.Popen(command)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[200_000, 2_000_000])
    parser.add_argument("--repeats", type=int, default=2, help="the fastest counts")
    options = parser.parse_args()
    sample, python = pl.read_csv(options.sample, infer_schema=False), peer_python("vowpalwabbit", [PEER_REQUIREMENT])
    with tempfile.TemporaryDirectory() as folder:
        log, converted = Path(folder, "log.csv"), Path(folder, "log.vw")
        commands: dict[str, list[str | Path]] = {
            "kikime": [Path(sys.executable).with_name("kikime"), "impressions", "train", log, "--out", folder],
            "Vowpal Wabbit": [python, "-m", "vowpalwabbit", "-d", converted, "-f", f"{folder}/vw", *PEER_SETTINGS],
        }
        for rows in options.rows:
            write_logs(sample, rows, log, converted)
            rounds = [[run(command) for command in commands.values()] for _ in range(options.repeats)]
            ours, theirs = map(min, zip(*rounds, strict=True))
            for name, (wall, cpu, _) in zip(commands, (ours, theirs), strict=True):
                print(f"{rows:>10,} rows  {name:<14}{rows / wall:>10,.0f} rows/s  {wall:5.2f} s  {cpu:5.2f} CPU s")
            print(f"{rows:>10,} rows  {theirs[0] / ours[0]:.2f}x; kikime's peak memory {ours[2]:.0f} MB")


if __name__ == "__main__":
    main()
