"""Patterns for the names that Kubernetes generates."""

RANDOM_CHARACTER = "[bcdfghjklmnpqrstvwxz2456789]"
"""One character of a generated suffix. Kubernetes leaves out vowels, so that it spells no word."""
