"""The blocker graph: each stuck object, what it waits for, and the roots where the chains end."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

from analyzer.schema.detection import Evidence, ObjectState, Severity, cite
from analyzer.signals.blockers.wait import Wait, WaitCheck
from analyzer.signals.indexes import grouped
from analyzer.signals.placement.pods import replica_key
from analyzer.signals.snapshot import WORKLOAD_KINDS, KubeObject, Snapshot

_MANY_WORKLOADS = 5
# A rule may still ignore a wait that is new. That must not hide an old one that depends on it.
_NEW_SECONDS, _OLD_SECONDS = 120, 600
_UNLISTED = {"absent": "does not exist", "probably-absent": "not among those listed"}


@dataclass(frozen=True)
class Root:
    """A stuck object whose wait no other stuck object explains."""

    object: KubeObject
    wait: Wait
    blocked: Sequence[KubeObject]
    """Everything that waits for it, directly or not, the nearest first."""
    is_in_cycle: bool
    """True if it waits, through others, for itself."""

    @property
    def workloads(self) -> list[KubeObject]:
        """The Deployments and other workloads that are held up, the nearest first."""
        outermost = dict.fromkeys(each.workload for each in (self.object, *self.blocked))
        return [each for each in outermost if each.kind in WORKLOAD_KINDS]

    @property
    def severity(self) -> Severity:
        """`high` if a workload has no ready pod or many are held up, and otherwise `medium`."""
        workloads = self.workloads
        is_down = any(each["desired"] and each.ready_pods == 0 for each in workloads)
        return "high" if is_down or len(workloads) >= _MANY_WORKLOADS else "medium"

    def cite(self, label: str, note: str) -> Evidence:
        """Cite the row that shows the wait, or else the object."""
        return cite(self.wait.row, label, note) if self.wait.row else self.object.cite(label, note)


class BlockerGraph:
    """The waits that some checks find in a snapshot. No check is asked about `healthy` ones."""

    def __init__(
        self,
        snapshot: Snapshot,
        checks: Sequence[WaitCheck],
        healthy: Set[KubeObject] = frozenset(),
    ) -> None:
        self.snapshot = snapshot
        self.healthy = healthy
        self.waits = _find_waits(snapshot.objects, checks, healthy)
        self._blockers = {
            stuck: [each for each in wait.on if each in self.waits]
            or [each for each, state in wait.on.items() if state or not each.row]
            for stuck, wait in self.waits.items()
        }
        self._waiters = grouped((x, stuck) for stuck, on in self._blockers.items() for x in on)

    def blockers(self, stuck: KubeObject) -> Sequence[KubeObject]:
        """Return what an object waits for: those that are stuck too, or else those with a state."""
        return self._blockers.get(stuck, ())

    def awaited(self, stuck: Iterable[KubeObject]) -> list[KubeObject]:
        """Return everything that some objects wait for, directly or not."""
        return list(reachable(stuck, self.blockers))

    def waiters(self, blocker: KubeObject) -> Sequence[KubeObject]:
        """Return the objects that wait directly for this one."""
        return self._waiters.get(blocker, ())

    def state(self, each: KubeObject) -> str:
        """Return a few words on why an object is stuck, or how it holds others up."""
        if each in self.waits:
            return self.waits[each].state
        stated = (self.waits[waiter].on[each] for waiter in self.waiters(each))
        return next(filter(None, stated), None) or _UNLISTED.get(each.presence, "not in the input")

    @cached_property
    def roots(self) -> Mapping[str, Sequence[Root]]:
        """The roots by the rule that reports them. Of a cycle, the first member is the root."""
        below = self._reportable_blockers()
        found: defaultdict[str, list[Root]] = defaultdict(list)
        reported: set[KubeObject] = set()
        for each, blockers in below.items():
            # Whatever a root waits for is in a cycle with it.
            if each not in reported and all(each in below[other] for other in blockers):
                reported |= blockers
                blocked = [x for x in reachable([each], self.waiters) if x is not each]
                wait = self.waits[each]
                found[wait.rule or ""].append(Root(each, wait, blocked, each in blockers))
        return dict(found)

    def _reportable_blockers(self) -> dict[KubeObject, set[KubeObject]]:
        """Return the objects that a rule may report, each with those of them that it waits for."""
        with_rule = {each: wait for each, wait in self.waits.items() if wait.rule}
        specific = (each for each, wait in with_rule.items() if not wait.is_last_resort)
        explained = reachable(specific, self.blockers)
        reportable = dict.fromkeys(
            x for x, wait in with_rule.items() if not (wait.is_last_resort and x in explained)
        )
        return {
            each: {
                blocker
                for blocker in reachable([each], self.blockers)
                if blocker in reportable and not self._is_too_new(blocker, each)
            }
            for each in reportable
        }

    def _is_too_new(self, blocker: KubeObject, stuck: KubeObject) -> bool:
        """Return True if a blocker is too new to explain an object that has long been stuck."""
        old = self.waits[stuck]
        is_new = self.waits[blocker].is_shorter_than(_NEW_SECONDS) and blocker.is_timed
        return is_new and not old.is_last_resort and (old.seconds or 0) >= _OLD_SECONDS

    def chain(self, root: KubeObject) -> list[KubeObject]:
        """Return the longest way from an outer object to `root`, and on to what it waits for."""
        previous = reachable([root], self.waiters)
        cycle = reachable([root], self.blockers)
        outer = [each for each in reversed(previous) if each not in cycle]
        # An outermost object that is stuck by its own state says more than one that looks healthy.
        stuck = (x for x in outer if not self.waiters(x) and not self.waits[x].only_if_blocked)
        chain = [next(stuck, outer[0] if outer else root)]
        while chain[-1] is not root:
            chain.append(previous[chain[-1]])
        while further := [each for each in self.blockers(chain[-1]) if each not in chain]:
            chain.append(further[0])
        return chain

    def chain_states(self, root: KubeObject) -> tuple[ObjectState, ...]:
        """Return the chain through `root` as a finding shows it."""
        return tuple(
            ObjectState(x.kind, x.namespace, x.name, self.state(x)) for x in self.chain(root)
        )


def _find_waits(
    objects: Iterable[KubeObject], checks: Sequence[WaitCheck], healthy: Set[KubeObject]
) -> dict[KubeObject, Wait]:
    """Ask the checks about each object, and about what it waits for. The first answer counts."""
    waits: dict[KubeObject, Wait] = {}
    by_kind: dict[str, list[WaitCheck]] = {}
    pending = [each for each in objects if each not in healthy]
    seen = {*pending, *healthy}
    for each in pending:
        if each.kind not in by_kind:
            by_kind[each.kind] = [x for x in checks if x.kinds is None or each.kind in x.kinds]
        for check in by_kind[each.kind]:
            if wait := check.find(each):
                waits[each] = wait
                pending += [blocker for blocker in wait.on if blocker not in seen]
                seen.update(wait.on)
                break
    waits |= dict(_explained_by_replica(waits))
    waiters = grouped((blocker, each) for each, wait in waits.items() for blocker in wait.on)
    stuck = [each for each, wait in waits.items() if not wait.only_if_blocked]
    blocked = reachable(stuck, lambda each: waiters.get(each, ()))
    return {x: wait for x, wait in waits.items() if x in blocked or not wait.only_if_blocked}


def _explained_by_replica(waits: Mapping[KubeObject, Wait]) -> Iterable[tuple[KubeObject, Wait]]:
    """Yield new waits for pods that are only a row of a table, where a replica shows the cause.

    People list all pods and describe one. The others are then no second fault of unknown cause.
    """
    pods = [x for x in waits if x.kind == "Pod" and x.row and x.shared_name != x.name]
    bare = {x for x in pods if x["form"] == "table" and waits[x].row in (None, x.row)}
    bare -= {x for x in bare if any(event["type"] == "Warning" for event in x.events)}

    def length(pod: KubeObject) -> float:
        return waits[pod].seconds or _OLD_SECONDS

    shown = sorted((x for x in pods if x not in bare), key=length)
    oldest = {(replica_key(x), x["status"] or waits[x].rule): x for x in shown}
    for pod in bare:
        wait, key = waits[pod], replica_key(pod)
        like = oldest.get((key, pod["status"])) or oldest.get((key, wait.rule))
        # A much newer wait may still be within its rule's grace period, and so go unreported.
        if like and 2 * length(like) > min(wait.seconds or 0, _OLD_SECONDS):
            yield pod, replace(wait, rule=None, like=like)


def reachable(
    starts: Iterable[KubeObject], neighbours: Callable[[KubeObject], Iterable[KubeObject]]
) -> dict[KubeObject, KubeObject]:
    """Return what can be reached from `starts`, nearest first, each with the step before it."""
    previous: dict[KubeObject, KubeObject] = {}
    pending = list(starts)
    for current in pending:
        for each in neighbours(current):
            if each not in previous:
                previous[each] = current
                pending.append(each)
    return previous
