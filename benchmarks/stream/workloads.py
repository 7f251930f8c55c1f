"""Simulated ad traffic for the stream benchmarks, with what it adds up to."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np

SIZES = ((320, 50), (300, 250), (728, 90), (336, 280))
AGENT = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_2 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"
TOKYO = timezone(timedelta(hours=9))


@dataclass(frozen=True)
class Mix:
    name: str
    creatives: int
    skew: float
    users: int
    click_rate: float
    conversion_rate: float
    repeats: float
    compression: str
    # Integer ids, ISO times, device fields in place of a user id, and a nested part that kikime ignores.
    verbose: bool


TYPICAL = Mix("typical", 1000, 1.0, 5_000_000, 0.04, 0.1, 0.02, "lz4", verbose=False)
OTHER = Mix("other", 10_000, 0.6, 300_000, 0.2, 0.3, 0.1, "zstd", verbose=True)


class Workload:
    def __init__(self, mix: Mix, events: int, seed: int = 0, hours: float = 1) -> None:
        self.mix, self.seed, random = mix, seed, np.random.default_rng(seed)
        shown = round(events / (1 + mix.repeats) / (1 + mix.click_rate * (1 + mix.conversion_rate)))
        weights = 1 / np.arange(1, mix.creatives + 1) ** mix.skew
        self.creative = random.choice(mix.creatives, shown, p=weights / weights.sum())
        self.user = random.integers(mix.users, size=shown)
        self.millis = (1000 * (time.time() - np.linspace(hours * 3600, 0, shown))).astype(np.int64)
        clicked = random.random(shown) < mix.click_rate
        converted = clicked & (random.random(shown) < mix.conversion_rate)
        happened = np.stack([np.ones(shown, bool), clicked, converted])
        self.expected = np.stack([np.bincount(self.creative[row], minlength=mix.creatives) for row in happened], 1)

        kind, number = np.nonzero(happened)
        again = np.flatnonzero(random.random(len(kind)) < mix.repeats)
        first = np.arange(len(kind) + len(again)) < len(kind)
        kind, number = np.append(kind, kind[again]), np.append(number, number[again])
        order = np.argsort(number + (kind + ~first) * random.exponential(2000, len(kind)), kind="stable")
        # For each message in order: 0, 1 or 2 for impression, click or conversion; whose it is; if it is no repeat.
        self.kind, self.number, self.first = kind[order], number[order], first[order]

    def __len__(self) -> int:
        return len(self.kind)

    def messages(self) -> Iterator[tuple[str, bytes]]:
        roles, verbose = ("impressions", "clicks", "conversions"), self.mix.verbose
        columns = (self.kind, self.number, self.creative[self.number], self.user[self.number], self.millis[self.number])
        for kind, number, creative, user, millis in zip(*(column.tolist() for column in columns), strict=True):
            scrambled = ((self.seed << 40) + number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128
            millis += 4000 * kind
            if verbose:
                when = datetime.fromtimestamp(millis / 1000, TOKYO).isoformat(timespec="milliseconds")
                text = f'{{"impression_id":{scrambled % 2**63},"timestamp":"{when}"'
            else:
                text = f'{{"impression_id":"{scrambled:032x}","timestamp":{millis}'
            yield roles[kind], (text + ("" if kind else _slot(scrambled, creative, user, verbose)) + "}").encode()


def _slot(noise: int, creative: int, user: int, verbose: bool) -> str:
    width, height = SIZES[noise >> 100 & 3]
    site = (noise >> 64) % 400
    who = f'"device_ip":"10.{user >> 16}.{user >> 8 & 255}.{user & 255}","device_model":"model-{user % 90}"'
    text = (
        f',"creative_id":"ad{creative + 1}",{who},"width":{width},"height":{height},"user_agent":"{AGENT}",'
        f'"context":{{"site_id":"site-{site}","site_category":"category-{site % 20}","position":{noise >> 90 & 3},'
        f'"connection":"wifi","os":"ios","region":"JP-{user % 47 + 1}"}},"request_id":"{noise >> 8:030x}"'
    )
    if not verbose:
        return f'{text},"user_id":"user-{user:09}","bid":0.{noise % 997}'
    bids = ",".join(
        f'{{"bidder":"exchange-{n}","price":{noise >> n & 1023},"deal":null,"won":false}}' for n in range(6)
    )
    return f'{text},"device_id":"{user * 2654435761:016x}","auction":{{"floor":12.5,"bids":[{bids}]}}'
