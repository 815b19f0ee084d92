"""Find the signs of a stall. Each module reads one kind of input."""

from analyzer.rulekit import Limits, Tables

from ..sign import Sign
from .missed_heartbeats import audit_signs, outage_signs
from .sockets import socket_signs
from .stacks import stack_signs
from .tcp_errors import gave_up_signs
from .timeouts import timeout_signs

_SOURCES = (outage_signs, audit_signs, timeout_signs, gave_up_signs, socket_signs, stack_signs)


def find_signs(tables: Tables, limits: Limits) -> list[Sign]:
    return [sign for source in _SOURCES for sign in source(tables, limits)]
