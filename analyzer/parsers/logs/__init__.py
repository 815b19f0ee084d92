"""Logs of every format: read once, in blocks, keeping only what can be merged."""
