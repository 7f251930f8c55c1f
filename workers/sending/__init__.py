"""Turns the files given to `kikime send` into messages."""
