"""Trains the conditional attention on clicks and conversions together."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch

from model.creatives.attention import Attention
from model.creatives.devices import best_device
from model.creatives.inputs import FOLDS, RATES, Inputs
from model.creatives.reader import STEPS_A_UNIT, Progress
from model.creatives.targets import Target, Whitening
from model.estimates.arrays import Ints

BATCH = 96
FIRST_STEPS, LATER_STEPS = 500, 250
LEARNING_RATE = 0.01
# Decay keeps a model that is fine-tuned for ever from learning its table by heart.
DECAY = {"hidden": 0.3, "by_genre": 1.0, "value": 0.1}
SPARSITY = 0.004  # The cost of a word's effect: words that do nothing get no attention.
STATE_NOISE = 0.5


def fit_attention(
    start: Attention, inputs: Inputs, targets: list[Target], steps: int, seed: int, progress: Progress | None = None
) -> Attention:
    device, random = best_device(), np.random.default_rng(seed)
    weights = Attention(*(torch.tensor(each, dtype=torch.float32, device=device, requires_grad=True) for each in start))
    groups = [{"params": [each], "weight_decay": DECAY.get(name, 0)} for name, each in weights._asdict().items()]
    optimiser = torch.optim.AdamW(groups, fused=True)
    noise = random.normal(0, STATE_NOISE, (4096, inputs.readings.word_states.shape[1])).astype(np.float32)
    # The loss is scaled so that an average creative's clicks and conversions weigh one together.
    precisions = np.array([np.mean(t.wording.root**2 * (1 - t.wording.shared**2)) for t in targets])
    scale = 1 / max(precisions.sum(), 1e-9)
    costs = torch.zeros(RATES, 1, device=device)
    costs[: len(targets), 0] = torch.tensor(SPARSITY * precisions * scale)

    for step, rows in enumerate(islice(_batches(targets[0].campaign, random), steps)):
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * min((step + 1) / 20, 1, 2 * (1 - step / steps))
        words = inputs.words(rows)
        states = inputs.readings.word_states[words.position] * np.float32(1 / STEPS_A_UNIT)
        states += noise[random.integers(len(noise), size=len(states))]
        effects = weights.effects(
            torch, torch.from_numpy(states).to(device), inputs.gender[rows], inputs.genre[rows], words
        )
        owner = torch.from_numpy(words.owner).to(device)
        scores = torch.zeros(len(rows), RATES, FOLDS, device=device).index_add(0, owner, effects)
        slope = torch.from_numpy(_slope(scores.detach().cpu().numpy(), targets, rows) * np.float32(scale)).to(device)
        # A head's own fold must not reach it, not even through the cost of its words.
        seen = torch.from_numpy(targets[0].training[rows[words.owner], None]).to(device)
        optimiser.zero_grad()
        (((scores * slope).sum() + (effects.abs() * costs * seen).sum()) / BATCH).backward()
        weights.by_genre.grad[0] = 0
        optimiser.step()
        if progress:
            progress(step + 1, steps)
    return Attention(*(each.detach().cpu().numpy() for each in weights))


def _slope(scores: np.ndarray, targets: list[Target], rows: Ints) -> np.ndarray:
    """The gradient of half the squared whitened errors."""
    slope = np.zeros_like(scores)
    campaign = np.unique(targets[0].campaign[rows], return_inverse=True)[1]
    for rate, target in enumerate(targets):
        whiten = Whitening(target.weight[rows], campaign, target.wording.between)
        slope[:, rate] = whiten.transposed(whiten(scores[:, rate] - target.odds[rows, None]) * target.training[rows])
    return slope


def _batches(campaign: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Endless, with siblings side by side."""
    while True:
        order = np.lexsort((random.random(len(campaign)), random.permutation(campaign.max() + 1)[campaign]))
        yield from np.array_split(order, -(-len(order) // BATCH))
