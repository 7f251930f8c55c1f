"""Reads the latest score of every creative."""

import json
import os

from kafka import KafkaConsumer, TopicPartition


def latest_scores() -> dict[str, dict]:
    topic = os.environ.get("KIKIME_PREFIX", "kikime") + ".scores"
    consumer = KafkaConsumer(bootstrap_servers=os.environ["KIKIME_KAFKA"].split(","), auto_offset_reset="earliest")
    partitions = [TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)]
    consumer.assign(partitions)
    ends, scores = consumer.end_offsets(partitions), {}
    # A service would go on polling here, to keep its copy current.
    while any(consumer.position(partition) < end for partition, end in ends.items()):
        for records in consumer.poll(1000).values():
            for record in records:
                scores[record.key.decode()] = record.value and json.loads(record.value)
    return {name: score for name, score in scores.items() if score}  # No value means retired.


if __name__ == "__main__":
    for score in sorted(latest_scores().values(), key=lambda score: -score["score"]):
        print(score["creative_id"], score["score"], score["title"])
