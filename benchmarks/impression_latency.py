"""The model's own share of a request: hashing one slot's candidates and predicting for them, each with a prior.

python -m benchmarks.impression_latency AVAZU_SAMPLE
"""

import argparse
import time
from pathlib import Path

import msgspec
import numpy as np

from model.impressions.features import hash_candidates, with_counts
from model.impressions.log import as_messages, read_log
from model.impressions.offline import train_on_log
from schemas.events import Impression

REQUESTS = 2000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    sample = parser.parse_args().sample
    model, chunk = train_on_log(sample), next(read_log(sample))
    slots = [msgspec.json.decode(line, type=Impression) for line in as_messages(chunk.head(REQUESTS)).impressions]
    creatives = chunk["creative_id"].unique().sort().to_numpy()
    random = np.random.default_rng(0)
    for candidates in (50, 500):
        seconds = []
        for slot in slots:
            ids, seen = random.choice(creatives, candidates).tolist(), random.integers(3, size=candidates)
            priors = random.uniform(0.05, 0.3, candidates)
            start = time.perf_counter()
            model.predict(with_counts(hash_candidates(slot, ids, 1_413_849_600_000_000), seen.sum(), seen), priors)
            seconds.append(time.perf_counter() - start)
        median, p99 = np.percentile(seconds, [50, 99]) * 1000
        print(f"{candidates} candidates: median {median:.2f} ms, p99 {p99:.2f} ms")


if __name__ == "__main__":
    main()
