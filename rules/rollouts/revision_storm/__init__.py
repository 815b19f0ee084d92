"""Revisions of a static pod were installed on one node faster than the kubelet can follow.

When an operator's inputs arrive in a burst, as they do during an install, it sends each new
revision to the node that is still starting the last one. Up to OpenShift 4.9 every installer writes
its manifest at once, so the kubelet can lose the pod, and an older installer can overwrite a newer
one. The fixed installer waits 30 s and stops if there is a newer one: revisions are still
created in bursts, but installs on one node are at least 30 s apart.

Evidence: completed installs per operand and node, from `StaticPodInstallerCompleted` events,
installer pods and the manifest writes in installer logs. A table that gives only ages counts as far
as their rounding allows. Installers that are seen to start, from events or the operator's log, make
a storm `possible` only where no completion is recorded at all. `MissingStaticPod` and the
operator's node statuses show whether harm was done.

Look-alikes: a burst of created revisions or of installer pods, of which few complete; three
installs in a minute, which healthy clusters reach; one revision rolling over three nodes; retries
of one revision; all four operands rolling at once.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables
from analyzer.signals.installs import install_steps, is_in_excerpt
from analyzer.signals.revision_triggers import triggers
from analyzer.signals.rollouts import rollouts

from .bursts import find_bursts
from .describe import describe
from .node_state import POD_AWAITED

# With the default thresholds, a shorter log of fewer installers could not have shown a storm.
_WINDOW_SECONDS = 60
_FEWEST_IN_EXCERPTS = 4


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    for steps, bursts in find_bursts(tables, limits):
        yield describe(tables, steps, bursts)


def looks_at(tables: Tables) -> Iterator[pl.DataFrame | Missing]:
    steps = install_steps(tables)
    if steps.is_empty():
        return
    step = pl.col("step")
    # The operator's events leave out the revisions that a node was given during an install.
    is_of_installer = step.is_in(["started", "completed", "succeeded"]) | (
        (step == "targeted") & (pl.col("source") == "log")
    )
    installers = steps.filter(
        is_of_installer, pl.col("at").is_not_null(), pl.col("slack") <= _WINDOW_SECONDS
    )
    seen = pl.len().over("operand", "step", "source")
    enough = pl.when(is_in_excerpt(tables, _WINDOW_SECONDS)).then(_FEWEST_IN_EXCERPTS).otherwise(2)
    judged = installers.filter(seen >= enough)
    yield judged if judged.height else Missing("too few installers, or no times to the minute")


RULE = Rule(
    "revision-storm", detect, looks_at, reads=(install_steps, triggers, rollouts, POD_AWAITED)
)
