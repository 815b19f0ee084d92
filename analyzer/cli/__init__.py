"""The `whystuck` commands, one to a module, with their shared `options`, `cases` and `output`.

A command imports the analysis only when it runs, so that `--help` does not wait for Polars.
"""

from analyzer.cli.program import main

__all__ = ["main"]
