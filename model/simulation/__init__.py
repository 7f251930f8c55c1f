"""Simulated Japanese ads and their traffic, with known true rates."""
