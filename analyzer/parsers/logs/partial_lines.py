"""Join the parts into which a container runtime splits a long line."""

import polars as pl

_CRI = r"(?s)^(?P<stamp>[0-9T:.+Z-]+) (?P<pipe>stdout|stderr) (?P<flag>[FP]) ?(?P<part>.*)"


def join_partial_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Move the parts of a split line into its first part. The other rows stay, and are empty."""
    if not lines["raw"].str.head(46).str.contains("(?:out|err) P").any():
        return lines
    in_pipe = ("piece", "pipe")
    continues = (pl.col("flag") == "P").shift().over(in_pipe).fill_null(False)
    whole = pl.col("part").str.join("").over(*in_pipe, "record")
    text = pl.when("continues").then(pl.lit("")).otherwise(whole)
    return (
        lines.with_columns(cri=pl.col("raw").str.extract_groups(_CRI))
        .unnest("cri")
        .with_columns(continues=continues)
        .with_columns(record=(~pl.col("continues")).cum_sum().over(in_pipe))
        .with_columns(raw=pl.coalesce(pl.format("{} {} F {}", "stamp", "pipe", text), "raw"))
        .select(lines.columns)
    )
