"""Ads whose true rates are known: from their words, genre, campaign, and some luck that no text explains."""

from dataclasses import dataclass
from random import Random

import numpy as np
from scipy.special import expit, logit

from model.evidence import Examples, Prediction
from model.simulation.wording import CLOSINGS, GENRES, HEADLINES, PLANTED, TAGS, Planted
from schemas.creatives import Creative, Totals
from schemas.fields import Gender

TYPICAL_CTR, TYPICAL_CVR = 0.04, 0.15
DESCRIPTION_WEIGHT = 0.5  # Of a word that is in the description only.
GENDERS: tuple[Gender, ...] = ("all", "female", "male")


@dataclass(frozen=True)
class Ad:
    """`ctr` and `cvr` are the true rates in the usual mix of banner sizes."""

    creative: Creative
    ctr: float
    cvr: float

    @property
    def score(self) -> float:
        return 1000 * self.ctr * self.cvr


def simulate_ads(
    count: int, seed: int = 0, *, campaign_spread: float = 0.2, luck: float = 0.1, prefix: str = ""
) -> list[Ad]:
    """Ads in campaigns of three to eight. The spreads are standard deviations of log odds; ids begin with `prefix`."""
    random = Random(seed)
    ads: list[Ad] = []
    campaigns = 0
    while len(ads) < count:
        campaigns += 1
        name = random.choice(list(GENRES))
        genre, gender = GENRES[name], random.choice(GENDERS)
        product = random.choice(genre.products)
        level = _genre_level(name) + np.array([random.gauss(0, campaign_spread), random.gauss(0, campaign_spread)])
        for headline in random.sample(HEADLINES, random.randint(3, 8)):
            tags = [tag for tag in TAGS if tag.strip("【】") not in headline]
            creative = Creative(
                creative_id=f"{prefix}ad{len(ads) + 1}",
                campaign_id=f"{prefix}{name}-{campaigns}",
                title=(random.choice(tags) if random.random() < 0.4 else "") + headline.format(product),
                description=random.choice(genre.pitches) + random.choice(CLOSINGS) if random.random() < 0.85 else None,
                genre=name,
                target_gender=gender,
                conversion_goal=genre.goal,
            )
            ctr, cvr = expit(level + wording_effect(creative) + [random.gauss(0, luck), random.gauss(0, luck)])
            ads.append(Ad(creative, float(ctr), float(cvr)))
    return ads[:count]


def active_words(creative: Creative) -> list[Planted]:
    """The planted words in a creative that work on its target gender."""
    text = f"{creative.title} {creative.description or ''}"
    return [p for p in PLANTED if p.word in text and p.gender in (None, creative.target_gender)]


def wording_effect(creative: Creative) -> np.ndarray:
    """What its words add to the log odds of a click and of a conversion."""
    effect = np.zeros(2)
    for planted in active_words(creative):
        weight = 1 if planted.word in creative.title else DESCRIPTION_WEIGHT
        effect += [weight * planted.click, weight * planted.conversion]
    return effect


def simulate_totals(ads: list[Ad], impressions: int = 3000, seed: int = 0) -> list[tuple[Creative, Totals | None]]:
    """A report's rows. Budgets differ widely around a median of `impressions`, and say nothing of quality."""
    random = np.random.default_rng(seed)
    shown = np.ceil(impressions * random.lognormal(0, 0.8, len(ads))).astype(np.int64)
    clicks = random.binomial(shown, [ad.ctr for ad in ads])
    conversions = random.binomial(clicks, [ad.cvr for ad in ads])
    totals = map(Totals, shown.tolist(), clicks.tolist(), conversions.astype(float).tolist(), strict=True)
    return [(ad.creative, row) for ad, row in zip(ads, totals, strict=True)]


def simulate_examples(ads: list[Ad], impressions: int = 3000, seed: int = 0) -> Examples:
    """The same totals, as the creative model takes them."""
    rows = [(t.impressions, t.clicks, t.conversions) for _, t in simulate_totals(ads, impressions, seed) if t]
    shown, clicks, conversions = np.array(rows, np.float64).reshape(-1, 3).T.copy()
    return Examples([ad.creative for ad in ads], shown, clicks, clicks.copy(), conversions)


def simulate_predictions(ads: list[Ad], seed: int = 0, error: float = 0.15) -> list[Prediction]:
    """A stand-in for a trained model: it knows the words and genres, to within `error` in log odds."""
    random = np.random.default_rng(seed)
    predictions = []
    for ad in ads:
        odds = _genre_level(str(ad.creative.genre)) + wording_effect(ad.creative) + random.normal(0, error, 2)
        ctr, cvr = expit(odds).tolist()
        predictions.append(Prediction(ctr, cvr, ctr, cvr, []))
    return predictions


def _genre_level(name: str) -> np.ndarray:
    return logit([TYPICAL_CTR, TYPICAL_CVR]) + np.array([GENRES[name].click, GENRES[name].conversion])
