"""Trains a creative model, from nothing or from an earlier one."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import nnls

from model.creatives.attention import starting_attention
from model.creatives.attention_training import FIRST_STEPS, LATER_STEPS, fit_attention
from model.creatives.heads import Heads, Mix, attend
from model.creatives.inputs import FOLDS, GENDERS, RATES, Inputs, campaign_hashes, inputs_of
from model.creatives.linear import fit_linear
from model.creatives.predictor import CreativeModel, Header
from model.creatives.reader import Progress, TextReader
from model.creatives.ridge import SparseFeatures, fit_ridge
from model.creatives.targets import Target, targets_of
from model.estimates.arrays import Floats, ratio
from model.evidence import Examples
from schemas.errors import UserError

MOST_GENRES = 1000
MOST_CREATIVES = 60_000  # Memory and time grow with them, and what is learned hardly does.
_SHARE_DOUBT = 0.5  # How far the share of either half may be expected to lie from one half.


@dataclass(frozen=True)
class Trained:
    """`odds` are the log odds that each target's creatives get from the head that never saw them."""

    model: CreativeModel
    examples: Examples
    targets: list[Target]
    odds: list[Floats]


def train_model(
    examples: Examples,
    reader: TextReader,
    earlier: CreativeModel | None = None,
    stage: Callable[[str], Progress | None] = lambda _: None,
    seed: int = 0,
) -> Trained:
    """`stage` is told what begins, and may return where to report its progress."""
    examples = informative(examples)
    if not examples.clicks.any():
        raise UserError("There is nothing to learn from: no creative has both impressions and clicks.")
    if earlier and earlier.encoder.text_width and not reader.wanted:
        encoder, problem = earlier.encoder, None
    else:
        encoder, problem = reader.training_encoder()
    if earlier and earlier.encoder.fingerprint != encoder.fingerprint:
        earlier = None
    generation = earlier.header.generation + 1 if earlier else 1
    genres = _genres(examples, earlier.header.genres if earlier else [])
    inputs = inputs_of(examples.creatives, genres, reader, encoder, stage("Encoding texts"))
    targets = targets_of(examples)

    seed = seed * 1_000_000 + generation
    start = starting_attention(len(genres), earlier.heads.attention if earlier else None, seed)
    steps = LATER_STEPS if earlier else FIRST_STEPS
    attention = fit_attention(start, inputs, targets, steps, seed, stage("Training attention"))
    linear, linear_scores = fit_linear(inputs, targets, earlier.heads.linear if earlier else None)
    mix, odds = _fit_mix(inputs, len(genres), targets, np.stack([linear_scores, attend(attention, inputs)[0]], axis=1))

    converting = np.unique(targets[-1].goal[targets[-1].successes > 0]) if len(targets) > 1 else np.zeros(0, int)
    header = Header(
        encoder=encoder.name,
        encoder_fingerprint=encoder.fingerprint,
        encoder_problem=problem,
        dictionary=reader.dictionary,
        genres=genres,
        goals=[targets[-1].goals[goal] for goal in converting],
        creatives=len(examples.creatives),
        campaigns=int(targets[0].campaign.max() + 1),
        generation=generation,
    )
    campaigns = np.union1d(campaign_hashes(examples.creatives), earlier.heads.campaigns if earlier else [])
    mix = mix._replace(conversion_levels=mix.conversion_levels[converting])
    heads = Heads(linear, attention, mix, campaigns.astype(np.uint32))
    return Trained(CreativeModel(header, heads, reader, encoder), examples, targets, odds)


def informative(examples: Examples) -> Examples:
    """The creatives that were shown; of very many, those shown most."""
    shown = np.flatnonzero(examples.impressions > 0)
    return subset(examples, np.sort(shown[np.argsort(-examples.impressions[shown], kind="stable")[:MOST_CREATIVES]]))


def subset(examples: Examples, rows: np.ndarray) -> Examples:
    counts = (examples.impressions, examples.clicks, examples.matured_clicks, examples.conversions)
    return Examples([examples.creatives[row] for row in rows], *(column[rows] for column in counts))


def _genres(examples: Examples, known: list[str]) -> list[str]:
    counts = Counter(creative.genre for creative in examples.creatives if creative.genre)
    old = set(known)
    return [*known, *(name for name, _ in counts.most_common() if name not in old)][:MOST_GENRES]


def _fit_mix(inputs: Inputs, genres: int, targets: list[Target], halves: Floats) -> tuple[Mix, list[Floats]]:
    """`halves` is shaped (creatives, 2, RATES, FOLDS)."""
    shares, effects = np.zeros((2, RATES, FOLDS)), np.zeros((len(GENDERS) + genres + 1, RATES, FOLDS))
    attributes = _attributes(inputs, len(effects))
    levels, odds = [np.zeros((0, FOLDS))] * RATES, []
    for rate, target in enumerate(targets):
        shares[:, rate] = _shares(target, target.held_out(halves[:, :, rate].swapaxes(1, 2)))
        scores = (halves[:, :, rate] * shares[:, rate]).sum(axis=1)
        left = _about_goal_means(target, target.odds[:, None] - scores)
        effects[:, rate] = fit_ridge(attributes, target, target.plain, [left])[1]
        scores += attributes.times(effects[:, rate])
        levels[rate] = target.levels(scores)
        odds.append(target.held_out(scores + levels[rate][target.goal]))
    return Mix(shares, effects[: len(GENDERS)], effects[len(GENDERS) :], *levels), odds


def _shares(target: Target, held_out: Floats) -> Floats:
    """Each half counts for as much as its held-out scores deserve, so text that tells nothing moves nothing."""
    whitened = target.wording(_about_goal_means(target, np.column_stack([held_out, target.odds])))
    prior = np.column_stack([np.eye(2), [0.5, 0.5]]) / _SHARE_DOUBT
    systems = (np.concatenate([whitened[seen], prior]) for seen in target.training.T)
    return np.column_stack([nnls(system[:, :2], system[:, 2])[0] for system in systems])


def _about_goal_means(target: Target, values: Floats) -> Floats:
    weight = target.weight / (1 + target.between * np.bincount(target.campaign, target.weight)[target.campaign])
    total = np.bincount(target.goal, weight)
    means = np.column_stack([ratio(np.bincount(target.goal, weight * column), total) for column in values.T])
    return values - means[target.goal]


def _attributes(inputs: Inputs, count: int) -> SparseFeatures:
    """One feature for each gender, and then for each genre."""
    rows = np.tile(np.arange(len(inputs)), 2)
    columns = np.concatenate([inputs.gender, len(GENDERS) + inputs.genre])
    # "All" and "no genre" are the reference, which an unseen genre shares.
    present = (np.concatenate([inputs.gender, inputs.genre]) > 0).astype(np.float32)
    return SparseFeatures(sparse.csr_array((present, (rows, columns)), (len(inputs), count)))
