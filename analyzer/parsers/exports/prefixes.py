"""Split each line into a prefix and the program's own text, and read what the prefix says."""

import re
from collections import Counter

import polars as pl

from analyzer.parsers.exports import syntax
from analyzer.parsers.exports.entries import WRAPPER_COLUMNS
from analyzer.parsers.exports.line_samples import LONGEST_PREFIX

_TEXT, _PREFIX = pl.col("text"), pl.col("prefix")
_MOST_SHAPES = 50
_UNNAMED = re.compile(r"\(\?P<\w+>")
_PROCESS, _SYSLOG, _RUNTIME = (
    _UNNAMED.sub("(?:", each) for each in (syntax.PROCESS, syntax.SYSLOG, syntax.RUNTIME)
)
_GO_TEST = r"^ +\w+\.go:[0-9]+: "  # What `t.Log` puts before a line

_XML_ENTITIES = {"&quot;": '"', "&apos;": "'", "&lt;": "<", "&gt;": ">", "&amp;": "&"}

_TOKEN = re.compile(rf"(?P<stamp>{syntax.STAMP})|(?P<word>[\w.-]+)|(?P<spaces> +)|.")
_NAME = r"[a-z0-9][a-z0-9.-]*"
_DASHED_NAME = r"[a-z0-9.]+[-_][\w.-]+"
_LABELS = {
    "pod": "pod(?:_?name)?",
    "namespace": "namespace(?:_?name)?",
    "container": "container(?:_?name)?",
    "host": "(?:host|node)(?:_?name)?",
}
_BY_PLACE = [
    re.compile(pattern)
    for pattern in (
        r"^(?P<file>[^\s:]*(?:\.log|\.txt|journal)[^\s:]*):$",  # grep
        r"^\w+\.go:$",  # `go test`, which names no writer
        rf"\[pod/(?P<pod>{_NAME})/(?P<container>{_NAME})\]",  # kubectl logs --prefix
        rf"^\[?(?:(?P<namespace>{_NAME})[ /])?(?P<pod>{_DASHED_NAME})"
        rf"[ /:\[](?P<container>{_NAME})\]?:?$",
        rf"^\[?(?P<pod>{_DASHED_NAME})\]?(?::| *\|)?$",
        rf"^(?P<container>{_NAME}) *\|$",
    )
]


def split_prefixes(rows: pl.DataFrame) -> pl.DataFrame:
    """Take the prefix off each `text`, and fill in the wrapper's columns from it.

    Adds `prefix`, which is null where a line has none, and `whole`, the line as it was.
    """
    rows = rows.with_columns(whole=_TEXT, prefix=_before_record(rows))
    # A journal's field holds exactly what the program wrote.
    rows = rows.with_columns(pl.when(pl.col("tag").is_null()).then(_PREFIX).otherwise(pl.lit("")))
    rows = rows.with_columns(prefix=pl.coalesce(_PREFIX, _like_the_others(rows)))
    rows = rows.with_columns(prefix=pl.coalesce(_PREFIX, _leading_stamp(rows)).replace("", None))
    if not rows["prefix"].count():
        return rows
    rows = rows.with_columns(text=_TEXT.str.slice(_PREFIX.str.len_chars().fill_null(0)))
    rows = rows.with_columns(text=_without_suffix().str.split("\n")).explode("text")
    return _with_names(_with_process(_join_partial_lines(rows)))


def _without_suffix() -> pl.Expr:
    """Return the text up to the end of the quote, bracket, cell or element that a prefix opens."""

    def after(opening: str) -> pl.Expr:
        return pl.when(_PREFIX.str.contains(opening)).then(_TEXT)

    quoted = after(r'(?:\w=|[\]:] )"[^"]*$').str.extract(r'^((?:[^"\\]|\\.)*)"')
    return pl.coalesce(
        ('"' + quoted + '"').str.json_path_match("$"),
        # Fluent Bit does not escape the quotes inside a value.
        after(r'=>"[^"]*$').str.replace(r'"(?:, "\w+"=>.*|\}\])$', ""),
        after(r"\w\([^()]*$").str.strip_suffix(")"),
        after(r"^\| ").str.replace(r" *\|$", ""),
        after(r"<\w[^<>]*>[^<>]*$").str.replace("</.*", "").str.replace_many(_XML_ENTITIES),
        _TEXT,
    )


