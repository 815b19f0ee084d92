"""Read the verdict of `openshift-install` or kubeadm from its own log."""

from datetime import timedelta

import polars as pl

from analyzer.rulekit import Message, Row, Tables, cite
from analyzer.signals.nodes.evidence import quote
from analyzer.signals.nodes.host_logs import is_after
from analyzer.signals.streams import last_record

from .sign import Sign

# In the order of an install. Each phase has its title, and the words with which it fails.
_PHASES = {
    "infrastructure": (
        "The install failed to create its infrastructure",
        ("failed to fetch Cluster: failed to ", "failed to fetch Terraform Variables: "),
    ),
    "release-image": (
        "The install failed: the bootstrap host cannot pull the release image",
        ("The bootstrap machine failed to download the release image",),
    ),
    "api": (
        "The install failed: the bootstrap API never answered",
        (
            *("ailed waiting for Kubernetes API", "complete: waiting for Kubernetes API"),
            *('fatal msg="waiting for Kubernetes API', "FATAL waiting for Kubernetes API"),
        ),
    ),
    "bootstrap": (
        "The install failed: the control plane did not take over from the bootstrap host",
        ("ailed to wait for bootstrapping to complete", "Bootstrap failed to complete"),
    ),
    "operators": (
        "The install failed: some cluster operators did not become available",
        (
            "failed to initialize the cluster: ",
            "initialization failed because one or more operators",
        ),
    ),
    "kubeadm": ("kubeadm failed", ("error execution phase ",)),
}
_PHASE_OF = {words: phase for phase, (_, wordings) in _PHASES.items() for words in wordings}
_FAILED = Message(
    "install-failed",
    tuple(_PHASE_OF),
    # A join that the cluster refuses is `node-not-joined`. Other scripts have a bootstrap too.
    unless=r"couldn't validate the identity|Bootstrap failed to complete \w",
    fields={"words": f"({'|'.join(_PHASE_OF)})", "step": r"execution phase ([\w/-]+)"},
)
_BOOTSTRAPPED = ("It is now safe to remove the bootstrap", "Destroying the bootstrap resources")
SUCCEEDED = Message(
    "install-succeeded",
    (
        *_BOOTSTRAPPED,
        *("Install complete!", "control-plane has initialized successfully"),
        "This node has joined the cluster",
    ),
    # Many scripts say `Install complete!`, but the installer prints a level before it.
    where=r'(?:INFO +|msg="?)Install complete|bootstrap|control-plane|has joined',
    fields={"only_bootstrap": f"({'|'.join(_BOOTSTRAPPED)})"},
)
_DETAIL = Message(
    "install-detail",
    (
        *("Cluster operator ", "Still waiting for the Kubernetes API", "The bootstrap machine "),
        *("Attempted to gather Cluster", "msg=Error: ", 'msg="Error: ', "ERROR Error: "),
        *("INFO Error: ", "\t[ERROR ", "  [ERROR ", "[kubelet-check] The HTTP call"),
        " is not healthy after ",
    ),
    unless=r"Cluster operator \S+ (?:Progressing|Upgradeable|Disabled|Degraded is F|Available is T)"
    r"|ailed to initialize the cluster|Still waiting for the cluster",
    where=r"(?:Degraded|Available) is |Kubernetes API|gather Cluster|machine "
    r"|Error: |\[ERROR |-check",
    fields={"operator": r"Cluster operator (\S+)", "check": r"\[(kubelet|api)-check\]"},
)
MESSAGES = (_FAILED, SUCCEEDED, _DETAIL)
# The lines that explain a verdict stand this near to it.
_NEARBY_LINES = 80
_MOST_DETAILS = 4
_STALE = timedelta(days=1)
# These fail whenever an operator that they need does, so they are cited last.
_DEPENDENT = ["authentication", "console", "monitoring", "insights"]


def installer_signs(tables: Tables) -> list[Sign]:
    """Return the last verdict of each log, unless the install got further afterwards."""
    if tables.are_empty(_FAILED):
        return _failed_checks(tables)
    failures = tables[_FAILED].with_columns(phase=pl.col("words").replace(_PHASE_OF))
    logs = failures.sort("path", "time", "line").partition_by("path")
    return list(filter(None, (_sign(tables, each) for each in logs)))


def _failed_checks(tables: Tables) -> list[Sign]:
    """Return the last failed health check of a run of kubeadm whose verdict is not in the input."""
    checks = tables.where(_DETAIL, pl.col("check").is_not_null())
    if checks.is_empty():
        return []
    row = checks.sort("time", "path", "line").row(-1, named=True)
    if _got_further(tables, {**row, "phase": "kubeadm"}):
        return []
    title = f"kubeadm waits for the {'API server' if row['check'] == 'api' else 'kubelet'}"
    evidence = [cite(row, "Installer", quote(row["text"]))]
    return [Sign("kubeadm", title, evidence, is_sure=False, is_waiting=True)]


def _sign(tables: Tables, failures: pl.DataFrame) -> Sign | None:
    verdict = failures.filter((pl.col("line") - pl.last("line")).abs() <= _NEARBY_LINES)
    # `Bootstrap failed to complete` also ends an install that failed in an earlier phase.
    phases = verdict["phase"].to_list()
    if (phase := phases[-1]) == "bootstrap":
        phase = next(each for each in ("release-image", "api", "bootstrap") if each in phases)
    row = verdict.filter(phase=phase).row(-1 if phase == "kubeadm" else 0, named=True)
    if _got_further(tables, row):
        return None
    evidence = [cite(row, "Installer", quote(row["text"]))]
    evidence += [cite(each, "Because", quote(each["text"])) for each in _details(tables, row)]
    title = _PHASES[phase][0] + (f" in its phase {row['step']}" if row["step"] else "")
    return Sign(phase, title, evidence, is_waiting=phase not in ("infrastructure", "release-image"))


def _got_further(tables: Tables, failure: Row) -> bool:
    """Return True if the install later succeeded, or passed the phase that had failed."""
    # A host's logs keep a failed run of kubeadm for weeks, and a later one may have been by hand.
    end = last_record(tables)
    if failure["phase"] == "kubeadm" and end and failure["time"] and end - failure["time"] > _STALE:
        return True
    return any(
        is_after(success, failure)
        for success in tables[SUCCEEDED].iter_rows(named=True)
        if not (success["only_bootstrap"] and failure["phase"] == "operators")
    )


def _details(tables: Tables, verdict: Row) -> list[Row]:
    """Return the lines near a verdict that explain it: the last of each operator or error."""
    distance = (pl.col("line") - int(verdict["line"])).abs()
    near = tables[_DETAIL].filter(distance.is_between(1, _NEARBY_LINES), path=verdict["path"])
    if verdict["phase"] != "api":
        near = near.filter(~pl.col("text").str.contains("waiting for the Kubernetes API"))
    about_api = pl.when(pl.col("text").str.contains("Kubernetes API|gather Cl")).then(pl.lit("API"))
    newest = near.sort("time", "line").filter(
        pl.coalesce("operator", about_api, "text").is_last_distinct()
    )
    ranked = newest.sort(pl.col("operator").is_in(_DEPENDENT).fill_null(False), "time", "line")
    return [*ranked.head(_MOST_DETAILS).iter_rows(named=True)]
