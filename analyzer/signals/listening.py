"""The ports on which a pod's program says that it listens."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.indexes import grouped
from analyzer.signals.pod_logs import log_ends
from analyzer.signals.snapshot import KubeObject, Snapshot
from analyzer.signals.snapshot.memo import remembered

LISTENING = Message(
    "listening-on-port",
    ("istening on ", "istening at", "started on port"),
    fields={
        "port": r"(?:istening (?:on|at)|started on)\b.{0,40}?(?:port(?:\(s\))?:? |:)(\d{2,5})\b"
    },
    most_rows=2000,
)


def listening_ports(pod: KubeObject, container: str | None = None) -> dict[str, Row]:
    """Return each port that the log of a container, or of any in the pod, names, with its line."""
    if not (by_source := _lines_by_source(pod.snapshot)):
        return {}
    # A file of its own may be tied to the pod by nothing but the file's name.
    files = [x["path"] for x in log_ends(pod, container) if x["path"] != pod["path"]]
    return {
        line["port"]: line
        for source in (*files, pod.name)
        for line in by_source.get(source, ())
        if line["namespace"] in (None, pod.namespace)
        if container is None or line["container"] in (None, container)
    }


@remembered
def _lines_by_source(snapshot: Snapshot) -> dict[str | None, list[Row]]:
    """Return the lines that name a port, by their pod or else by their file."""
    lines = snapshot.tables.where(LISTENING, pl.col("port").is_not_null()).to_dicts()
    return grouped((each["pod"] or each["path"], each) for each in lines)
