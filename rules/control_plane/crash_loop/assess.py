"""Decide what the loops of one workload show: their cause, how severe they are, and how certain."""

from collections.abc import Sequence
from functools import cached_property

from analyzer.rulekit import Confidence, KubeObject, Limits, Severity
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.blockers.crashes import out_of_memory_at_start
from analyzer.signals.blockers.probes import killing_probe
from analyzer.signals.blockers.start_failures import start_failure
from analyzer.signals.exit_reasons import ExitReason, exit_reason
from analyzer.signals.object_state import is_ready
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE

from .loops import UNNAMED, Loop

# Not runnable, not found, illegal instruction and segmentation fault.
_BROKEN_EXIT_CODES = (126, 127, 132, 139)
_LASTING_EXIT_CODES = (0, *_BROKEN_EXIT_CODES)


class Crashes:
    """The loops of one workload, of which the first is the worst, and what they show."""

    def __init__(self, loops: Sequence[Loop], graph: BlockerGraph, limits: Limits) -> None:
        self.loops, self.worst, self.graph, self._limits = loops, loops[0], graph, limits
        self._rollouts = rollouts(graph.snapshot.tables)
        self.pod = self.pod_of(self.worst)
        containers = (loop.container for loop in loops if loop.pod == self.worst.pod)
        self.container = next(filter(None, containers), None)
        self.start = min((loop.start for loop in loops if loop.start), default=None)
        self.end = max((loop.end for loop in loops if loop.end), default=None)
        self.seconds = max((x.seconds for x in loops if x.seconds is not None), default=None)
        self.is_long = (self.seconds or 0) >= limits["long"]
        self.has_many_restarts = (self.worst.restarts or 0) >= limits["many_restarts"]
        self.is_stuck = bool(self.worst.ongoing) and self.pod in graph.waits
        was_killed = any(loop.is_out_of_memory for loop in loops)
        self.is_out_of_memory = was_killed or bool(out_of_memory_at_start(self.pod))
        self.service = next((x for x in graph.blockers(self.pod) if x.kind == "Service"), None)

    def pod_of(self, loop: Loop) -> KubeObject:
        name = None if loop.pod == UNNAMED else loop.pod
        return self.graph.snapshot.get("Pod", loop.namespace, name)

    @cached_property
    def other_cause(self) -> str | None:
        """Why the restarts are not the program's own crashes, if they are not."""
        if not self.worst.ongoing or self.is_out_of_memory:
            return None
        if any(each.kind == "Node" for each in self.graph.blockers(self.pod)):
            return "Its node is not Ready, so this status may be out of date."
        if probe := killing_probe(self.pod, self.container):
            return f"The kubelet kills it, because its {probe.probe} probe fails."
        failure = start_failure(self.pod)
        if failure and failure.container in (None, self.container):
            return "The program does not run at all: the runtime cannot start the container."
        return None

    @cached_property
    def reason(self) -> ExitReason | None:
        """Why it exits. The input may hold the log of only one of the replicas."""
        if self.is_out_of_memory or self.other_cause:
            return None
        pods = (self.pod_of(x) for x in self.loops if x.container in (None, self.container))
        found = filter(None, (exit_reason(pod, self.container) for pod in dict.fromkeys(pods)))
        return max(found, key=lambda each: (each.is_exit, each.is_error), default=None)

    @property
    def has_own_cause(self) -> bool:
        """Whether the input shows why it exits, and that is not a failed API call."""
        if self.reason and self.reason.is_error:
            return not self.reason.is_about_api
        return self.worst.exit_code in _BROKEN_EXIT_CODES

    @cached_property
    def rollout(self) -> str | None:
        """The install, upgrade or rollout that explains the loops, in words."""
        # An install restarts what the platform needs. Other programs must show that they wait.
        may_wait = self.pod.is_of_platform or (self.reason and self.reason.is_about_connection)
        if self.worst.ongoing and not may_wait:
            return None
        return self._rollouts.explains(self.start, self.end, self.worst.node)

    @property
    def severity(self) -> Severity:
        if self.worst.ongoing is False:
            return "medium" if self.is_long and not self.rollout else "low"
        if self.other_cause or (self.rollout and not (self.is_long or self.has_many_restarts)):
            return "low"
        name = self.worst.workload
        if name in CONTROL_PLANE and self.container in (None, name):
            return "high"
        is_root = self.is_stuck and not (self.service or self.is_out_of_memory)
        return "high" if is_root and self.pod.workload.ready_pods == 0 else "medium"

    @property
    def confidence(self) -> Confidence:
        if self.doubt:
            return "possible"
        is_inferred = self.worst.is_young or all(loop.source == "event" for loop in self.loops)
        return "probable" if is_inferred else "confirmed"

    @cached_property
    def doubt(self) -> str | None:
        """Why the input cannot tell a short loop from a harmless one, if it cannot."""
        is_explained = self.rollout or self.is_out_of_memory or self.other_cause
        if self.is_long or is_explained or self._fails_alone():
            return None
        if all(loop.is_young for loop in self.loops) and not self._is_lasting():
            return "It has failed only a few times, and may be waiting for something to start."
        if self.worst.ongoing is None:
            return "The record of it stops early, so the input does not show whether it ended."
        if self._is_in_log_of_new_node():
            return "The node is new. That is usual in an install, which the log alone cannot show."
        return None

    def _fails_alone(self) -> bool:
        """Return True if it has failed twice while every other pod beside it started at once."""
        pod, name = self.pod, self.pod.shared_name
        if (self.worst.restarts or 0) < 2 or not self.worst.ongoing or pod.is_of_platform:
            return False
        beside = pod.snapshot.listed("Pod", pod.namespace)
        others = (x for x in beside if x.shared_name != name and not x.has_finished)
        started_at_once = (is_ready(each) and not each["restarts"] for each in others)
        return next(started_at_once, False) and all(started_at_once)

    def _is_lasting(self) -> bool:
        """Return True if it has failed again, and in a way that waiting does not fix."""
        restarts, reason = self.worst.restarts, self.reason
        if not restarts:
            return False
        if self.worst.exit_code in _LASTING_EXIT_CODES:
            return True
        if not reason or reason.is_about_connection:
            return False
        return reason.is_exit or (reason.is_error and restarts > 1)

    def _is_in_log_of_new_node(self) -> bool:
        worst = self.worst
        if not worst.ongoing or worst.source != "log" or self._rollouts.has_install:
            return False
        joined = self._rollouts.joined(worst.node)
        age = (worst.end - joined).total_seconds() if joined and worst.end else None
        return age is not None and 0 <= age < self._limits["long"]
