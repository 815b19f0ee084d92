"""A container keeps exiting, and the kubelet waits longer each time to start it again.

After each exit the kubelet backs off, from 10 s and doubling to 5 minutes, and forgets the count
only after 10 minutes of running. The length of the back-off therefore tells how many crashes came
in a row. The finding quotes the line of the previous run's log or termination message that says
why. Replicas of one workload are one finding.

Evidence: `CrashLoopBackOff` in a pod's status or in `oc get pods`; many restarts, the last of them
recent and after a short run; `BackOff` events; the kubelet's `back-off ... restarting failed
container` lines, by their delay and their length in time.

Look-alikes: the first few restarts, while a dependency comes up, are only `possible` unless the
error is one that waiting does not fix, or every pod beside it is ready. A container that a probe
kills (`probe-failing`) or that cannot be started (`container-config`) is `low` here. A back-off in
pulling an image; a high restart count that is long past. A loop that ended is `low` unless it was
long and no install, upgrade or rollout explains it. A short loop is only `possible` if its log
stops early, or if only the log of a new node shows it.
"""

from collections.abc import Iterator

import polars as pl

from analyzer.rulekit import EVENTS, PODS, Detection, Limits, Missing, Rule, Tables, rows_or_logs
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.rollouts import rollouts

from .assess import Crashes
from .describe import describe
from .loops import BACK_OFF, Loop, find_loops

_PRESENT_FIRST = (True, None, False)
# A pasted table of events does not say who reported them.
_KUBELET_REASONS = ["Pulled", "Started", "Killing", "BackOff", "Unhealthy", "Evicted"]


def detect(tables: Tables, limits: Limits) -> Iterator[Detection]:
    by_workload: dict[tuple[str | None, str], list[Loop]] = {}
    for loop in sorted(find_loops(tables, limits), key=_worst_first):
        by_workload.setdefault((loop.namespace, loop.workload), []).append(loop)
    for loops in by_workload.values():
        # An old loop that ended says nothing about one that goes on, or that may go on.
        current = [loop for loop in loops if loop.ongoing is loops[0].ongoing]
        yield describe(Crashes(current, blocker_graph(tables), limits))


def _worst_first(loop: Loop) -> tuple[float, ...]:
    sizes = (1 if size is None else -size for size in (loop.restarts, loop.seconds))
    return _PRESENT_FIRST.index(loop.ongoing), *sizes


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    of_kubelet = (pl.col("component") == "kubelet") | pl.col("reason").is_in(_KUBELET_REASONS)
    events = tables.where(EVENTS, of_kubelet, kind="Pod")
    return rows_or_logs(tables, [tables[PODS], events, tables[BACK_OFF]], "^kubelet$")


RULE = Rule("crash-loop", detect, looks_at, reads=(BACK_OFF, blocker_graph, rollouts))
