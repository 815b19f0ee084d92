"""The `whystuck` commands, one to a module, with their shared `options` and `output`.

They only call the public API. Polars is imported when a command runs, so that `--help` is quick.
"""

from analyzer.cli.program import main

__all__ = ["main"]
