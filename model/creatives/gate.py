"""Fine-tunes the creative model, and lets the result serve only if it is at least as good on unseen campaigns."""

import numpy as np

from model.creatives.inputs import FOLDS
from model.creatives.predictor import CreativeModel
from model.creatives.reader import TextReader
from model.creatives.targets import Target
from model.estimates.arrays import Floats, sums
from model.evidence import Examples
from model.verdict import Verdict

LEAST_CAMPAIGNS, LEAST_CLICKS = 10, 100
CREDIBLE = 2.0  # Standard errors.
_RATES = ("click", "conversion")


def fine_tune(examples: Examples, serving: CreativeModel | None, reader: TextReader) -> Verdict[CreativeModel]:
    """Every campaign is judged by the one head of each model that has never trained on it, in any version."""
    campaigns = len({c.campaign_id for c, clicks in zip(examples.creatives, examples.clicks, strict=True) if clicks})
    clicks = float(examples.clicks.sum())
    figures = {"campaigns": float(campaigns), "clicks": clicks}
    if campaigns < LEAST_CAMPAIGNS or clicks < LEAST_CLICKS:
        have = f"{clicks:,.0f} clicks in {campaigns:,} campaigns"
        need = f"{LEAST_CLICKS} clicks in {LEAST_CAMPAIGNS} campaigns"
        return Verdict(None, "waiting", f"Too little evidence: {have}, and a fair test needs {need}.", figures)

    from model.creatives.training import train_model  # Loads torch, which a trainer that waits does not need.

    trained = train_model(examples, reader, serving)
    rival = "serving" if serving else "prior"
    served_odds = serving.held_out_odds(trained.examples.creatives) if serving else np.zeros(0)
    figures["creatives"] = float(len(trained.examples.creatives))
    gains = []
    for rate, (target, candidate) in enumerate(zip(trained.targets, trained.odds, strict=True)):
        prior = target.held_out(target.levels(np.zeros((len(candidate), FOLDS)))[target.goal])
        odds = {"candidate": candidate, "prior": prior}
        if serving:
            odds["serving"] = np.where(np.isnan(served_odds[rate]), prior, served_odds[rate])
        losses = {name: campaign_losses(target, each) for name, each in odds.items()}
        trials = target.worth @ target.trials
        figures |= {f"{name}_{_RATES[rate]}_loss": float(loss.sum() / trials) for name, loss in losses.items()}
        gains.append(losses[rival] - losses["candidate"])

    judged = f"on {campaigns:,} campaigns that neither had trained on"
    if not serving and not _credible(np.sum(gains, axis=0)):
        return Verdict(None, "rejected", f"It does not credibly beat the no-text prior {judged}.", figures)
    other = "the serving model" if serving else "the no-text prior"
    for name, gain in zip(_RATES, gains, strict=False):
        if _credible(-gain):
            return Verdict(None, "rejected", f"Its {name} log loss is worse than that of {other} {judged}.", figures)
    if not np.sum(gains) >= 0:  # NaN is no gain either.
        return Verdict(None, "rejected", f"Its log loss is worse than that of {other} {judged}.", figures)
    return Verdict(trained.model, "promoted", f"Its log loss is at least as good as that of {other} {judged}.", figures)


def campaign_losses(target: Target, odds: Floats) -> Floats:
    """Each campaign's log loss, with predictions used as scores use them: at the level that the siblings show."""
    surprise = target.weight * (target.odds + target.level[target.goal] - odds)
    others, weight = (np.bincount(target.campaign, x)[target.campaign] - x for x in (surprise, target.weight))
    odds = odds + others / (weight + 1 / target.between)
    losses = target.worth * (target.trials * np.logaddexp(0, odds) - target.successes * odds)
    return sums(target.campaign, losses, int(target.campaign.max()) + 1)


def _credible(gains: Floats) -> bool:
    return bool(gains.sum() > CREDIBLE * gains.std() * np.sqrt(len(gains)))
