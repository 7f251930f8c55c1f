"""The messages that kikime reads and writes, as typed definitions."""
