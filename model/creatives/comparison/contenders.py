"""The models that are compared. Each trains on some rows and forecasts others."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

from model.creatives.comparison.metrics import Forecast, Outcomes, as_counts, log_normalised
from model.creatives.inputs import FOLDS
from model.creatives.paper.corpus import Corpus
from model.creatives.paper.network import Design, Preset
from model.creatives.paper.training import network_predictions, svr_predictions
from model.creatives.reader import Progress, TextReader
from model.creatives.ridge import SparseFeatures, fit_ridge
from model.creatives.targets import targets_of
from model.creatives.training import subset, train_model
from model.creatives.words import plain
from model.estimates.arrays import Floats, Ints

ZERO, RANDOM, TFIDF, SVR, DEFAULT = "All zero", "Random order", "TF-IDF", "SVR", "Default"
MLP, VANILLA, ATTENTION, CONDITIONAL = "MLP", "GRU vanilla", "GRU attention", "GRU conditional attention"
VANILLA_ATTRIBUTES, ATTENTION_ATTRIBUTES = f"{VANILLA}, attributes in words", f"{ATTENTION}, attributes in words"
NETWORKS = {
    MLP: partial(Design, "mlp", "vanilla"),
    VANILLA: partial(Design, "gru", "vanilla"),
    ATTENTION: partial(Design, "gru", "attention"),
    CONDITIONAL: partial(Design, "gru", "conditional"),
    VANILLA_ATTRIBUTES: partial(Design, "gru", "vanilla", attributes_in_words=True),
    ATTENTION_ATTRIBUTES: partial(Design, "gru", "attention", attributes_in_words=True),
}

Contender = Callable[[Ints, Ints, Progress | None], Forecast]


@dataclass(frozen=True)
class Contenders:
    outcomes: Outcomes
    corpus: Corpus
    reader: TextReader
    preset: Preset
    seed: int = 0

    def all(self) -> dict[tuple[str, str], Contender]:
        """By name and task. Those that the table's columns give no meaning are left out."""
        tasks = ["single", "multi"] if self.outcomes.converts else ["single"]
        entries: dict[tuple[str, str], Contender] = {
            (ZERO, "single"): lambda _, test, __: Forecast(np.zeros(len(test))),
            (RANDOM, "single"): self._constant,
            (TFIDF, "single"): self._tfidf,
            (DEFAULT, tasks[-1]): self._default,
            (SVR, "single"): self._svr,
        }
        has_attributes = np.ptp(self.corpus.attributes, axis=0).any()
        for name, design in NETWORKS.items():
            direct = ["cvr"] * (self.outcomes.converts and name in (VANILLA, ATTENTION, CONDITIONAL))
            if has_attributes or not design().attributes_in_words:
                entries |= {(name, task): partial(self._network, design(task=task)) for task in tasks + direct}
        return entries

    def _constant(self, training: Ints, test: Ints, _: Progress | None) -> Forecast:
        examples = subset(self.outcomes.examples, training)
        rates = [examples.clicks.sum() / examples.impressions.sum(), examples.conversions.sum() / examples.clicks.sum()]
        return self._from_rates(training, test, *(np.full(len(test), rate) for rate in rates))

    def _tfidf(self, training: Ints, test: Ints, _: Progress | None) -> Forecast:
        """Ridge regression on words and characters, fitted within campaigns as the default model is."""
        creatives = self.outcomes.examples.creatives
        texts = np.array([plain(f"{c.title} {c.description or ''}") for c in creatives], object)
        words = TfidfVectorizer(tokenizer=lambda t: self.reader.split(t).words, token_pattern=None, ngram_range=(1, 2))
        characters = TfidfVectorizer(analyzer="char", ngram_range=(1, 3))
        parts = [each.fit(texts[training]).transform(texts) for each in (words, characters)]
        matrix = sparse.csr_array(sparse.hstack(parts), dtype=np.float32)
        rates = [np.zeros(len(test))] * 2
        for rate, target in enumerate(targets_of(subset(self.outcomes.examples, training))):
            features = SparseFeatures(matrix[training])
            weights = fit_ridge(features, target, target.wording, [np.tile(target.odds[:, None], FOLDS)])[1]
            levels = dict(zip(target.goals, target.levels(features.times(weights)).mean(axis=1), strict=True))
            level = [levels.get(creatives[row].conversion_goal or "", target.level.mean()) for row in test]
            rates[rate] = expit((matrix[test] @ weights).mean(axis=1) + (level if rate else levels[""]))
        return self._from_rates(training, test, *rates)

    def _default(self, training: Ints, test: Ints, _: Progress | None) -> Forecast:
        examples = self.outcomes.examples
        model = train_model(subset(examples, training), self.reader, seed=self.seed).model
        predictions = model.predict([examples.creatives[row] for row in test], highlights=False)
        return self._from_rates(training, test, *np.array([(p.ctr, p.cvr or 0) for p in predictions]).T)

    def _svr(self, training: Ints, test: Ints, _: Progress | None) -> Forecast:
        counts = self.outcomes.counts
        label = svr_predictions(self.preset, self.corpus, training, log_normalised(counts[training], counts), test)
        return Forecast(label, as_counts(label, counts))

    def _network(self, design: Design, training: Ints, test: Ints, progress: Progress | None) -> Forecast:
        counts, clicks = self.outcomes.counts, self.outcomes.examples.clicks
        columns = [log_normalised(each, each) for each in (counts, clicks)[: 2 if design.task == "multi" else 1]]
        if design.task == "cvr":
            training, columns = training[clicks[training] > 0], [self.outcomes.cvr]
        labels = np.column_stack(columns)[training]
        said = network_predictions(design, self.preset, self.corpus, training, labels, test, self.seed, progress).T
        if design.task == "cvr":
            return Forecast(cvr=said[0])
        expected = as_counts(said[0], counts)
        if design.task == "single":
            return Forecast(said[0], expected)
        return Forecast(said[0], expected, said[1], expected / as_counts(said[1], clicks).clip(1))

    def _from_rates(self, training: Ints, test: Ints, ctr: Floats, cvr: Floats) -> Forecast:
        """The paper's models are not told a creative's budget, so its label is averaged over the budgets seen."""
        converts, shown = self.outcomes.converts, self.outcomes.examples.impressions
        rate = ctr * cvr if converts else ctr
        budgets = np.quantile(shown[training], np.linspace(0.025, 0.975, 20))
        label = log_normalised(rate[:, None] * budgets, self.outcomes.counts).mean(axis=1)
        return Forecast(label, rate * shown[test], ctr, cvr if converts else None)
