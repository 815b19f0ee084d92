"""Rewrite the records of `--logging-format=json` in klog's text form.

A Kubernetes component writes the same messages and keys in both formats, so one pattern serves
for both:

    {"ts":1709632800000.1,"caller":"app/server.go:530","msg":"Synced","v":0,"pod":{"name":"a"}}
    I0305 10:00:00.000100       0 server.go:530] "Synced" pod="a"
"""

import polars as pl

from analyzer.parsers.logs.levels import KLOG_JSON, klog_json_letter
from analyzer.parsers.logs.lines import epoch_time

_STRING = r'"(?:[^"\\]|\\.)*"'
_PLAIN = rf'(?:{_STRING}|[^"{{}}\[\]])'
_DEEPEST_VALUE = 4


def _nested(depth: int) -> str:
    inner = f"{_PLAIN}|{_nested(depth - 1)}" if depth > 1 else _PLAIN
    return rf"[{{\[](?:{inner})*[}}\]]"


_PAIR = rf',"([^"]*)": ?({_STRING}|{_nested(_DEEPEST_VALUE)}|[^,"{{\[]+)'
_HEADER_FIELDS = (r'"ts": ?[0-9.]+', r'"caller": ?"[^"]*"', r'"v": ?[0-9]+', rf'"msg": ?{_STRING}')
_ERROR = rf'"err": ?({_STRING})'


def as_klog_text(lines: pl.Series) -> pl.Series:
    """Return the lines with each JSON record of klog as text. A line keeps its prefix."""
    may_be = lines.str.contains('"ts":1', literal=True)
    if not may_be.any():
        return lines
    rows = (
        lines.alias("line")
        .to_frame()
        .with_row_index()
        .filter(may_be)
        .with_columns(json=pl.col("line").str.extract(r"^[^{]*(\{.*\})\s*$"))
        .filter(pl.col("json").str.contains(KLOG_JSON) & ~pl.col("json").str.contains('^."level"'))
    )
    prefix = pl.col("line").str.extract(r"^[^{]*", 0)
    texts = rows.select(pl.coalesce(prefix + _text(pl.col("json")), "line")).to_series()
    return lines.clone().scatter(rows["index"], texts)


def _text(json: pl.Expr) -> pl.Expr:
    pairs = "," + json.str.slice(1).str.head(-1)
    for field in (*_HEADER_FIELDS, _ERROR):
        pairs = pairs.str.replace(f",{field}", "")
    pairs = (
        pairs.str.replace_all(_PAIR, " ${1}=${2}")
        # A reference to an object, from `klog.KObj`.
        .str.replace_all(r'=\{"name":"([^"]*)","namespace":"([^"]*)"\}', '="${2}/${1}"')
        .str.replace_all(r'=\{"name":("[^"]*")\}', "=${1}")
    )
    # Text has the error first.
    pairs = pl.concat_str(" err=" + json.str.extract(_ERROR), pairs, ignore_nulls=True)
    quoted = json.str.extract(rf'"msg": ?({_STRING})')
    # `Infof` has no keys and is not quoted; `InfoS` is.
    formatted = quoted.str.json_path_match("$").str.strip_chars_end("\n")
    time = epoch_time(json.str.extract(r'"ts": ?([0-9.]+)'))
    return pl.format(
        "{}{}       0 {}] {}",
        klog_json_letter(json),
        time.dt.to_string("%m%d %H:%M:%S%.6f"),
        json.str.extract(r'"caller": ?"(?:[^"]*/)?([^"/]+)"').fill_null("unknown.go:0"),
        pl.when(pairs == "").then(formatted).otherwise(quoted + pairs),
    )
