"""Connections kept failing because a certificate was not accepted.

A certificate that has expired, names another host or comes from an unknown authority fails every
handshake at once. That tells it from a hang: the peer is up, and it answers. One that is not yet
valid points at a clock. Each kind is one finding, however many programs report it.

Evidence: Go's `x509:` errors in logs, events and conditions, and the kubelet's message that its
client certificate has expired. An error is an alarm when it lasts for minutes, or when it repeats
and is still there at the end of the input.

Look-alikes: `remote error: tls: bad certificate`, which a server logs for any stray client; a
kubelet that has no serving certificate yet (`csr-pending`). Brief errors while an authority is
being rotated, and those that ended within an install or upgrade, are `low`.
"""

from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Rule, Severity, Subject, Tables, cite, counted, span
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import EVENTS
from analyzer.schema.table import Row
from analyzer.signals.episodes import ECHO, MOST_FINDINGS, episodes, last_record, mentions, program
from analyzer.signals.rollouts import rollouts

from .._planned import during

_REFUSED = Message(
    "certificate-refused",
    (
        "x509: certificate has expired",
        "x509: certificate is valid for",
        "x509: certificate is not valid for any names",
        "x509: cannot validate certificate for",
        "x509: certificate signed by unknown authority",
        "existing bootstrap client certificate",
    ),
    where=r"x509: |certificate (?:in \S+ )?is expired",
    unless=ECHO,
    fields={
        "said": r"current time \S+ (is before)|(unknown authority|is expired)"
        r"|x509: (?:certificate is (?:not )?(valid for)|(cannot validate))",
        "wanted": r"is valid for .*?, not ([\w.:*-]*\w)|validate certificate for ([\w.:-]*\w)",
        "server": r'https://([^/\s"\\]+)|connect to \{(?:Addr: \\*")?([\w.:-]+)',
        "valid_until": r"is after (\d[\w:+-]+)|is expired: (\d+-\d+-\d+)",
        "etcd_client": r"(addrConn\.createTransport).*:2379",
        "of_client": r"(Unable to authenticate the request)",
    },
)

_KINDS = {
    "is before": "not-yet-valid",
    "unknown authority": "unknown-authority",
    "valid for": "wrong-name",
    "cannot validate": "wrong-name",
}
_WORDS = {
    "expired": ("an expired certificate", "It stays refused until it is renewed."),
    "not-yet-valid": (
        "a certificate that is not yet valid",
        "The clock of the host that checks it is behind, or its issuer's is ahead.",
    ),
    "wrong-name": (
        "a certificate for another name",
        "The peer is up and answers, but not under the name that the client expects.",
    ),
    "unknown-authority": (
        "a certificate from an unknown authority",
        "The client's trust bundle lacks its issuer, or a proxy answers in the peer's place.",
    ),
}


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    hits = mentions(tables, _REFUSED)
    if hits.is_empty():
        return
    hits = hits.with_columns(kind=pl.col("said").replace_strict(_KINDS, default="expired"))
    runs = episodes(tables, hits, gap_seconds=limits["gap_seconds"], by=["kind"])
    runs = runs.with_columns(lasting=pl.col("seconds") >= limits["lasting_seconds"])
    judged = [(_severity(run, tables, limits), run) for run in runs.to_dicts()]
    judged.sort(key=lambda pair: (pair[0] == "low", not pair[1]["ongoing"], -pair[1]["seconds"]))
    worst_of_kind = {run["kind"]: (severity, run) for severity, run in reversed(judged)}
    for kind, (severity, run) in sorted(worst_of_kind.items()):
        yield _detection(run, severity, hits.filter(kind=kind), tables)


def _severity(run: Row, tables: Tables, limits: Limits) -> Severity:
    repeated = run["count"] >= limits["failures"]
    # Nothing comes after an error with no time, or a condition alone, to show that it stopped.
    unresolved = run["ongoing"] or run["time"] is None or last_record(tables) is None
    if run["kind"] == "expired" and unresolved:
        return "high" if repeated and not run["of_client"] else "medium"
    # A server refuses any stray client, so only a lasting run of those says that something broke.
    telling = run["lasting"] or (unresolved and not run["of_client"])
    return "medium" if repeated and telling and not _planned(run, tables) else "low"


def _planned(run: Row, tables: Tables) -> str | None:
    if run["ongoing"] and run["lasting"]:
        return None
    return rollouts(tables).explains(run["time"], run["last_time"])


def _detection(run: Row, severity: Severity, hits: pl.DataFrame, tables: Tables) -> Detection:
    if run["time"]:
        hits = hits.filter(pl.col("time").is_between(run["time"], run["last_time"]))
    what, why = _WORDS[run["kind"]]
    peers = hits.unique(["stream", "server"], keep="first", maintain_order=True)
    evidence = [cite(row, "Refused", _note(row)) for row in peers.head(MOST_FINDINGS).to_dicts()]
    if run["count"] > len(evidence):
        evidence.append(cite(run["final"], "Last", "the last of them"))
    length = f" over {span(run['seconds'])}" if run["seconds"] >= 1 else ""
    planned = _planned(run, tables)
    return Detection(
        title=f"{counted(run['count'], 'connection')} failed{length} on {what}",
        severity=severity,
        confidence="confirmed",
        subject=Subject("Certificate", run["server"]),
        evidence=evidence,
        why=during(why, planned),
        start=run["time"],
        end=None if run["ongoing"] else run["last_time"],
        ongoing=run["ongoing"],
        facts={
            "problem": run["kind"],
            "failures": run["count"],
            "duration_seconds": round(run["seconds"]),
            "server": run["server"],
            "expected_name": run["wanted"],
            "valid_until": run["valid_until"],
            "nodes": run["nodes"],
        },
        tags={run["kind"], *(["first-endpoint"] if _checks_one_name_for_all(hits) else [])},
        hosts=run["nodes"],
        identity=f"{run['kind']} {run['server']}",
    )


def _note(row: Row) -> str:
    note = f"by {program(row)}" + (f", from {row['server']}" if row["server"] else "")
    if row["wanted"]:
        return f"{note}; expected {row['wanted']}"
    return f"{note}; expired {row['valid_until']}" if row["valid_until"] else note


def _checks_one_name_for_all(hits: pl.DataFrame) -> bool:
    """An etcd client dials one member and expects the name of another."""
    astray = ~pl.col("server").str.starts_with(pl.col("wanted") + ":")
    return not hits.filter(pl.col("etcd_client").is_not_null(), astray).is_empty()


def looks_at(tables: Tables) -> Iterable[pl.DataFrame]:
    return tables[ACTIVITY], tables[_REFUSED], tables[EVENTS]


RULE = Rule("certificate-error", detect, looks_at, reads=(_REFUSED, rollouts))
