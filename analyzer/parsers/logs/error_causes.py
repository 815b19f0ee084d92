"""Reduce an error message to its cause, so that errors with one cause can be counted together."""

import polars as pl

_STRING = r'"((?:[^"\\]|\\.)*)"?'
_MESSAGE_FIELD = rf'(?:"(?:msg|message)": ?|(?:^| )msg=|^){_STRING}'
_ERROR_FIELD = rf'(?:"(?:err|error|exception|stderr)": ?|[ \t]"?(?:err|error)"?=){_STRING}'
_FROM_MESSAGE_FIELD = r'^(?:\{.*?"(?:msg|message)": ?|(?:time|ts|level)=.*? msg=)'
_ONLY_A_STRING = rf"^{_STRING}\}}?$"
_FIELDS = r'[ \t]+(?:\{"|"?[A-Za-z_.]+"?=").*'

_VARYING = "|".join(
    (
        r"""[a-z]+://[^ "]+|"[^" ]*"|'[^' ]*'""",  # URLs and quoted names
        r"[A-Za-z0-9_.-]*(?:[0-9/]|-[a-z]+-[a-z]+-)[A-Za-z0-9_./-]*",  # Numbers, paths, long names
        r"\((?:get|post|put|patch|delete) [^)]+\)",  # The request that client-go adds
    )
)
_DIAL = r"dial (?:tcp|udp)[46]? [^ ]*(:[0-9]+: (?:connect: )?[a-z/ ]+)"
_THREE_WORDS = r"(?:[A-Za-z]{2,}[^A-Za-z]+){2}[A-Za-z]{2}"
# These end errors of every kind, so they do not identify one.
_GENERIC = (
    r"(?i)^(?:no such file|context (?:deadline|cancel)|operation not permitted|code = "
    r"|timed out waiting for the condition|failed with result|main process exited)"
)
_OPENING = r"^(?:[^ ]+ ?){1,5}"


def error_message(message: pl.Expr) -> pl.Expr:
    """Return a structured record as `message: error`, and any other message as it is."""
    error = message.str.extract(_ERROR_FIELD)
    summary = pl.coalesce(message.str.extract(_MESSAGE_FIELD), message.str.replace(_FIELDS, ""))
    return (
        pl.coalesce(
            pl.when(error != "").then(summary + ": " + error),
            message.str.replace(_FROM_MESSAGE_FIELD, "").str.replace(_ONLY_A_STRING, "$1"),
        )
        .str.strip_prefix("Unhandled Error: ")  # client-go's wrapper for every error
        .str.replace_all(r'\\+"', '"')
        .str.replace_all(r"(?:\\+[nt]|[ \t\n])+[ \t\n]|\\+n ?|[\t\n]", " ")
        .str.strip_chars()
    )


def error_causes(messages: pl.Series) -> pl.Series:
    """Return for each `error_message` a number that is equal for errors with the same cause.

    The cause is the innermost part of the error chain that has three words, without the names and
    numbers in it. A failed connection is known by its port and the way in which it failed.
    """
    message, masked, innermost = pl.col("message"), pl.col("masked"), pl.col("innermost")
    parts = masked.str.split(": ").list.filter(pl.element().str.contains(_THREE_WORDS))
    opening = pl.when(innermost.str.contains(_GENERIC)).then(masked.str.extract(_OPENING, 0))
    cause = pl.coalesce(message.str.extract(_DIAL), opening + innermost, innermost, masked)
    rows = messages.alias("message").to_frame().lazy()
    causes = (
        rows.unique()
        .with_columns(masked=message.str.replace_all(_VARYING, "*"))
        .with_columns(innermost=parts.list.last())
        .select("message", cause=cause.str.replace_all("[^A-Za-z0-9]+", "").hash())
    )
    joined = rows.join(causes, on="message", how="left", maintain_order="left")
    return joined.collect(engine="in-memory")["cause"]
