"""Cross-validates the default model, the networks of Kitada et al. and simple baselines on one table."""
