"""Asking `kikime serve` as its clients do, and simulated data to ask about."""

import csv
import json
from http.client import HTTPConnection
from random import Random
from typing import NamedTuple
from urllib.parse import urlencode

import jsonschema

from model.simulation.ads import simulate_ads
from model.simulation.traffic import creative_message, simulate_traffic
from tests.support.streams import DAY, START
from tests.support.waiting import wait_for


class Reply(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, process):
        self.process, self.url, self._document = process, process.url, None

    def ask(self, method, path, body=None, **headers):
        connection = HTTPConnection(self.url.removeprefix("http://"), timeout=60)
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
            connection.request(method, path, data, {name.replace("_", "-"): text for name, text in headers.items()})
            reply = connection.getresponse()
            return Reply(reply.status, dict(reply.headers), reply.read())
        finally:
            connection.close()

    def post(self, path, body):
        return self._conforming("post", path, self.ask("POST", path, body))

    def get(self, path, **query):
        pattern = "/v1/scores/{creative_id}" if path.startswith("/v1/scores/") else path
        return self._conforming("get", pattern, self.ask("GET", f"{path}?{urlencode(query)}"))

    def drafts(self, *creatives, **options):
        return self.post("/v1/creatives/predict", {"creatives": creatives, **options})

    def predict(self, *candidates, **slot):
        return self.post("/v1/impressions/predict", {"candidates": candidates, **slot})

    def ids(self, **query):
        return [score["creative_id"] for score in self.get("/v1/scores", **query)["scores"]]

    def wait_for_model(self, kind, version):
        wait_for(lambda: self.process.status()["loaded"][kind] == version, explain=self.process.status)

    def _conforming(self, method, path, reply):
        """Every reply that a test looks at is also held to /openapi.json."""
        assert reply.status == 200, reply.body
        self._document = self._document or self.ask("GET", "/openapi.json").json
        schema = self._document["paths"][path][method]["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema | {"components": self._document["components"]}).validate(reply.json)
        return reply.json


def account_messages(count, impressions):
    """Simulated ads and five days of their traffic."""
    ads = simulate_ads(count, seed=5)
    traffic = simulate_traffic(ads, impressions, START, START + 5 * DAY, median_delay=60)
    return [("creatives", creative_message(ad.creative)) for ad in ads] + list(traffic.events())


def log_rows(count, seed=0, users=60, start=0):
    """In Avazu's columns. The site `good` is clicked most, and users tire of an ad."""
    random, seen, rows = Random(seed), {}, []
    for number in range(start, start + count):
        user, creative, site = random.randrange(users), random.randrange(20_000, 20_006), random.choice(("good", "bad"))
        seen[user, creative] = before = seen.get((user, creative), -1) + 1
        width, height = random.choice(((320, 50), (300, 250)))
        rows.append(
            {
                "id": 10**19 + number,
                "click": int(random.random() < (0.6 if site == "good" else 0.1) / (1 + before / 2)),
                "hour": f"141021{number // 500 % 24:02}",
                "site_id": site,
                "banner_pos": number % 2,
                "device_id": "a99f214a" if user % 3 else f"device-{user}",
                "device_ip": f"203.0.113.{user}",
                "device_model": f"model-{user % 5}",
                "C14": creative,
                "C15": width,
                "C16": height,
            }
        )
    return rows


def write_log(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
