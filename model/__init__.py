"""Features, networks, training and estimates. Knows nothing of Kafka, Redis or HTTP."""
