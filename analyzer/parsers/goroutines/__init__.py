"""Parsers for goroutine dumps and profiles, in any form and anywhere in a file."""

from analyzer.parsers.goroutines.detection import is_inside_huge_dump
from analyzer.parsers.goroutines.pprof import is_profile
from analyzer.parsers.goroutines.reader import DumpReader

__all__ = ["DumpReader", "is_inside_huge_dump", "is_profile"]
