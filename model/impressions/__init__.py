"""Predicts whether one user clicks one impression."""