def _before_record(rows: pl.DataFrame) -> pl.Series:
    """Return the text before a record's header, or up to the end of a journal's or runtime's."""
    start = _TEXT.str.head(LONGEST_PREFIX + 100)
    relay = pl.when(start.str.contains(syntax.RELAYED)).then(start).str.extract(syntax.RELAYED)
    skipped, rest = pl.col("skipped"), pl.col("rest")
    ends = [rest.str.find(syntax.RECORD)]
    for pattern, mark in ((_PROCESS, r"\]: | kernel: "), (_SYSLOG, ">1 "), (_RUNTIME, " std")):
        marked = pl.when(rest.str.contains(mark)).then(rest)  # Saves a slower search.
        ends.append(marked.str.find(pattern) + marked.str.extract(pattern, 0).str.len_chars())
    is_stamped = _PREFIX.str.contains(rf"^\s*\[?{syntax.STAMP}")
    is_cell = _PREFIX.str.contains(syntax.CELL_OR_FIELD) & ~(
        is_stamped & _PREFIX.str.contains(_PROCESS)
    )
    is_cell &= ~_PREFIX.str.contains(_GO_TEST) & (skipped == 0)
    return (
        rows.select(_TEXT, skipped=relay.str.len_chars().fill_null(0))
        .with_columns(rest=start.str.slice(skipped))
        .select(skipped, prefix=_TEXT.str.head(skipped + pl.min_horizontal(ends)))
        .select(pl.when(is_cell).then(pl.lit("")).otherwise(_PREFIX))
        .to_series()
    )


