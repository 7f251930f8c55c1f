"""The process that fine-tunes both models, and publishes those that pass their gates."""
