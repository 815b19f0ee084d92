"""Private. The command line: thin over the API, and quick to start, so no Polars until it runs."""

from analyzer.cli.program import main

__all__ = ["main"]
