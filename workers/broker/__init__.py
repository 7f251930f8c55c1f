"""Talking to Kafka, apart from the agents: topics, offsets, producing and reading."""
