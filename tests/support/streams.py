"""Awkward streams of events, and what they add up to by the counting rules, worked out with plain sets."""

import threading
import time
from collections import defaultdict
from random import Random

HOUR, DAY = 3600, 86_400
START = 1_750_000_000


def creative(name, title="今だけ送料無料", **fields):
    return "creatives", {"creative_id": name, "title": title, **fields}


def impression(number, name, at=START, **fields):
    return "impressions", {"impression_id": number, "creative_id": name, "timestamp": at, **fields}


def click(number, at=START):
    return "clicks", {"impression_id": number, "timestamp": at}


def conversion(number, at=START):
    return "conversions", {"impression_id": number, "timestamp": at}


def awkward_stream(seed, impressions, creatives=30):
    """With repeats, late and unmatched events, and each event anywhere near its impression, before it too."""
    random, placed = Random(seed), []
    names = [f"{seed}-ad{n}" for n in range(creatives)]
    for name in names:
        placed.append((random.choice((0, random.uniform(0, impressions))), creative(name, campaign_id=name[:-1])))
    for n in range(impressions):
        number, at = f"{seed}-{n}", START + random.randrange(3 * DAY)
        size = random.choice(({}, {"width": 300, "height": 250}, {"width": 320, "height": 50}))
        events = [impression(number, random.choice(names), at, user_id=random.randrange(impressions // 5 + 1), **size)]
        events = events * random.choices((0, 1, 2), (2, 90, 8))[0]
        for make, window, chance in ((click, DAY, 0.25), (conversion, 7 * DAY, 0.15)):
            while random.random() < chance:
                events.append(make(number, at + random.choice((-3, 60, window, window + 1))))
        placed += [(n + random.gauss(0, impressions / 30), event) for event in events]
    return [message for _, message in sorted(placed, key=lambda pair: pair[0])]


def expected_counts(messages):
    """Impressions, clicks and conversions of each creative that the messages publish."""
    shown, earliest = {}, defaultdict(lambda: float("inf"))
    for role, body in messages:
        if role == "impressions":
            shown.setdefault(str(body["impression_id"]), body)
        elif role != "creatives":
            key = role, str(body["impression_id"])
            earliest[key] = min(earliest[key], body["timestamp"])
    counts = {str(body["creative_id"]): [0, 0, 0] for role, body in messages if role == "creatives"}
    for number, body in shown.items():
        clicked = earliest["clicks", number] - body["timestamp"] <= DAY
        converted = clicked and earliest["conversions", number] - body["timestamp"] <= 7 * DAY
        for position, happened in enumerate((True, clicked, converted)):
            counts.get(str(body["creative_id"]), [0, 0, 0])[position] += happened
    return {name: tuple(three) for name, three in counts.items()}


class Load(threading.Thread):
    """Keeps events flowing for the length of a `with` block. Afterwards `expected` is what they add up to."""

    def __init__(self, pipeline, seed=1, impressions=60_000, per_second=1500):
        super().__init__(daemon=True)
        self._pipeline, self._step = pipeline, per_second // 5
        self._messages, self._sent, self._ending, self._error = awkward_stream(seed, impressions), 0, False, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        outlasted = self.is_alive()
        self._ending = True
        self.join()
        assert outlasted, self._error or "the load ran out before the fault was over"
        rest = [message for message in self._messages[self._sent :] if message[0] == "creatives"]
        self._pipeline.produce(rest)
        self.expected = expected_counts(self._messages[: self._sent] + rest)

    def run(self):
        producer = self._pipeline.producer(enable_idempotence=True, topic_metadata_refresh_interval_ms=500)
        try:
            while not self._ending and (left := len(self._messages) - self._sent):
                # It slows down toward the end, so that it outlasts a fault on any machine.
                lot = self._messages[self._sent : self._sent + min(self._step, 1 + left // 100)]
                self._pipeline.produce(lot, producer)
                self._sent += len(lot)
                time.sleep(0.2)
        except Exception as error:
            self._error = error
