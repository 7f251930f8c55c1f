"""Clicks gained by allocating traffic by the published scores, in a replay of real randomised headline tests.

python -m benchmarks.benefit upworthy.csv.gz

Each half of the tests is replayed with a model that saw neither them nor their headlines. A headline's impressions
are dealt in random order from those it really had, never twice, so no true rate is assumed. A test therefore gets as
many impressions as its least shown headline had.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from model.creatives.reader import TextReader
from model.creatives.training import train_model
from model.estimates.arrays import Floats, Ints, numbered
from model.estimates.examples import ledger_of, training_examples
from model.estimates.levels import Levels
from model.estimates.scoring import score_account
from model.evidence import Prediction
from model.tables.reader import read_table
from schemas.creatives import Creative, Totals
from workers.serving import text_reader
from workers.settings import settings_from

Rows = list[tuple[Creative, Totals]]
# From each headline's impressions and clicks so far, its alpha and beta.
Beliefs = Callable[[Ints, Ints], Floats]

ROUNDS = 20  # The scores are renewed before each.
BLOCKS_A_ROUND = 10  # One draw places one block of impressions.
BLOCKS = ROUNDS * BLOCKS_A_ROUND
SEEDS = 5
PRIORS = ("flat prior", "scores without text", "scores with text")
# Alpha and beta are multiplied by this. Four halves the spread of the draws, and so explores less.
SHARPNESSES = (1, 4)


def halves(rows: Rows) -> Iterator[tuple[Rows, Rows]]:
    """Rows to train on and rows to replay, twice."""
    members = Counter(creative.campaign_id for creative, totals in rows if totals.impressions >= BLOCKS)
    tests = np.random.default_rng(0).permutation([name for name, count in members.items() if count > 1])
    for half in map(set, np.array_split(tests, 2)):
        titles = {creative.title for creative, _ in rows if creative.campaign_id in half}
        replayed = [(c, totals) for c, totals in rows if c.campaign_id in half and totals.impressions >= BLOCKS]
        yield [row for row in rows if row[0].title not in titles], sorted(replayed, key=lambda row: row[0].campaign_id)


def published(creatives: list[Creative], predictions: list[Prediction], shown: Ints, clicks: Ints) -> Floats:
    ledger = ledger_of(list(zip(creatives, map(Totals, shown.tolist(), clicks.tolist(), strict=True), strict=True)))
    for entry, prediction in zip(ledger.entries, predictions, strict=False):
        entry.prediction = prediction
    return np.array([(score.ctr.alpha, score.ctr.beta) for score in score_account(ledger)]).T


def flat(shown: Ints, clicks: Ints) -> Floats:
    return np.stack([1.0 + clicks, 1.0 + shown - clicks])


class Replay:
    """One shuffle of the real impressions, which every policy meets alike. The rows are sorted by test."""

    def __init__(self, rows: Rows, seed: int) -> None:
        self._seed, self._test = seed, numbered(creative.campaign_id for creative, _ in rows)[1]
        self._first = np.flatnonzero(np.diff(self._test, prepend=-1))
        shown, clicks = np.array([(totals.impressions, totals.clicks) for _, totals in rows]).T
        self._block = (np.minimum.reduceat(shown, self._first) // BLOCKS)[self._test]
        random = np.random.default_rng(seed)
        self._clicks_after = np.zeros((BLOCKS + 1, len(rows)), np.int64)
        for dealt in range(BLOCKS):
            left = clicks - self._clicks_after[dealt]
            drawn = random.hypergeometric(left, shown - dealt * self._block - left, self._block)
            self._clicks_after[dealt + 1] = self._clicks_after[dealt] + drawn

    def run(self, policy: Beliefs | None, sharpness: float = 1) -> Ints:
        """Each test's clicks after each round, shaped (rounds, tests). With no policy the split is even."""
        random, headline = np.random.default_rng([self._seed, 1]), np.arange(len(self._test))
        used, clicks, results = np.zeros_like(headline), np.zeros_like(headline), []
        for _ in range(ROUNDS):
            beliefs = sharpness * policy(used * self._block, clicks) if policy else None
            for _ in range(BLOCKS_A_ROUND):
                draws = random.random(len(used)) - used if beliefs is None else random.beta(*beliefs)
                used += draws == np.maximum.reduceat(draws, self._first)[self._test]
            clicks = self._clicks_after[used, headline]
            results.append(np.add.reduceat(clicks, self._first))
        return np.array(results)


def replay_half(training: Rows, replayed: Rows, reader: TextReader) -> Ints:
    """Clicks, shaped (policies, seeds, rounds, tests): the even split, then each prior at each sharpness."""
    model = train_model(training_examples(ledger_of(list(training)), Levels()), reader).model
    creatives = [creative for creative, _ in replayed]
    predictions = model.predict(creatives, highlights=False)
    priors: list[Beliefs] = [flat, partial(published, creatives, []), partial(published, creatives, predictions)]
    policies = [(None, 1), *((prior, sharpness) for sharpness in SHARPNESSES for prior in priors)]
    print(f"Trained on {len(training):,} headlines with {model.describe()['encoder']}", file=sys.stderr)
    replays = [Replay(replayed, seed) for seed in range(SEEDS)]
    return np.array([[replay.run(*policy) for replay in replays] for policy in policies])


def gain(clicks: Ints, rival: Ints) -> str:
    """Both are shaped (seeds, tests). The interval resamples tests, and the range is over the seeds."""
    tests = np.random.default_rng(0).integers(clicks.shape[1], size=(1000, clicks.shape[1]))
    low, high = np.quantile(clicks.sum(0)[tests].sum(1) / rival.sum(0)[tests].sum(1) - 1, [0.05, 0.95])
    by_seed = clicks.sum(1) / rival.sum(1) - 1
    return (
        f"{clicks.sum() / rival.sum() - 1:+.1%} (90%: {low:+.1%} to {high:+.1%}; "
        f"seeds {by_seed.min():+.1%} to {by_seed.max():+.1%})"
    )


def report(clicks: Ints) -> None:
    for rounds in (ROUNDS // 10, ROUNDS):
        even, *sampled = clicks[:, :, rounds - 1]
        print(f"{clicks.shape[-1]:,} tests, after {rounds / ROUNDS:.0%} of their traffic")
        print(f"  Even split: {even.sum() / SEEDS:,.0f} clicks")
        for sharpness, results in zip(SHARPNESSES, np.split(np.array(sampled), len(SHARPNESSES)), strict=True):
            print(f"  Thompson sampling, alpha and beta times {sharpness}")
            for name, each in zip(PRIORS, results, strict=True):
                print(f"    {name:20} {each.sum() / SEEDS:9,.0f} clicks, over even {gain(each, even)}")
            for name, rival in zip(PRIORS[:-1], results, strict=False):
                print(f"    with text over {name:31} {gain(results[-1], rival)}")


def main(path: str) -> None:
    rows = [(row.creative, row.totals) for row in read_table(Path(path)).rows if row.totals]
    reader = text_reader(settings_from(os.environ))
    report(np.concatenate([replay_half(*half, reader) for half in halves(rows)], axis=-1))


if __name__ == "__main__":
    main(sys.argv[1])
