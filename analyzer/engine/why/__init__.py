"""Answer why one object is stuck: the tree of what it waits for, and the findings of its roots."""

from collections.abc import Sequence
from itertools import chain

from analyzer.engine.clusters import split_by_cluster
from analyzer.engine.object_names import find_object
from analyzer.engine.plan import Plan
from analyzer.engine.result import Finding
from analyzer.engine.version_history import History
from analyzer.engine.why.answer import Answer, Blocker, ObjectEvent, Status
from analyzer.engine.why.health import sign_of_health
from analyzer.engine.why.reports import Reports
from analyzer.engine.why.tree import TreeBuilder
from analyzer.signals.blockers import BlockerGraph, blocker_graph
from analyzer.signals.blockers.graph import reachable
from analyzer.signals.snapshot import KubeObject
from analyzer.tables import Tables

__all__ = ["Answer", "Blocker", "ObjectEvent", "answer_why"]


def answer_why(
    tables: Tables, plan: Plan, findings: Sequence[Finding], reference: str, namespace: str | None
) -> Answer:
    """Return why the object that `KIND/NAME` names is stuck, or that it is not."""
    graphs = [blocker_graph(part) for part in split_by_cluster(tables)]
    asked = find_object(graphs, plan.kinds, reference, namespace)
    graph = next(each for each in graphs if each.snapshot is asked.snapshot)
    history = History(graph.snapshot.tables, plan.settings.cluster_version)
    reports = Reports(findings, plan, history)
    roots = {root.object: rule for rule, own in graph.roots.items() for root in own}
    wait = graph.waits.get(asked)
    starts = [asked, wait.like] if wait and wait.like else [asked]
    below = (each for each in (*starts, *reachable(starts, graph.blockers)) if each in roots)
    reported = {each: found for each in below if (found := reports.of_root(each, roots[each]))}
    builder = TreeBuilder(graph, reported, history.platform)
    # A workload with all its pods ready is not held up because one of them delays a drain.
    is_waiting = bool(wait and (reported or not (wait.only_if_blocked and sign_of_health(asked))))
    is_awaited = not wait and graph.waiters(asked)
    tree = builder.stuck(asked) if is_waiting or is_awaited else builder.alone(asked)
    of_roots = sorted(chain(*reported.values()), key=lambda each: not each.is_alarm)
    about = [] if of_roots else reports.about(asked)
    shown = [*of_roots, *about, *reports.causes([*of_roots, *about])]
    if is_waiting:
        status, summary = _judge_waiting(asked, tree, [*of_roots, *about])
    else:
        status, summary = _judge_idle(asked, graph, tree, about)
    return Answer(
        status=status,
        summary=summary,
        tree=tree,
        holds_up=tuple(map(str, _outermost(graph, asked))),
        findings=tuple({(each.id, each.title): each for each in shown}.values()),
    )


def _judge_waiting(
    asked: KubeObject, tree: Blocker, findings: Sequence[Finding]
) -> tuple[Status, str]:
    ends = {each.end for each in tree.walk()}
    if alarm := next((each for each in findings if each.is_alarm), None):
        cycle = " in a cycle" if "cycle" in ends else ""
        return "stuck", f"{asked} is stuck{cycle}. {alarm.title}."
    if findings:
        return "waiting", f"{asked} may be stuck. A lead: {findings[0].title}."
    if "open" in ends:
        return "waiting", f"{asked} is waiting, and the input does not show why."
    return "waiting", f"{asked} is waiting, but no rule calls it stuck. It may need more time."


def _judge_idle(
    asked: KubeObject, graph: BlockerGraph, tree: Blocker, findings: Sequence[Finding]
) -> tuple[Status, str]:
    """Judge an object that waits for nothing."""
    if not asked.row and (asked.presence == "absent" or tree.state == "does not exist"):
        return "not-stuck", f"{asked} does not exist."
    if tree.end == "open" or not asked.row:
        return "unknown", f"The input shows too little of {asked} to tell whether it is stuck."
    if not graph.waiters(asked) and not sign_of_health(asked):
        return "unknown", f"Nothing is seen to hold up {asked}, but nothing shows that it is well."
    if graph.waiters(asked):
        return "not-stuck", f"Nothing in the input holds up {asked}, but others wait for it."
    but = ", but a finding is about it" if findings else ""
    return "not-stuck", f"Nothing in the input holds up {asked}{but}."


def _outermost(graph: BlockerGraph, asked: KubeObject) -> list[KubeObject]:
    """Return the objects that wait for `asked`, directly or not, and that nothing waits for."""
    return [each for each in reachable([asked], graph.waiters) if not graph.waiters(each)]
