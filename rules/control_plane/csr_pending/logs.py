"""Find what the machine approver and the kubelets log about requests that are not approved."""

from collections.abc import Iterator, Sequence

import polars as pl

from analyzer.rulekit import Episode, Evidence, Limits, Message, Tables, cite, find_episodes, kinds

REFUSED = Message(
    "csr-refused",
    (": CSR not authorized", "Ignoring all CSRs as too many recent pending CSRs seen"),
    fields={"csr": r"(\S+): CSR not authorized"},
)
APPROVED = Message(
    "csr-approved",
    ("] CSR csr-",),
    where=r"CSR \S+ approved",
    fields={"csr": r"CSR (\S+) approved"},
)
REASON = Message(
    "csr-refusal-reason",
    ("failed to find machine for node", ": CSR creation time "),
    fields={"reason": r"(failed to find machine for node [\w.-]+|CSR creation time)"},
)
UNSERVED = Message("no-serving-certificate", ("no serving certificate available for the kubelet",))
_MOST_KUBELETS = 3


def never_approved(tables: Tables) -> pl.DataFrame:
    """Return the approver's refusals of requests that were not approved later."""
    approved = {*tables[APPROVED]["csr"], *tables.where(kinds.CSRS, state="Approved")["name"]}
    was_approved = pl.col("csr").is_in(list(approved - {None}))
    return tables.where(REFUSED, ~was_approved.fill_null(False))


def long_episodes(
    tables: Tables, limits: Limits, records: pl.DataFrame, by: Sequence[str]
) -> list[Episode]:
    """Return the long episodes, those that go on first. With none, return the excerpts."""
    found = find_episodes(tables, records, gap_seconds=limits["gap_seconds"], by=by)
    long = [x for x in found if x.seconds >= limits["wait"] and x.count >= limits["errors"]]
    excerpts = [each for each in found if each.is_excerpt and each.seconds < limits["wait"]]
    return sorted(long or excerpts, key=lambda each: not each.ongoing)


def cite_logs(
    tables: Tables, refusals: Sequence[Episode], unserved: Sequence[Episode]
) -> Iterator[Evidence]:
    """Cite the approver's refusals and its last reason, and the kubelets that waited."""
    for episode in refusals[:1]:
        what = "refused requests" if episode.first["csr"] else "ignored all requests"
        yield cite(episode.first, "Approver", what + episode.lasting())
    for row in tables[REASON].drop_nulls("reason").tail(1).rows(named=True):
        late = row["reason"] == "CSR creation time"
        note = "a request came too long after its Machine was made" if late else row["reason"]
        yield cite(row, "Reason", note)
    for episode in unserved[:_MOST_KUBELETS]:
        note = f"{episode['node'] or 'a node'} had no serving certificate{episode.lasting()}"
        yield cite(episode.first, "Kubelet", note)
