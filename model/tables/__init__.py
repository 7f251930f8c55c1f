"""Reads ad reports as people save them."""
