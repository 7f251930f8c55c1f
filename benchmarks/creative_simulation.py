"""On simulated ads, over several seeds: does a second task help, does conditioning, and do highlights find the words?

python benchmarks/creative_simulation.py [SEEDS] [ENCODER]

Each model trains on one simulated account and orders the ads of another, whose true rates are known.
"""

import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
from msgspec import structs
from scipy.stats import spearmanr

from model.creatives.comparison.metrics import log_normalised
from model.creatives.paper.corpus import corpus_of
from model.creatives.paper.network import PRESETS, Design
from model.creatives.paper.training import network_predictions
from model.creatives.predictor import CreativeModel
from model.creatives.reader import TextReader
from model.creatives.training import train_model
from model.evidence import Examples
from model.simulation.ads import Ad, active_words, simulate_ads, simulate_examples
from model.simulation.wording import PLANTED
from schemas.creatives import Creative

ADS = 1500
IMPRESSIONS = 300  # So few that many ads have no conversion, as in the paper.
DIFFERENCES = {
    "Paper: multi-task over single": ("Paper, conditional, multi", "Paper, conditional, single"),
    "Paper: conditional over plain": ("Paper, conditional, multi", "Paper, attention, multi"),
    "Default: multi-task over single": ("Default", "Default, conversions alone"),
    "Default: conditional over plain": ("Default", "Default, without genre and gender"),
}


def paper_scores(examples: Examples, unseen: list[Creative], reader: TextReader, seed: int) -> dict[str, np.ndarray]:
    preset, scores = PRESETS["quick"], {}
    corpus = corpus_of([*examples.creatives, *unseen], reader, preset.word_width)
    training, test = np.split(np.arange(len(corpus.words)), [len(examples.creatives)])
    labels = np.column_stack([log_normalised(each, each) for each in (examples.conversions, examples.clicks)])
    for design in (Design(), Design(task="single"), Design(pooling="attention")):
        wanted = labels if design.task == "multi" else labels[:, :1]
        said = network_predictions(design, preset, corpus, training, wanted, test, seed)
        scores[f"Paper, {design.pooling}, {design.task}"] = said[:, 0]
    return scores


def default_scores(
    model: CreativeModel, examples: Examples, unseen: list[Creative], reader: TextReader
) -> dict[str, np.ndarray]:
    def scores(model: CreativeModel) -> np.ndarray:
        return np.array([p.ctr * (p.cvr or 1) for p in model.predict(unseen, highlights=False)])

    none = np.zeros(len(examples.creatives))
    single = Examples(examples.creatives, examples.impressions, examples.conversions, none, none)
    blind = replace(
        examples, creatives=[structs.replace(c, genre=None, target_gender="all") for c in examples.creatives]
    )
    return {
        "Default": scores(model),
        "Default, conversions alone": scores(train_model(single, reader).model),
        "Default, without genre and gender": scores(train_model(blind, reader).model),
    }


def order_within_campaigns(scores: np.ndarray, ads: list[Ad]) -> float:
    """Rank correlation with the true score. Siblings share a genre and gender, so only wording can earn it."""
    campaign = np.unique([ad.creative.campaign_id for ad in ads], return_inverse=True)[1]
    true = np.log([ad.score for ad in ads])
    centred = (x - (np.bincount(campaign, x) / np.bincount(campaign))[campaign] for x in (scores, true))
    return float(spearmanr(*centred).statistic)


def highlight_figures(model: CreativeModel, unseen: list[Creative]) -> dict[str, float]:
    found = defaultdict(list)
    for creative, prediction in zip(unseen, model.predict(unseen), strict=True):
        if active := active_words(creative):
            first = prediction.highlights[0].text
            found["First highlight is in a planted word"].append(any(first in each.word for each in active))
        for planted in PLANTED:
            if planted.gender and planted.word in creative.title:
                whose = "its own" if planted.gender == creative.target_gender else "another"
                weight = sum(word.weight for word in prediction.highlights if word.text in planted.word)
                found[f"Weight of a gendered word, for {whose} gender"].append(weight)
    return {name: float(np.mean(values)) for name, values in sorted(found.items())}


def main(seeds: str = "5", encoder: str = "none") -> None:
    reader, figures = TextReader(encoder), defaultdict(list)
    for seed in range(int(seeds)):
        examples = simulate_examples(simulate_ads(ADS, 2 * seed), IMPRESSIONS, seed)
        ads = simulate_ads(1000, 2 * seed + 1, prefix="unseen")
        unseen, model = [ad.creative for ad in ads], train_model(examples, reader).model
        logs = {name: np.log(each) for name, each in default_scores(model, examples, unseen, reader).items()}
        scores = paper_scores(examples, unseen, reader, seed) | logs
        orders = {name: order_within_campaigns(each, ads) for name, each in scores.items()}
        gains = {name: orders[one] - orders[other] for name, (one, other) in DIFFERENCES.items()}
        for name, value in (orders | gains | highlight_figures(model, unseen)).items():
            figures[name].append(value)
    for name, values in figures.items():
        wins = f"  better in {np.greater(values, 0).sum()} of {seeds} seeds" if name in DIFFERENCES else ""
        print(f"{name:<48}{np.mean(values):7.3f} ± {np.std(values):.3f}{wins}")


if __name__ == "__main__":
    main(*sys.argv[1:])
