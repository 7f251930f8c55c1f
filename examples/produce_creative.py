"""Publishes a creative, as an ad server would."""

import json
import os

from kafka import KafkaProducer

creative = {"creative_id": "spring-1", "campaign_id": "spring", "title": "今だけ送料無料！春の新作が半額"}
topic = os.environ.get("KIKIME_PREFIX", "kikime") + ".creatives"

producer = KafkaProducer(bootstrap_servers=os.environ["KIKIME_KAFKA"].split(","))
producer.send(topic, key=creative["creative_id"].encode(), value=json.dumps(creative).encode()).get(timeout=30)
