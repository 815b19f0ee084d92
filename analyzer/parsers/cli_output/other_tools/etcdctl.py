"""Read the member lists, status, health and alarms of `etcdctl` 2 and 3, as lines or tables."""

import re
from collections.abc import Mapping

from analyzer.kinds.values import flag, integer, quantity
from analyzer.parsers.cli_output.paste import Paste
from analyzer.parsers.cli_output.patterns import MEMBER_ID
from analyzer.parsers.manifests.non_api_json import alarm_in, endpoint_host, health
from analyzer.schema.probes import ETCD_MEMBERS
from analyzer.schema.table import Row

_ID, _URL = rf"(?P<ID>{MEMBER_ID})", r"(?P<ENDPOINT>[^\s,]+:\d+)"
_SIZE = r"[\d.]+ [kMGT]?i?B"
_BOOLEAN = "(?:true|false)"
# Groups are named after the titles of `-w table`, so that both forms share one conversion.
_LINES = [
    (re.compile(pattern), healthy)
    for pattern, healthy in (
        (rf"{_URL} is healthy: .*", True),
        (rf"{_URL} is unhealthy: (?:failed to \w+(?: proposal)?: )?(?P<ERROR>.*)", False),
        (rf"Failed to get the status of endpoint {_URL} \((?P<ERROR>.*)\)", False),
        (
            # Version 3.6 adds the storage version, three sizes and two downgrade cells.
            rf"{_URL}, {_ID}, (?P<VERSION>[\d.]+\S*), (?:[\d.]*, )?(?P<DBSIZE>{_SIZE}), "
            rf"(?:{_SIZE}, \d+%, {_SIZE}, )?(?P<ISLEADER>{_BOOLEAN}), "
            rf"(?:(?P<ISLEARNER>{_BOOLEAN}), )?(?P<RAFTTERM>\d+), \d+"
            rf"(?:, \d+,(?P<ERRORS>.*?)(?:, [\d.]*, {_BOOLEAN})?)?",
            True,
        ),
        (
            rf"{_ID}, (?:un)?started, (?P<NAME>[^,]*), (?P<PEERADDRS>\S*), ?"
            rf"(?P<CLIENTADDRS>\S*?)(?:, (?P<ISLEARNER>{_BOOLEAN}))?",
            None,
        ),
        (r"memberID:(?P<DECIMALID>\d{1,20}) (?P<ERRORS>alarm:[A-Z]+)", None),
        (rf"member {_ID} is healthy: got healthy result from {_URL}", True),
        (rf"member {_ID} is unhealthy: (?P<ERROR>got unhealthy result) from {_URL}", False),
        (rf"member {_ID} is (?P<ERROR>unreachable): (?:\[{_URL}.*|.*)", False),
        (rf"failed to check the health of member {_ID} on {_URL}: (?P<ERROR>.*)", False),
        (rf"member {_ID} is healthy", True),
        (rf"member {_ID} is unhealthy", False),
        # `get componentstatuses` numbers the API server's endpoints, so `etcd-1` is not a name.
        (r"etcd-\d+ Healthy .*", True),
        (rf'etcd-\d+ Unhealthy Get "?{_URL}/health"?: (?P<ERROR>.*)', False),
        (
            rf"{_ID}(?:\[unstarted\])?: (?:name=(?P<NAME>\S*) )?peerURLs=(?P<PEERADDRS>\S*)"
            rf"(?: clientURLs=(?P<CLIENTADDRS>\S*))?(?: isLeader=(?P<ISLEADER>{_BOOLEAN}))?",
            None,
        ),
    )
]
_SIGN = re.compile(rf"[hH]ealthy|member|endpoint|{MEMBER_ID}")
_TABLE_HEADER = re.compile(r"\s*\|\s*(?:ENDPOINT\s*\|\s*(?:ID|HEALTH)|ID\s*\|\s*STATUS)\s*\|.*")
_BOX_CHARACTERS = str.maketrans("│─┌┬┐├┼┤└┴┘", "|-+++++++++")  # From etcdctl 3.7.


def read_etcdctl_line(paste: Paste, index: int) -> int | None:
    """Read a line of etcdctl's simple output."""
    if not _SIGN.search(paste.lines[index]):
        return None
    line = " ".join(paste.lines[index].split())
    for pattern, healthy in _LINES:
        if found := pattern.fullmatch(line):
            _add(paste, index, found.groupdict(), healthy)
            return index + 1
    return None


def read_etcdctl_table(paste: Paste, index: int) -> int | None:
    """Read the output of `etcdctl -w table` from its header on."""
    if not _TABLE_HEADER.fullmatch(header := _in_ascii(paste.lines[index])):
        return None
    titles = [title.replace(" ", "") for title in _cells(header)]
    while (line := _in_ascii(paste.line(index := index + 1))).startswith(("|", "+-")):
        if not line.strip("+-| "):
            continue
        if len(cells := _cells(line)) != len(titles) or not line.endswith("|"):
            paste.problem(
                index, "a row of this etcdctl table was left out: it is cut off or wrapped"
            )
            continue
        named = dict(zip(titles, cells, strict=True))
        # A long cell goes on in a row that is otherwise empty.
        if named.get("ENDPOINT") or named.get("ID"):
            _add(paste, index, named, True if "RAFTTERM" in named else flag(named.get("HEALTH")))
    return index


def _in_ascii(line: str) -> str:
    return line.strip() if line.isascii() else line.strip().translate(_BOX_CHARACTERS)


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip().split("|")[1:-1]]


def _add(paste: Paste, index: int, cells: Mapping[str, str | None], healthy: bool | None) -> None:
    row = _member(cells, healthy)
    if row["address"] or not cells.get("ENDPOINT"):
        paste.add(ETCD_MEMBERS, index, row)


def _member(cells: Mapping[str, str | None], healthy: bool | None) -> Row:
    urls = ",".join(cells.get(title) or "" for title in ("ENDPOINT", "CLIENTADDRS", "PEERADDRS"))
    errors = (cells.get("ERRORS") or "").strip(" ,") or None
    answer = health(healthy, cells.get("ERROR") or None)
    member_id = f"{int(decimal):x}" if (decimal := cells.get("DECIMALID")) else cells.get("ID")
    return {
        "id": member_id if re.fullmatch("[0-9a-f]{1,16}", member_id or "") else None,
        "name": cells.get("NAME") or None,
        "address": endpoint_host(*urls.split(",")),
        "healthy": answer["healthy"],
        "leader": flag(cells.get("ISLEADER")),
        "learner": flag(cells.get("ISLEARNER")),
        "term": integer(cells.get("RAFTTERM")),
        "version": cells.get("VERSION"),
        "db_bytes": _byte_count(cells.get("DBSIZE")),
        "alarm": answer["alarm"] or alarm_in(errors),
        "error": answer["error"] or (None if decimal else errors),
    }


def _byte_count(size: str | None) -> int | None:
    found = re.fullmatch(r"(\d{1,4}(?:\.\d+)?) ([kMGT]?)B", size or "")
    return round(quantity(found[1] + found[2]) or 0) if found else None
