"""The ports on which a pod's program says that it listens."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.table import Row
from analyzer.signals.exit_reasons import log_ends
from analyzer.signals.snapshot import KubeObject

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
    logged = pod.snapshot.tables[LISTENING].drop_nulls("port")
    if logged.is_empty():
        return {}
    # A file of its own may be tied to the pod by nothing but the file's name.
    files = [x["path"] for x in log_ends(pod, container) if x["path"] != pod["path"]]
    name = pl.col("pod")
    own = logged.filter(
        (name == pl.lit(pod.name)) | (name.is_null() & pl.col("path").is_in(files)),
        pl.col("namespace").is_null() | pl.col("namespace").eq_missing(pod.namespace),
    )
    rows = own.iter_rows(named=True)
    return {x["port"]: x for x in rows if container is None or x["container"] in (None, container)}
