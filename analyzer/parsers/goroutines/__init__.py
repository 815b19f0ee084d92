"""Parsers for goroutine dumps and profiles, in any form and anywhere in a file.

`reader` is the entry point. Text goes through these steps:

- `scanner` finds the parts of a file that are near a goroutine header.
- `wrappers` removes what a journal, a pod's log or a JSON string put around each line.
- `process_output` reads one process's lines, with `headers`, `stacks`, `crashes` and
  `text_profile`. `bulk` does the same in Polars for long runs of ordinary goroutines.
- `store` holds the goroutines, within `memory_limits`.
- `assemble` turns them into tables.

`pprof` decodes binary profiles, which go straight to the store.
"""

from analyzer.parsers.goroutines.huge_dumps import is_inside_huge_dump
from analyzer.parsers.goroutines.pprof import is_profile
from analyzer.parsers.goroutines.reader import DumpReader

__all__ = ["DumpReader", "is_inside_huge_dump", "is_profile"]
