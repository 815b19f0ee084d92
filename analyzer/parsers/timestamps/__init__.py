"""Completes the times that lacked a year or a zone, from the best evidence in the whole case."""

from analyzer.parsers.timestamps.resolver import TimeResolver

__all__ = ["TimeResolver"]