def _like_the_others(rows: pl.DataFrame) -> pl.Expr:
    """Return the prefix of a line with no header, if it has the shape of the others' prefixes."""
    if not rows["prefix"].null_count():
        return _PREFIX
    known = rows["prefix"].drop_nulls()
    sample = known.gather_every(len(known) // 500 + 1)
    shapes = Counter(_shape(prefix) for prefix in sample if prefix.strip())
    common = [shape for shape, count in shapes.most_common(_MOST_SHAPES) if shape and count > 1]
    if not common:
        return _PREFIX
    pattern = "|".join(sorted(common, key=len, reverse=True))
    # The blank that ends a prefix is often trimmed from an empty line.
    padded = pl.when(_PREFIX.is_null()).then(_TEXT.str.head(LONGEST_PREFIX) + " ")
    return padded.str.extract(f"^(?:{pattern})", 0)


def _shape(prefix: str) -> str | None:
    """Return a pattern for prefixes like this one, with other times, numbers and names."""
    tokens = list(_TOKEN.finditer(prefix))
    if len(tokens) > 60 or sum(token.lastgroup == "stamp" for token in tokens) > 2:
        return None
    parts = [_token_shape(token) for token in tokens]
    if set(parts) <= {_NAME, " "}:  # This would fit any sentence.
        return pl.escape_regex(prefix)
    # Blanks after the first at the end belong to the line, unless every record has them.
    return "".join(parts[:-1]) + (tokens[-1][0] if tokens[-1]["spaces"] else parts[-1])


def _token_shape(token: re.Match[str]) -> str:
    """Return a pattern for this token and others of its sort."""
    if token["stamp"]:
        return syntax.STAMP
    if token["spaces"]:
        is_padding = len(token[0]) > 1 or token.string[token.end() :].startswith("|")
        return " +" if is_padding else " "
    for pattern in ("[0-9]+", _DASHED_NAME, _NAME):
        if re.fullmatch(pattern, token[0]):
            return pattern
    return pl.escape_regex(token[0])


def _leading_stamp(rows: pl.DataFrame) -> pl.Expr:
    """Return the stamp that starts a line, unless it may be the first cell of a table's row."""
    if rows["text"].str.contains(f"^{syntax.TABLE_HEADER}").any():
        return _PREFIX
    is_bare = _PREFIX.is_null() & pl.col("stamp").is_null()
    return pl.when(is_bare).then(_TEXT).str.extract(f"^{syntax.LEADING_STAMP}", 0)


def _join_partial_lines(rows: pl.DataFrame) -> pl.DataFrame:
    """Join the parts into which a container runtime split a long line."""
    is_part = _PREFIX.str.contains("std(?:out|err) P ?$").fill_null(False)
    if not rows.select(is_part.any()).item():
        return rows
    pipe = _PREFIX.str.extract("std(out|err) [FP] ?$")
    rows = rows.with_columns(starts=~is_part.shift(fill_value=False).over(pipe), pipe=pipe)
    rows = rows.with_columns(part_of=pl.col("starts").cum_sum().over("pipe"))
    whole = _TEXT.str.join("").over("pipe", "part_of")
    return rows.with_columns(whole).filter("starts").drop("starts", "pipe", "part_of")


def _with_process(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in the stamp, and the host and process of a journal's or syslog's prefix."""
    journal, syslog = pl.col("journal").struct, pl.col("syslog").struct
    # A journal names some processes without a pid.
    without_pid = rf"{syntax.STAMP} (?P<host>[\w.-]+) (?P<tag>[a-z][\w./-]*): $"
    short = pl.col("short").struct
    rows = rows.with_columns(
        journal=_PREFIX.str.extract_groups(syntax.PROCESS),
        syslog=_PREFIX.str.extract_groups(syntax.SYSLOG),
        short=_PREFIX.str.extract_groups(without_pid),
    )
    return rows.with_columns(
        # Of several stamps, the last was added first.
        stamp=pl.coalesce(_PREFIX.str.extract_all(syntax.STAMP).list.last(), "stamp"),
        host=pl.coalesce(journal["host"], syslog["host"], short["host"], "host"),
        tag=pl.coalesce(journal["tag"], journal["kernel"], syslog["tag"], short["tag"], "tag"),
        pid=pl.coalesce(journal["pid"], syslog["pid"], "pid"),
    ).drop("journal", "syslog", "short")


def _with_names(rows: pl.DataFrame) -> pl.DataFrame:
    """Fill in the pod, container and so on from what is left of the prefix without its stamps."""
    known = rf"{_PROCESS}|{_SYSLOG}|{_RUNTIME}|{syntax.LEADING_STAMP}|{syntax.STAMP}"
    rest = _PREFIX.str.replace_all(known, " ").str.replace(r"[:-][0-9]+[:-] *$", ":")
    rows = rows.with_columns(rest=rest.str.strip_chars())
    distinct = rows["rest"].drop_nulls().unique()
    names = pl.DataFrame(
        [{"rest": text, **_names_in(text)} for text in distinct],
        dict.fromkeys(("rest", *WRAPPER_COLUMNS), pl.String),
    )
    named = rows.join(names, on="rest", how="left", maintain_order="left")
    filled = (pl.coalesce(name, f"{name}_right") for name in WRAPPER_COLUMNS)
    return named.with_columns(filled).select(rows.columns).drop("rest")


def _names_in(text: str) -> dict[str, str | None]:
    """Return the names that a prefix labels, as in `pod=web`, or else that its layout shows."""
    labelled: dict[str, str | None] = {
        name: found[1]
        for name, label in _LABELS.items()
        if (found := re.search(rf'(?<![a-z]){label}="?([\w.-]+)', text))
    }
    by_place = (found.groupdict() for pattern in _BY_PLACE if (found := pattern.search(text)))
    return labelled or next(by_place, {})
