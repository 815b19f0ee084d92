"""The parsers, which turn text into Polars frames with fixed columns."""
