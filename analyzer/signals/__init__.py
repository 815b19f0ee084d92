"""Signals: what several rules need, derived from the tables once for each case."""
