"""An install of OpenShift, or a run of kubeadm, failed or is stuck.

The OpenShift installer names only the phase that timed out. The reason is on the bootstrap host,
whose services pull the release image and then run bootkube. The finding names the earliest service
that still fails, or else what bootkube waits for, and quotes the error.

Evidence: the installer's log or output; in its log bundle, `bootstrap/services/*.json`,
`failed-units.txt` and the journals of `release-image` and `bootkube`; kubeadm's output.

Look-alikes: refused connections and missing pods in the first minutes of a bootstrap are only a
lead. A try that a later one overcame, and a timeout after which the install completed, are not
reported.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Subject, Tables
from analyzer.schema.hosts import BOOTSTRAP_STEPS
from analyzer.schema.inputs import FILES
from analyzer.schema.objects import VERSIONS

from . import bootstrap, installer

_WHY = {
    "infrastructure": "The cloud refused a request, or did not finish one in time.",
    "release-image": "Nothing else runs on the bootstrap host until it has its images.",
    "api": "The bootstrap host did not start its API, or DNS or the load balancer is wrong.",
    "bootstrap": "The bootstrap ends only when etcd and the API run on the control plane nodes.",
    "operators": "The control plane runs. Operators that need workers or ingress fail together.",
    "kubeadm": "kubeadm stops at the first phase that fails.",
}
_NO_CONTROL_PLANE = (
    "The bundle holds nothing from the control plane hosts: they may never have booted, or SSH "
    "to them failed."
)


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    verdicts = installer.installer_signs(tables)
    is_bootstrapped = any(each.phase == "operators" for each in verdicts)
    signs = [*([] if is_bootstrapped else bootstrap.bootstrap_signs(tables, limits)), *verdicts]
    if not signs or _has_completed(tables, signs[-1].phase):
        return
    has_verdict = any(each.is_sure for each in verdicts)
    best, is_sure = signs[0], any(each.is_sure for each in signs)
    cited = [item for sign in signs for item in sign.evidence]
    tags = {
        best.phase: True,
        "openshift": best.phase != "kubeadm",
        "verdict-only": len(signs) == len(verdicts),
        "waiting": best.is_waiting,
    }
    why = _WHY[best.phase]
    if best.phase == "bootstrap" and _lacks_control_plane(tables):
        why += f" {_NO_CONTROL_PLANE}"
    yield Detection(
        title=best.title,
        severity="high" if is_sure else "medium",
        confidence="confirmed" if has_verdict else "probable" if is_sure else "possible",
        subject=Subject("Cluster", "install"),
        evidence=list({(item.path, item.line): item for item in cited}.values()),
        why=why,
        ongoing=True,
        facts={"phase": best.phase},
        tags={tag for tag, applies in tags.items() if applies},
    )


def _has_completed(tables: Tables, phase: str) -> bool:
    """Return True if OpenShift finished after all. Its operators go on when the installer stops."""
    return phase != "kubeadm" and "Completed" in set(tables[VERSIONS]["state"])


def _lacks_control_plane(tables: Tables) -> bool:
    """Return True for a log bundle that holds only the bootstrap host's files."""
    paths = tables[FILES]["path"].str
    return bool(
        paths.contains("bootstrap/journals/").any() and not paths.contains("control-plane/").any()
    )


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    finished = [
        tables.where(installer.SUCCEEDED, pl.col("only_bootstrap").is_null()),
        tables.where(VERSIONS, state="Completed"),
    ]
    bootstrapped = [
        tables[installer.SUCCEEDED],
        tables.where(BOOTSTRAP_STEPS, pl.col("path").str.contains("bootkube"), result="success"),
        tables.where(bootstrap.PROGRESS, pl.col("complete").is_not_null()),
    ]
    if any(map(len, bootstrapped)) and not any(map(len, finished)):
        return [
            *bootstrapped,
            Missing("nothing shows the install after its bootstrap", collect=False),
        ]
    return [*finished, *bootstrapped]


RULE = Rule("install-failed", detect, looks_at, reads=(*installer.MESSAGES, *bootstrap.MESSAGES))
