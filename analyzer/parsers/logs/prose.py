"""Tell an error that a program printed from a sentence, a command or code that mentions it."""

import re

import polars as pl

# Words of a person who writes about an error. Programs rarely use them before or after one.
_PERSONAL = (
    r"(?:^|[\s(])(?:I [a-z]+|I'\w+|(?i:we|we'\w+|our|my|anywhere|nowhere|anymore|fyi|todo"
    r"|grep(?:ped)?|customer|colleague|runbook|ruled? out|e\.g\."
    r"|no (?:sign|trace|mention|occurrence|evidence)s?"
    r"|(?:not|never|n't) (?:see|seen|saw|appear|occur|observed?)))(?:[\s,.:]|$)|[a-z\"`]\?$"
)
_INTRODUCES = (
    r"(?i)(?:^|\s)(?:see|sees|saw|seen|if|whether|unless|checked|searched|look(?:ed|ing)? for"
    r"|such as|like|about|says?|shows?|means|mentions?|fires|alerts? on|due to|because of|no)\s"
)
_STARTS_LIKE_TEXT = r"^[\s*#>-]*[A-Z]|^\s*[*#-]"
_STARTS_AN_ERROR = r"^[\s*-]*(?:Error|Unable|Failed|Cannot|Could not|Warning|Drain|Pods?)\b"
_STARTS_WITH_A_LEVEL = r"^\s*(?:ERROR|FATAL) [A-Z][a-z]+ "  # As logrus writes to a terminal.
_STARTS_A_SENTENCE = r"^[\s*#>-]*(?:This|That|There|These|It|An?|Any|After|Before|When|Once|Also) "
_IS_A_COMMAND = r"^\s*(?:\S{0,80}[$#] |\+ )?\S.*\b(?:[ez]?grep|rg|awk|sed|echo|Select-String) "
_IS_GO_SOURCE = r'\b[a-z]\w*\.(?:New|Wrapf?|[A-Z][a-z]+[fS]|Error|Info|Warning)\((?:\w+, )*["`]'
_OPEN_QUOTE = r"""(?:^|[\w,] |\()(?:"[^"]*|`[^`]*|'[^']*|[“„«‘][^”»’]*)$"""  # noqa: RUF001
_SENTENCE_GOES_ON = (
    r"""^[^:=]*(?: (?:errors?|messages?|lines?|was|were|is|means|appears) .*| errors)\.$"""
)
_LIST_ITEM = r"^[ >]*(?:[-*•]|\d{1,2}[.)]) +"
# A copied error names an address, a time, an amount or an object. A list of symptoms does not.
_PARTICULARS = (
    r"""://|\d[.:]\d+[.:]\d|\b\d[\d.]*(?:ms|[hms])(?:\b|\d)|\w=\S|[a-z/]\\?"[\w.-]+\\?"|"""
    r""" \\?"[\w./-]+\\?"|\b(?:message|msg): """
)
# Go's multierror indents a `*` before each error.
_PRINTED_ITEM = r"^ {4,}\* "
# A guide tells its reader which errors to expect. A person who has met one says `I` or `we`.
_EXPECTS_AN_ERROR = re.compile(
    rb"(?i)\b(?:(?:if|when|should) you|you (?:may|might|could|will|would)(?: also)?)"
    rb" (?:see|get|hit|receive|encounter|run into)\b[^.\n]{0,60}(?:error|message|following|:\s)"
    rb"|\bif (?:it|this|that|the(?: [a-z]+){1,2}) (?:fails with|prints|shows|reports|says)\b"
    rb"|(?:^|\n)#+ (?:how to |troubleshooting|common (?:errors|problems))"
)
_REPORTS = re.compile(rb"\bI[ ']|\b(?i:we|my|our|customer)\b")


def is_guide(text: bytes) -> bool:
    """Return True for instructions, whose quoted errors are examples and did not happen."""
    return bool(_EXPECTS_AN_ERROR.search(text)) and not _REPORTS.search(text)


def is_prose(text: pl.Expr, any_literal: str) -> pl.Expr:
    """Return whether a line with no header only mentions the message that `any_literal` finds."""
    before = text.str.extract(f"^(.*?)(?:{any_literal})")
    # What follows a phrase that ends in a colon is the error's own cause, and no sentence.
    has_cause = text.str.extract(any_literal, 0).str.ends_with(": ")
    after = text.str.extract(f"(?:{any_literal})(.*)$")
    is_mentioned = text.str.contains(_PERSONAL) | before.str.contains(
        f"{_IS_A_COMMAND}|{_IS_GO_SOURCE}"
    )
    is_listed = before.str.contains(_LIST_ITEM) & ~text.str.contains(
        f"{_PARTICULARS}|{_PRINTED_ITEM}"
    )
    goes_on = ~has_cause & after.str.contains(_SENTENCE_GOES_ON)
    is_written = (
        is_mentioned | is_listed | _is_quoted(before) | _is_in_a_sentence(before, after, goes_on)
    )
    return (is_written & ~text.str.contains(_STARTS_WITH_A_LEVEL)).fill_null(False)


def _is_quoted(before: pl.Expr) -> pl.Expr:
    """Return whether a quote is open. A program opens one only after a colon or `key=`."""
    unclosed = before.str.replace_all(r'"[^"]*"|`[^`]*`', "")
    is_a_value = unclosed.str.contains(r"""^[^"`']*[:=].*["`']""")
    return unclosed.str.contains(_OPEN_QUOTE) & ~is_a_value & (before.str.len_chars() > 1)


def _is_in_a_sentence(before: pl.Expr, after: pl.Expr, goes_on: pl.Expr) -> pl.Expr:
    # A program puts `: ` between a context and its cause, so only the first clause is looked at.
    clause = before.str.extract(r"^(?:[^:=]|:\S)*", 0)
    is_written = clause.str.contains(_STARTS_LIKE_TEXT) & ~clause.str.contains(_STARTS_AN_ERROR)
    is_whole = clause.str.contains(r"(?: [a-z]+){3}") & after.str.contains(r"[^.]\.$")
    is_subject = before.str.contains(_STARTS_A_SENTENCE) | goes_on
    is_introduced = is_written & (clause.str.contains(_INTRODUCES) | is_whole)
    return is_introduced | (is_subject & (clause == before))
