"""Chooses among a campaign's creatives, each as often as it is likely to be the best."""

import random
import sys
from collections import Counter

from consume_scores import latest_scores


def draw(rate: dict | None) -> float:
    # `cvr` is null while the goal has no conversions, and then clicks alone decide.
    return random.betavariate(rate["alpha"], rate["beta"]) if rate else 1.0


def choose(scores: list[dict]) -> str:
    return max(scores, key=lambda score: draw(score["ctr"]) * draw(score["cvr"]))["creative_id"]


if __name__ == "__main__":
    rivals = [score for score in latest_scores().values() if score["campaign_id"] == sys.argv[1]]
    for name, times in Counter(choose(rivals) for _ in range(10_000)).most_common():
        print(name, f"{times / 10_000:.1%}")
