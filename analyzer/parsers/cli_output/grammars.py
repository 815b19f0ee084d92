"""The grammars of ages, dates, conditions and labels in command output.

Importing pyparsing takes longer than reading most pastes, so import this only where it is used.
"""

import pyparsing as pp

from analyzer.kinds.values import parse_age
from analyzer.parsers.cli_output.patterns import DESCRIBED_DATE
from analyzer.zones import MONTHS

_NUMBER = pp.Word(pp.nums, max=9).set_parse_action(lambda tokens: int(tokens[0]))
_AGE = pp.Regex(r"(?:\d{1,6}[ydhms]){1,3}").set_parse_action(lambda tokens: parse_age(tokens[0]))
_NO_AGE = pp.Suppress(pp.one_of("<unknown> <invalid>"))
REPEATS = (_AGE("last") | _NO_AGE) + pp.Opt(
    "(x" + _NUMBER("count") + "over" + (_AGE("first") | _NO_AGE) + ")"
)

_WEEKDAY = pp.Suppress(pp.Regex(r"[A-Z][a-z]{2},?"))
_MONTH = pp.one_of(MONTHS).set_parse_action(lambda tokens: MONTHS.index(tokens[0]) + 1)("month")
_DAY, _YEAR = _NUMBER("day"), _NUMBER("year")
_CLOCK = pp.Regex(r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,]\d+)?") + pp.Opt(
    pp.one_of("AM PM")("half")
)
_ZONE = pp.Regex(r"[+-]\d\d(?::?\d\d)?|[A-Z]{1,5}")("zone")
DATE = (
    _WEEKDAY + _DAY + _MONTH + _YEAR + _CLOCK + _ZONE  # describe, `date -R`, en_US `date`
    | _WEEKDAY + _MONTH + _DAY + _CLOCK + _ZONE + _YEAR  # `date`
    | _WEEKDAY + _DAY + _MONTH + _CLOCK + _ZONE + _YEAR  # en_GB `date`
    | _YEAR + "-" + _NUMBER("month") + "-" + _DAY + pp.Opt("T") + _CLOCK + _ZONE  # ISO and Go
)

_DESCRIBED = pp.Regex(DESCRIBED_DATE)
_STATUS = pp.one_of("True False Unknown", as_keyword=True)("status")
CONDITION = (
    pp.Opt(_STATUS | pp.Word(pp.alphanums + "./-")("type") + _STATUS)
    + (_DESCRIBED("heartbeat") + _DESCRIBED("time") | _DESCRIBED("time"))
    + pp.Regex(r"[A-Z]\w+(?=\s|$)")("reason")
    + pp.rest_of_line("message")
)

_STRING = pp.QuotedString('"', esc_char="\\")
_NAME = pp.Word(pp.alphanums + "_.")


def _braced(separator: str) -> pp.ParserElement:
    """Return a grammar for `version.Info{Major:"1", Minor:"23"}`, or a metric's labels."""
    pair = pp.Group(_NAME + pp.Suppress(separator) + _STRING)
    return pp.Suppress(_NAME + "{") + pp.DelimitedList(pair)


PAIRS = {separator: _braced(separator) for separator in ":="}


def parse(grammar: pp.ParserElement, text: str, *, whole: bool = False) -> pp.ParseResults | None:
    """Return what the grammar finds at the start of the text, or in the whole of it."""
    try:
        return grammar.parse_string(text, parse_all=whole)
    except pp.ParseException:
        return None
