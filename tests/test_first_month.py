"""One team's first month, on simulated ads: every score on the way is what an analyst would expect."""

import time
from datetime import UTC, datetime
from itertools import count

import pytest

from model.simulation.ads import simulate_ads
from model.simulation.traffic import creative_message
from tests.support.accounts import write_report
from tests.support.streams import DAY, HOUR, click, conversion, creative, impression
from tests.support.waiting import wait_for

# True click rates. `tiring` falls to a quarter of its rate in the last week.
RATES = {"steady": 0.05, "tiring": 0.08, "edited": 0.10, "retired": 0.02}
DAILY = 2400


def test_a_first_month(pipeline, tmp_path):
    began, numbers = (time.time() // HOUR - 30 * 24) * HOUR, count()
    sent = {name: [0, 0, 0] for name in RATES}

    def stream(first_day, last_day, rates, clicks_arrive=True):
        """Evenly spaced, so that each rate is exact."""
        shown, responses = [], []
        for name, rate in rates.items():
            for i in range(round((last_day - first_day) * DAILY)):
                number, at = next(numbers), began + (first_day + i / DAILY) * DAY
                shown.append(impression(number, name, at))
                sent[name][0] += 1
                if (clicks := int((i + 1) * rate)) > int(i * rate) and clicks_arrive:
                    responses += [click(number, at + 2), conversion(number, at + 60)][: 1 + (clicks % 5 == 0)]
                    sent[name][1:] = sent[name][1] + 1, sent[name][2] + (clicks % 5 == 0)
        pipeline.produce(shown + responses)

    def scores(*gone):
        pipeline.settle({name: None if name in gone else tuple(three) for name, three in sent.items()})
        wait_for(pipeline.is_rested)
        return dict(pipeline.scores())

    def near(score, rate):
        return (
            score["ctr"]["mean"] == pytest.approx(rate, rel=0.15) and score["ctr"]["low"] < rate < score["ctr"]["high"]
        )

    # The report covers the first ten days, beside older campaigns that the model learns from.
    worker, past = pipeline.worker(), simulate_ads(300)
    report = write_report(tmp_path / "report.csv", past)
    with report.open("a") as file:
        for name, rate in RATES.items():
            file.write(
                f"{name},spring,{name}な広告,,,all,buy,{10 * DAILY},{10 * DAILY * rate:.0f},{2 * DAILY * rate:.0f}\n"
            )
    until = datetime.fromtimestamp(began + 10 * DAY, UTC).isoformat()
    pipeline.run("creatives", "import", report, "--until", until)
    trainer = pipeline.trainer(train_interval="1h")
    pipeline.score("steady", lambda score: score["predicted"])
    imported = scores()
    assert all(near(imported[name], rate) for name, rate in RATES.items())
    assert imported["edited"]["score"] > imported["steady"]["score"] > imported["retired"]["score"]

    # The stream begins five days before the report ends. Those days show in `counts`, and are not evidence twice.
    pipeline.produce([creative(name, f"{name}な広告", campaign_id="spring", conversion_goal="buy") for name in RATES])
    pipeline.produce([("creatives", creative_message(past[0].creative))])
    stream(5, 10, RATES)
    pipeline.run("creatives", "import", report, "--until", until)
    overlapped = scores()
    for name, rate in RATES.items():
        assert overlapped[name]["lifetime"]["impressions"] == 10 * DAILY and near(overlapped[name], rate)
        assert overlapped[name]["ctr"]["alpha"] < 1.2 * imported[name]["ctr"]["alpha"]

    stream(10, 20, RATES)
    assert all(
        s["lifetime"]["impressions"] == 20 * DAILY and not s["worn_out"] for n, s in scores().items() if n in RATES
    )

    # Day 20: one is retired, and for a day no click arrives.
    pipeline.produce([("creatives", None, "retired")])
    running = {name: rate for name, rate in RATES.items() if name != "retired"}
    stream(20, 21, running, clicks_arrive=False)
    dark = scores("retired")
    assert all(near(dark[name], rate) and not dark[name]["worn_out"] for name, rate in running.items())
    wait_for(lambda: worker.metric("kikime_feed_failing", feed="clicks"))
    wait_for(lambda: "feed of clicks" in trainer.status()["deployment"]["models"]["creatives"]["waiting"])

    stream(21, 23, running)
    assert all(near(s, running[n]) and not s["worn_out"] for n, s in scores("retired").items() if n in running)
    wait_for(lambda: not worker.metric("kikime_feed_failing", feed="clicks"))

    stream(23, 30, running | {"tiring": 0.02})
    late = scores("retired")
    assert [name for name in running if late[name]["worn_out"]] == ["tiring"]
    assert late["tiring"]["recent"]["ctr"] < 0.03 < late["tiring"]["lifetime"]["ctr"]
    assert late["tiring"]["score"] < late["steady"]["score"] and near(late["steady"], 0.05)

    # Today one gets a new text: its counts stay, and its estimate is as unsure as a newcomer's.
    pipeline.produce([creative("edited", "まったく別の言葉", campaign_id="spring", conversion_goal="buy")])
    fresh = pipeline.score("edited", lambda score: score["title"] == "まったく別の言葉")
    assert fresh["counts"] == late["edited"]["counts"] and fresh["predicted"] != late["edited"]["predicted"]
    assert fresh["ctr"]["high"] - fresh["ctr"]["low"] > 2 * (
        late["edited"]["ctr"]["high"] - late["edited"]["ctr"]["low"]
    )
