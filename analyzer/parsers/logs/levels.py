"""Find a log line's level, in any of the ways in which programs state it."""

import polars as pl

KLOG_JSON = r'^\{(?:"[^"]*": ?"(?:[^"\\]|\\.)*",)*"ts": ?1[0-9.]+[,}]'
"""A record of `--logging-format=json`: its time is a number. Unlike zap's, it has no `level`."""

_LEVEL_FIELD = r'(?:"level": ?"|(?:^| )level="?)([a-zA-Z])[a-zA-Z]{3,6}(?:[" ]|$)'
_LEVEL_WORD = r"^\[?(DEBUG|INFO|NOTICE|WARN|ERROR|ALERT|FATAL)(?:ING)?[\]: \t]"
_LEVELS = {
    **dict.fromkeys("DT", "debug"),
    **dict.fromkeys("IN", "info"),
    "W": "warning",
    **dict.fromkeys("EA", "error"),
    **dict.fromkeys("FCP", "fatal"),
}
_KERNEL_LEVELS = {
    "F": r"^Kernel panic",
    "E": r"(?:^|[ :(])(?:BUG:|Oops|[Oo]ut of memory:|I/O [Ee]rror|general protection fault)"
    r"|segfault at|-fs error|[Cc]orruption (?:detected|of)|Remounting filesystem read-only"
    r"|Aborting journal|[Ff]ilesystem has been shut down|Shutting down filesystem"
    r"|blocked for more than [0-9]+ seconds|(?:soft|hard) (?i:lockup) |detected stalls? on"
    r"|table full, dropping|\[Hardware Error\]|critical (?:medium|target) error"
    r"|transmit queue [0-9]+ timed out|^[^ ]+\[[0-9]+\]: (?:Error|Caused by): ",
    "W": r"^WARNING:|-fs warning|invoked oom-killer|page allocation failure|Link is Down"
    r"|not responding|table overflow|Possible SYN flooding|I/O .*timeout",
    "I": "",
}


def level_of(letter: pl.Expr, fields: pl.Expr, message: pl.Expr, tag: pl.Expr) -> pl.Expr:
    """Return `debug`, `info`, `warning`, `error`, `fatal` or null.

    Args:
        letter: The level in the line's header, if it has one.
        fields: The line's text, if it is JSON or logfmt.
    """
    first_stated = pl.coalesce(
        letter,
        fields.str.extract(_LEVEL_FIELD).str.to_uppercase(),
        message.str.extract(_LEVEL_WORD).str.head(1),
        pl.when(fields.str.contains(KLOG_JSON)).then(klog_json_letter(fields)),
        _kernel_letter(pl.when(tag == "kernel").then(message)),
    )
    return first_stated.replace_strict(_LEVELS, default=None, return_dtype=pl.String)


def klog_json_letter(record: pl.Expr) -> pl.Expr:
    """Return `I` or `E` for a klog JSON record. Every record but an error has a verbosity."""
    is_info = record.str.contains(r'[{,]"v": ?[0-9]')
    return pl.when(is_info).then(pl.lit("I")).otherwise(pl.lit("E"))


def _kernel_letter(message: pl.Expr) -> pl.Expr:
    """Judge by the words, since neither `dmesg` nor a journal's text shows a line's priority."""
    return pl.coalesce(
        pl.when(message.str.contains(words)).then(pl.lit(letter))
        for letter, words in _KERNEL_LEVELS.items()
    )
