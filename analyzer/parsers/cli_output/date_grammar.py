"""The grammar of a date as `date`, systemd and Go print it.

Importing pyparsing takes longer than reading most pastes, so import this only where it is used.
"""

import pyparsing as pp

from analyzer.zones import MONTHS

_NUMBER = pp.Word(pp.nums, max=9).set_parse_action(lambda tokens: int(tokens[0]))
_WEEKDAY = pp.Suppress(pp.Regex(r"[A-Z][a-z]{2},?"))
_MONTH = pp.one_of(MONTHS).set_parse_action(lambda tokens: MONTHS.index(tokens[0]) + 1)("month")
_DAY, _YEAR = _NUMBER("day"), _NUMBER("year")
_CLOCK = pp.Regex(r"(?P<hour>\d\d?):(?P<minute>\d\d):(?P<second>\d\d)(?:[.,]\d+)?") + pp.Opt(
    pp.one_of("AM PM")("half")
)
_ZONE = pp.Regex(r"[+-]\d\d(?::?\d\d)?|[A-Z]{1,5}")("zone")
DATE = (
    _WEEKDAY + _DAY + _MONTH + _YEAR + _CLOCK + _ZONE  # `date -R`, en_US `date`
    | _WEEKDAY + _MONTH + _DAY + _CLOCK + _ZONE + _YEAR  # `date`
    | _WEEKDAY + _DAY + _MONTH + _CLOCK + _ZONE + _YEAR  # en_GB `date`
    | _YEAR + "-" + _NUMBER("month") + "-" + _DAY + pp.Opt("T") + _CLOCK + _ZONE  # ISO and Go
)
