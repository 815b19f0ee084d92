"""Find CoreOS hosts that cannot boot, because the cluster does not serve their Ignition config."""

from collections.abc import Iterator

from analyzer.rulekit import Detection, Limits, Message, Subject, Tables, cite
from analyzer.signals.nodes.evidence import quote
from analyzer.signals.nodes.host_logs import by_host, is_after, with_hosts

FETCH = Message(
    "ignition-fetch",
    (": attempt #", "GET error: ", "GET result: "),
    where=r"GET (?:\S+/config/\S+ attempt #|error: |result: )",
    fields={
        "server": r"GET https?://([^/\s]+)/config/",
        "fetched": "GET result: (OK)",
        "failed": "GET (error|result): ",
    },
    value=r"attempt #(\d+)",
    unit="number",
)


def without_config(tables: Tables, limits: Limits) -> Iterator[Detection]:
    """Yield a finding for each host whose last request to the machine config server failed."""
    if tables.are_empty(FETCH):
        return
    rows = with_hosts(tables, tables[FETCH]).sort("last_time", "path", "line")
    for (node, _), records in by_host(rows).items():
        attempts = [each for each in records if each["server"]]
        if not attempts or any(x["fetched"] and is_after(x, attempts[-1]) for x in records):
            continue
        last, count = attempts[-1], int(attempts[-1]["most"] or 0)
        errors = [each for each in records if each["failed"] and not each["fetched"]]
        if not errors:
            continue
        is_sure = count >= limits["ignition_attempts"]
        yield Detection(
            title=f"{node or 'A host'} cannot join: it does not get its Ignition config",
            severity="high" if is_sure else "medium",
            confidence="probable" if is_sure else "possible",
            subject=Subject("Node", node, node=node),
            evidence=[
                cite(errors[-1], "Error", quote("GET " + errors[-1]["text"].partition("GET ")[2])),
                cite(last, "Last", f"attempt {count} to call {last['server']}"),
            ],
            why="The host does not finish booting until the machine config server answers. In an "
            "install, workers get `Internal Server Error` until the bootstrap is over.",
            ongoing=True,
            facts={
                "cause": "no-ignition",
                "server": last["server"],
                "nodes": [node] if node else [],
            },
            tags={"no-ignition"},
            hosts=[node] if node else [],
            identity=f"no Ignition config on {node}",
        )
