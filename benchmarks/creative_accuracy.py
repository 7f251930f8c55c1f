"""Trains on a table through the command line, and counts the winners picked among pairs that it never saw.

python benchmarks/creative_accuracy.py TABLE PAIRS [OPTION...]

PAIRS has the columns `winner` and `loser`. Options, such as --encoder, go to both commands. Unless --cache is among
them the cache starts empty, so the time includes encoding.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

KIKIME = [Path(sys.executable).with_name("kikime"), "creatives"]


def main(table: str, pairs_file: str, *options: str) -> None:
    pairs = pl.read_csv(pairs_file, infer_schema=False)
    with tempfile.TemporaryDirectory() as folder:
        options = ("--cache", folder, *options)
        started = time.perf_counter()
        subprocess.run([*KIKIME, "train", table, "--out", folder, *options], check=True)
        seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
        print(f"Training: {seconds:.0f} s, {peak / 2**20:.2f} GB at most", flush=True)

        drafts = Path(folder, "drafts.csv")
        pl.DataFrame({"title": pl.concat([pairs["winner"], pairs["loser"]])}).write_csv(drafts)
        command = [*KIKIME, "predict", drafts, "--model", folder, *options]
        lines = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    winner, loser = np.array([json.loads(line)["score"] for line in lines]).reshape(2, -1)
    share = np.mean(np.sign(winner - loser) + 1) / 2
    error = np.sqrt(share * (1 - share) / len(pairs))
    print(f"Winners picked: {share:.1%} of {len(pairs):,} pairs (standard error {error:.1%})")


if __name__ == "__main__":
    main(*sys.argv[1:])
