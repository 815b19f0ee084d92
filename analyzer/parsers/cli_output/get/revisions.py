"""The custom columns that our advice asks for, of installer pods and static pod revisions."""

import re

from analyzer.kinds import PODS, GetTable
from analyzer.kinds.declaration import Cells
from analyzer.kinds.forms import TableRow
from analyzer.kinds.namespaces import REVISION_STATUS
from analyzer.kinds.patterns import DATE_OR_NONE, ISO_DATE, PROSE
from analyzer.kinds.rows import Rows, object_rows
from analyzer.kinds.values import integer, parse_time
from analyzer.parsers.cli_output.get.layout import TableLayout, line_by_line
from analyzer.parsers.cli_output.paste import Paste
from analyzer.schema.objects import CONTAINERS
from analyzer.schema.rollouts import REVISIONS

_INSTALLER_NODE = re.compile(r"installer-\d+-(?:retry-\d+-)?(.+)")


def _installer(cells: Cells, paste: Paste) -> Rows:
    name, namespace = cells["NAME"] or "", cells.get("NAMESPACE") or paste.namespace
    node = found[1] if (found := _INSTALLER_NODE.fullmatch(name)) else None
    pod = TableRow({"NODE": node, "CREATED": cells.get("START")}, None, None)
    identity = {"form": "table", "namespace": namespace, "name": name}
    yield from object_rows(paste.kinds, PODS, [pod], [identity])
    if finished := parse_time(cells["END"]):
        run = {
            "state": "terminated",
            "started": parse_time(cells.get("START")),
            "finished": finished,
            "exit_code": integer(cells.get("EXIT")),
        }
        owner = {"namespace": namespace, "pod": name, "node": node}
        yield CONTAINERS, {**owner, "name": "installer", "previous": False, **run}


def _revision(cells: Cells, paste: Paste) -> Rows:
    if found := REVISION_STATUS.fullmatch((cells["NAME"] or "").rpartition("/")[2]):
        row = {
            "namespace": cells.get("NAMESPACE") or paste.namespace,
            "revision": int(found[1]),
            "reason": cells["WHY"],
            "created": parse_time(cells["AT"]),
        }
        yield REVISIONS, row


INSTALLER_PODS = TableLayout(
    "installer pods",
    GetTable(
        cells={
            "NAME": r"installer-[0-9]+-\S+",
            **dict.fromkeys(("START", "END"), DATE_OR_NONE),
            "EXIT": "[0-9]+|<none>",
        },
        shared_headers=["NAME END"],
        headerless=[("NAME START END", {})],
    ),
    line_by_line(_installer),
)

REVISION_REASONS = TableLayout(
    "config maps",
    GetTable(
        ["NAME AT WHY"],
        {"NAME": r"\S+", "AT": ISO_DATE, "WHY": PROSE},
        headerless=[("NAME AT WHY", {"NAME": r"revision-status-[0-9]+"})],
    ),
    line_by_line(_revision),
)
