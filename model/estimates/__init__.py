"""Combines predictions with observed counts into scores."""
