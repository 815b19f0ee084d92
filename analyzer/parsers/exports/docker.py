"""Rewrite the container logs that Docker keeps on a node in the form that other runtimes use.

The general code for JSON exports reads them too, but a node has gigabytes of them, and this is
several times faster. Each line stays one line, so line numbers need no map.
"""

import re

import polars as pl

from analyzer.parsers.exports.syntax import CONTROL_CODES
from analyzer.sources.source import Block, Source

_FIRST_LINE = re.compile(rb'\{"log":".*","stream":"std(?:out|err)","time":"[^"]+"\}\n')


def is_docker_log(source: Source) -> bool:
    """Return True if a bundle's layout calls the file a pod's log, and Docker wrote it."""
    return source.origin.pod is not None and _FIRST_LINE.match(source.head) is not None


def as_runtime_log(block: Block) -> Block:
    """Return the block as `TIME stdout F TEXT` lines. Any other line stays as it is."""
    raw, log = pl.col("raw"), pl.col("log")
    # Docker divides long lines, and only the last part ends in a newline.
    flag = pl.when(log.str.ends_with("\n")).then(pl.lit("F")).otherwise(pl.lit("P"))
    text = log.str.replace_all(rf"{CONTROL_CODES}|\n$", "").str.replace_all("\n", " ", literal=True)
    lines = (
        pl.Series("raw", [block.data[:-1].decode()])
        .str.split("\n")
        .explode()
        .to_frame()
        .with_columns(raw.str.json_path_match(f"$.{x}").alias(x) for x in ("time", "stream", "log"))
        .select(pl.coalesce(pl.format("{} {} {} {}", "time", "stream", flag, text), raw))
    )
    return Block(block.first_line, (lines.to_series().str.join("\n").item() + "\n").encode())
