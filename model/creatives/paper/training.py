"""Trains one of the paper's models on some rows of a corpus, and predicts others."""

import math
from itertools import islice

import numpy as np
import torch
from sklearn.svm import SVR

from model.creatives.devices import best_device
from model.creatives.paper.corpus import Corpus
from model.creatives.paper.network import PADDING, Design, Network, Preset
from model.creatives.reader import Progress
from model.estimates.arrays import Floats, Ints


def network_predictions(
    design: Design,
    preset: Preset,
    corpus: Corpus,
    training: Ints,
    labels: Floats,
    test: Ints,
    seed: int = 0,
    progress: Progress | None = None,
) -> Floats:
    """`labels` has a row for each of `training`: the main task, and for a multi-task design the clicks after it."""
    device, random = best_device(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    words = torch.tensor(corpus.words_known_from(training), device=device)
    attributes = torch.tensor(corpus.attributes, device=device)
    network = Network(design, preset, torch.from_numpy(corpus.vectors), attributes.shape[1]).to(device)
    optimiser = torch.optim.Adam(
        network.parameters(), preset.learning_rate, weight_decay=preset.weight_decay, fused=True
    )
    # The output starts at the labels' mean, which a short run would otherwise spend its steps on finding.
    centre = labels.mean(axis=0)
    wanted = torch.tensor(labels - centre, dtype=torch.float32, device=device)
    task_weights = torch.tensor([1, preset.click_weight][: labels.shape[1]], device=device)

    an_epoch = math.ceil(len(training) / preset.batch)
    steps = min(preset.epochs * an_epoch, preset.most_steps or preset.epochs * an_epoch)
    epochs = (np.array_split(random.permutation(len(training)), an_epoch) for _ in range(preset.epochs))
    for step, batch in enumerate(islice((batch for epoch in epochs for batch in epoch), steps), 1):
        errors = network(words[training[batch]], attributes[training[batch]]) - wanted[torch.from_numpy(batch)]
        optimiser.zero_grad()
        (errors.square() * task_weights).sum(dim=1).mean().backward()  # Equation 7.
        optimiser.step()
        if progress:
            progress(step, steps)

    network.eval()
    with torch.no_grad():
        batches = np.array_split(test, math.ceil(len(test) / 512))
        return torch.cat([network(words[rows], attributes[rows]) for rows in batches]).cpu().numpy() + centre


def svr_predictions(preset: Preset, corpus: Corpus, training: Ints, labels: Floats, test: Ints) -> Floats:
    """Support vector regression on the attributes and each text's mean word vector."""
    sample = np.random.default_rng(0).permutation(len(training))[: preset.most_svr_rows]
    total = sum(corpus.vectors[position] for position in np.moveaxis(corpus.words, 2, 0))
    means = total / (corpus.words != PADDING).sum(axis=2, keepdims=True).clip(1)
    features = np.column_stack([means.reshape(len(means), -1), corpus.attributes])
    return SVR().fit(features[training[sample]], labels[sample]).predict(features[test])
