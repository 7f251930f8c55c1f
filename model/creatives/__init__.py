"""Predicts the rates of a creative from its text and attributes."""
