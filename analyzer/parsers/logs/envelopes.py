"""Undo what runtimes and journals do to a line: JSON envelopes and splitting into parts."""

import polars as pl

from analyzer.schema.table import TIME

DOCKER_JSON = r'^\{"log":"'
JOURNAL_JSON = r'^\{ ?".*"__REALTIME_TIMESTAMP" ?:|^\{ ?"__REALTIME_TIMESTAMP" ?:'
_CRI = r"(?s)^(?P<stamp>[0-9T:.+Z-]+) (?P<pipe>stdout|stderr) (?P<flag>[FP]) ?(?P<part>.*)"


def unwrap_json(raw: pl.Series) -> pl.Series:
    """Rewrite Docker's and journald's JSON lines as the prefixed text lines that they stand for."""
    if not raw.str.starts_with("{").any():
        return raw
    line = pl.col("raw")
    lines = raw.alias("raw").to_frame()
    lines = lines.with_columns(
        docker=pl.when(line.str.contains(DOCKER_JSON)).then(line),
        journal=pl.when(line.str.contains(JOURNAL_JSON)).then(line),
    )
    if lines["docker"].count() + lines["journal"].count() == 0:
        return raw
    return lines.select(pl.coalesce(_from_docker(), _from_journal(), line).alias("raw")).to_series()


def _from_docker() -> pl.Expr:
    def field(name: str) -> pl.Expr:
        return pl.col("docker").str.json_path_match(f"$.{name}")

    log = field("log")
    flag = pl.when(log.str.ends_with("\n")).then(pl.lit("F")).otherwise(pl.lit("P"))
    pipe = field("stream").fill_null("stdout")
    return pl.format("{} {} {} {}", field("time"), pipe, flag, log.str.strip_chars_end("\r\n"))


def _from_journal() -> pl.Expr:
    def field(name: str) -> pl.Expr:
        return pl.col("journal").str.json_path_match(f"$.{name}")

    microseconds = field("__REALTIME_TIMESTAMP").cast(pl.Int64, strict=False)
    time = pl.when(microseconds.is_between(0, 10**17)).then(microseconds).cast(TIME)
    tag = pl.coalesce(field("SYSLOG_IDENTIFIER"), field("_COMM"), pl.lit("unknown"))
    return pl.format(
        "{} {} {}[{}]: {}",
        time.dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ"),
        field("_HOSTNAME").fill_null("localhost"),
        tag.str.replace_all(r"[^A-Za-z0-9_./-]", ""),
        field("_PID").fill_null("0"),
        field("MESSAGE").fill_null(""),
    )


def join_partial_lines(lines: pl.DataFrame) -> pl.DataFrame:
    """Move the parts of a line that the runtime split into its first part; the rest stay, empty."""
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
