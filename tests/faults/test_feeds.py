import itertools
import time

from tests.support.streams import click, creative, impression
from tests.support.waiting import wait_for


def test_a_silent_click_feed_raises_its_metric_and_pauses_training_until_it_is_back(pipeline):
    pipeline.configure(feed_timeout="2s")
    worker, trainer, numbers = pipeline.worker(), pipeline.trainer(), itertools.count()

    def traffic(clicks):
        lot, now = list(itertools.islice(numbers, 200)), time.time()
        pipeline.produce([*(impression(n, "a", now) for n in lot), *(click(n, now) for n in lot[:clicks])])
        waiting = trainer.status()["deployment"]["models"]["creatives"]["waiting"]
        return worker.metric("kikime_feed_failing", feed="clicks"), "feed of clicks" in waiting

    pipeline.produce([creative("a")])
    assert [traffic(20) for _ in range(5)] == [(0, False)] * 5
    wait_for(lambda: traffic(0) == (1, True))
    # An account that has never had a conversion is not missing that feed.
    assert worker.metric("kikime_feed_failing", feed="conversions") == 0 and not worker.problems()
    wait_for(lambda: traffic(20) == (0, False))
