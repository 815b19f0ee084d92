"""Take records out of the YAML lists and quoted strings that a tool printed amid other text."""

import polars as pl

from analyzer.parsers.exports import syntax

_TEXT = pl.col("text")
_OPENS_SCALAR = rf"""^(?: +- ['"]?|- ['"]| *[\w.]+: ['"]){syntax.LOG_LINE}"""
# How JSON spells what Go, Python and YAML put in a string. The first that matches is taken.
_AS_JSON = {
    **{escape: escape for escape in (r"\\", r"\"", r"\n", r"\r", r"\t", r"\u")},
    **{r"\x": r"\u00", r"\e": r"\u001b", r"\'": "'", r"\ ": " "},
    **{"\\": r"\\", '"': r"\"", "\n": r"\n", "\t": r"\t"},
}
_LINE_FOLDS = {"\n\n": "\n", "\n": " "}
_STRING_OF_LINES = "|".join(
    rf"{quote}(?:[^{quote}\\]|\\.)*{syntax.ESCAPED_LINE}(?:[^{quote}\\]|\\.)*" for quote in "\"'"
)

OPENS_YAML_SCALAR = _TEXT.str.contains(_OPENS_SCALAR) & ~_TEXT.str.contains(r"^ *message: ")
"""Whether a line starts a list item, or a quoted value, with a record. An object's stays whole."""


def out_of_yaml(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace each YAML scalar that holds records, and the rest of its list, with its value."""
    opens, indent = pl.col("opens"), _TEXT.str.extract("^ *", 0).str.len_chars()
    margin = pl.when(opens).then(indent).forward_fill()
    # A list goes on while its lines are items at the same margin, or the folded rest of one.
    is_item = (indent == margin) & _TEXT.str.contains("^ *- ")
    is_folded = ~opens & ((indent > margin) | (_TEXT == ""))
    is_inside = pl.when(opens).then(True).when(~(is_item | is_folded)).then(False).forward_fill()
    rows = rows.with_columns(opens=OPENS_YAML_SCALAR).with_columns(
        is_inside=is_inside.fill_null(False), is_folded=is_folded
    )
    scalar = (~(pl.col("is_inside") & pl.col("is_folded"))).cum_sum().alias("scalar")
    scalars = rows.group_by(scalar, maintain_order=True).agg(
        pl.exclude("text").first(), _TEXT, folded=_TEXT.str.strip_chars().str.join("\n")
    )
    value = _yaml_value(pl.col("folded").str.replace(r"^(?:- |[\w.]+: )", "").str.strip_chars())
    # Ansible prints a command's output twice: as a block of text, and as a list of its lines.
    others = pl.col("folded").filter(~pl.col("is_inside")).implode()
    return (
        scalars.with_columns(
            text=pl.coalesce(pl.when("is_inside").then(value), _TEXT.list.join("\n"))
        )
        .filter(~(pl.col("is_inside") & _TEXT.is_in(others)))
        .drop("scalar", "opens", "is_inside", "is_folded", "folded")
    )


def _yaml_value(scalar: pl.Expr) -> pl.Expr:
    """Return the value of a scalar whose lines have lost their indentation."""

    def inside(quote: str, replacements: dict[str, str]) -> pl.Expr:
        content = scalar.str.strip_prefix(quote).str.strip_suffix(quote)
        return content.str.replace_many(replacements | _LINE_FOLDS, leftmost=True)

    return (
        pl.when(scalar.str.starts_with('"'))
        .then(_unescaped(inside('"', {"\\\n": ""})))
        .when(scalar.str.starts_with("'"))
        .then(inside("'", {"''": "'"}))
        .otherwise(inside("", {}))
    )


def out_of_strings(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace a line with the log that it holds in one string, as Go's `%q` or Python print it.

    The string may have lost its quotes. A record, a table's row or an object's field may quote a
    log too, and stays whole.
    """
    if not rows["text"].str.contains(syntax.ESCAPED_LINE).any():
        return rows
    string = _TEXT.str.extract_all(_STRING_OF_LINES).list.first()
    before = _TEXT.str.replace(f"(?:{_STRING_OF_LINES}).*", "")
    is_quoted = before.str.contains(f"{syntax.RECORD}|{syntax.PROCESS}|{syntax.CELL_OR_FIELD}")
    is_log = before.str.contains(f"^{syntax.RELAY}$") | ~is_quoted
    log = _unescaped(pl.when(is_log).then(string).str.slice(1))
    # A record that quotes a log has two headers before the first line end.
    first = _TEXT.str.replace(f"{syntax.ESCAPED_LINE}.*", "")
    is_bare = (first.str.count_matches(syntax.RECORD) < 2) & ~first.str.contains(
        syntax.CELL_OR_FIELD
    )
    bare = _unescaped(pl.when(is_bare & _TEXT.str.contains(syntax.UNQUOTED_LINES)).then(_TEXT))
    return rows.with_columns(text=pl.coalesce(pl.coalesce(bare, log).str.strip_suffix("\n"), _TEXT))


def _unescaped(content: pl.Expr) -> pl.Expr:
    """Return the text between a string's quotes without its escapes, or null if one is broken."""
    as_json = '"' + content.str.replace_many(_AS_JSON, leftmost=True) + '"'
    return as_json.str.json_path_match("$")
