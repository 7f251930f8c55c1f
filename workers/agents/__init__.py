"""The Faust agents, and what carries their batches into Redis."""
