"""Read TCP sockets as `ss` and `netstat` list them."""

import re

from analyzer.kinds.values import integer
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.patterns import SOCKET_HEADER, SS_STATE
from analyzer.schema.probes import SOCKETS

_QUEUES_AND_ENDS = (
    r"(?P<receive>\d+)\s+(?P<send>\d+)\s+(?P<local>\S+):(?P<local_port>[\w*-]+)"
    r"\s+(?P<peer>\S+):(?P<peer_port>[\w*-]+)(?=\s|$)"
)
_IP_ADDRESS = r"(?:(?:\d+\.){3}\d+[:%]|\[?[0-9a-f]*:[0-9a-f:]*:[0-9a-f:.]+\]|::ffff:)"
_NETSTAT = re.compile(
    rf"\s*tcp[46]?\s+{_QUEUES_AND_ENDS}\s+(?P<state>[A-Z][A-Z_12]+)"
    r"(?:\s+(?:\w+\s+\d+\s+)?(?:\d+/(?P<process>\S+)|-))?"
    r"(?:.*?\s(?P<timer>on|keepalive|timewait|probe)\s+\([\d.]+/(?P<retries>\d+)/\d+\))?.*"
)
# A `state` filter makes ss leave that column out.
_SS = re.compile(
    rf"\s*(?:tcp\s+)?(?:(?P<state>{SS_STATE})\s+|(?=\d+\s+\d+\s+{_IP_ADDRESS})){_QUEUES_AND_ENDS}.*"
)
_HEADER = re.compile(rf"\s*{SOCKET_HEADER}")
_SS_TIMER = re.compile(r"timer:\((\w+),[^,]*,(\d+)\)")
_SS_PROCESS = re.compile(r'users:\(\("([^"]*)"')
_SS_FILTER = re.compile(r"\bstate\s+([a-z12-]+)")
_SS_STATES = {"ESTAB": "ESTABLISHED", "FIN-WAIT-1": "FIN_WAIT1", "FIN-WAIT-2": "FIN_WAIT2"}
# The names that /etc/services has for the ports that matter here, when `-n` was not given.
_PORTS = {
    **{"ssh": 22, "http": 80, "https": 443, "etcd-client": 2379, "etcd-server": 2380},
    **{"newoak": 4001, "sun-sr-https": 6443, "pcsync-https": 8443},
}


def read_socket(paste: Paste, index: int) -> int | None:
    """Read a socket's line, and the line of details that `ss -i` prints below it."""
    line, end = paste.lines[index], index + 1
    if _HEADER.match(line):
        paste.recognise()
        return end
    if found := _NETSTAT.fullmatch(line):
        state, process, timer, retries = found.group("state", "process", "timer", "retries")
    elif found := _SS.fullmatch(line):
        if "rto:" in paste.line(end) and not _SS.fullmatch(paste.line(end)):
            line, end = f"{line} {paste.line(end)}", end + 1
        filtered = _SS_FILTER.search(paste.command)
        state = found["state"] or (filtered[1].upper() if filtered else "ESTAB")
        state = _SS_STATES.get(state, state.replace("-", "_"))
        process = _group(_SS_PROCESS, line)
        timer, retries = running.groups() if (running := _SS_TIMER.search(line)) else (None, None)
    else:
        return None
    silent_ms = integer(_group(r"\blastack:(\d+)", line))
    row = {
        "state": state,
        "receive_queue": integer(found["receive"]),
        "send_queue": integer(found["send"]),
        "local_address": _address(found["local"]),
        "local_port": _port(found["local_port"]),
        "peer_address": _address(found["peer"]),
        "peer_port": _port(found["peer_port"]),
        "process": process,
        "timer": "persist" if timer == "probe" else timer,
        # Beside any other timer, the number counts probes.
        "retransmits": integer(retries) if timer == "on" else None,
        "backoff": integer(_group(r"\bbackoff:(\d+)", line)),
        "silent_seconds": None if silent_ms is None else silent_ms / 1000,
    }
    paste.add(SOCKETS, index, row)
    return end


def _group(pattern: str | re.Pattern[str], line: str) -> str | None:
    return found[1] if (found := re.search(pattern, line)) else None


def _address(written: str) -> str:
    return written.partition("%")[0].strip("[]").removeprefix("::ffff:")


def _port(written: str) -> int | None:
    return _PORTS.get(written) or integer(written)
