"""Connections kept failing because a certificate was not accepted.

A certificate that has expired, names another host or comes from an unknown authority fails every
handshake at once. Unlike in a hang, the peer is up, and it answers. One that is not yet valid
points at a clock. An episode is one finding, however many programs report it.

Evidence: Go's `x509:` errors in logs, events and conditions, and the kubelet's message that its
client certificate has expired. An error is an alarm when it lasts for minutes, or when it repeats
and is still there at the end of the input.

Look-alikes: `remote error: tls: bad certificate`, which a server logs for any stray client; a
kubelet that has no serving certificate yet (`csr-pending`). Brief errors while an authority is
being rotated, and those that ended within an install or upgrade, are `low`.
"""

import re

import polars as pl

from analyzer.rulekit import (
    MOST_CITED,
    Detection,
    Episode,
    Limits,
    Message,
    Row,
    Subject,
    Tables,
    cite,
    counted,
    counting_rule,
)
from analyzer.signals.mentions import OPERATOR_STATUS
from analyzer.signals.streams import program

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
    unless=OPERATOR_STATUS,
    fields={
        "said": r"current time \S+ (is before)|(unknown authority|is expired)"
        r"|x509: (?:certificate is (?:not )?(valid for)|(cannot validate))",
        "wanted": r"is valid for .*?, not ([\w.:*-]*\w)|validate certificate for ([\w.:-]*\w)",
        "server": r"https://([\w.:\[\]-]*[\w\]])"
        r'|connect to \{\s*(?:"?Addr"?: \\*")?(?:https://)?([\w.:\[\]-]+)',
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


def with_kind(records: pl.DataFrame, tables: Tables, limits: Limits) -> pl.DataFrame:
    """Add what is wrong with the certificate, as `kind`."""
    if records.is_empty():
        return records
    return records.with_columns(kind=pl.col("said").replace_strict(_KINDS, default="expired"))


def is_fault(episode: Episode, limits: Limits) -> bool:
    if _is_expired_now(episode) and not _is_lone_and_undated(episode):
        return True
    # A server refuses any stray client, so only a long episode of those shows that something broke.
    is_current = _is_unresolved(episode) and not episode.first["of_client"] and not episode.rollout
    is_long = episode.seconds >= limits["lasting_seconds"]
    return episode.count >= limits["failures"] and (is_long or is_current)


def describe(episode: Episode, limits: Limits) -> Detection:
    kind, server = episode["kind"], episode.first["server"]
    what, why = _WORDS[kind]
    peers = episode.records.unique(["stream", "server"], keep="first", maintain_order=True)
    evidence = [cite(row, "Refused", _note(row)) for row in peers.head(MOST_CITED).to_dicts()]
    if episode.count > len(evidence):
        evidence.append(cite(episode.last, "Last", "the last of them"))
    keeps_failing = episode.count >= limits["failures"] and not episode.first["of_client"]
    return Detection(
        title=f"{counted(episode.count, 'connection')} failed{episode.lasting('over')} on {what}",
        severity="high" if _is_expired_now(episode) and keeps_failing else "medium",
        confidence="confirmed",
        subject=Subject("Certificate", server),
        evidence=evidence,
        why=why,
        facts={
            "problem": kind,
            "failures": episode.count,
            "duration_seconds": round(episode.seconds),
            "server": server,
            "address": _with_port(episode["server"]),
            "expected_name": episode.first["wanted"],
            "valid_until": episode.first["valid_until"],
            "nodes": episode.nodes,
        },
        tags={kind, "first-endpoint"} if _expects_another_member(episode.records) else {kind},
        identity=f"{kind} {server}",
    )


def _is_unresolved(episode: Episode) -> bool:
    # Nothing can come after an error with no time to show that it stopped.
    return episode.ongoing or episode.start is None


def _is_lone_and_undated(episode: Episode) -> bool:
    """Return True for one pasted line that has neither a time nor a date of expiry."""
    is_dated = episode.start or episode.first["valid_until"]
    return episode.count == 1 and episode.first["found_in"] == "log" and not is_dated


def _is_expired_now(episode: Episode) -> bool:
    return episode["kind"] == "expired" and _is_unresolved(episode)


def _with_port(server: str | None) -> str | None:
    """Add the port that an https URL leaves out. An IPv6 address is already in brackets."""
    return server and (server if re.search(r":\d+$", server) else f"{server}:443")


def _note(row: Row) -> str:
    note = f"by {program(row, 'a client')}" + (f", from {row['server']}" if row["server"] else "")
    if row["wanted"]:
        return f"{note}; expected {row['wanted']}"
    return f"{note}; expired {row['valid_until']}" if row["valid_until"] else note


def _expects_another_member(records: pl.DataFrame) -> bool:
    """Return True if an etcd client dials one member and expects the name of another."""
    dials = records["etcd_client", "server", "wanted"].iter_rows()
    return any(
        is_etcd_client and server and wanted and not server.startswith(f"{wanted}:")
        for is_etcd_client, server, wanted in dials
    )


RULE = counting_rule(
    "certificate-error",
    _REFUSED,
    describe=describe,
    is_fault=is_fault,
    by=("kind",),
    prepare=with_kind,
    logged_by="^kube|^etcd$|operator|controller|^(?:crio|containerd|dockerd|k3s|rke2)",
)
