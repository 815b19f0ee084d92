"""The graph's roots, chains and cycles, with waits that the test gives."""

from analyzer.signals.blockers import BlockerGraph, Wait
from analyzer.signals.blockers.wait import WaitCheck
from analyzer.signals.snapshot import Snapshot
from analyzer.tables import Tables


def graph(edges, reported="", last_resort="", if_blocked=""):
    """`edges` maps a stuck object's name to the names that it waits for, each one letter."""
    snapshot = Snapshot(Tables({}, {}), ())
    snapshot.objects = [snapshot.get("Thing", None, name) for name in edges]

    def find(thing):
        if thing.name not in edges:
            return None
        on = {snapshot.get("Thing", None, name): None for name in edges[thing.name]}
        return Wait(
            "stuck",
            on=on,
            rule="rule" if thing.name in reported else None,
            is_last_resort=thing.name in last_resort,
            only_if_blocked=thing.name in if_blocked,
        )

    return BlockerGraph(snapshot, [WaitCheck(None, find)])


def names(objects):
    return "".join(each.name for each in objects)


def test_the_root_is_the_last_object_that_a_rule_reports():
    found = graph({"a": "b", "b": "c", "c": "d", "d": "", "x": "c"}, reported="bc")
    [root] = found.roots["rule"]
    assert (root.object.name, names(root.blocked), root.is_in_cycle) == ("c", "bxa", False)
    assert names(found.chain(root.object)) == "abcd"


def test_a_chain_ends_openly_at_an_object_that_is_not_in_the_input():
    found = graph({"a": "z"}, reported="a")
    states = found.chain_states(found.roots["rule"][0].object)
    assert [(each.name, each.state) for each in states] == [
        ("a", "stuck"),
        ("z", "not in the input"),
    ]


def test_a_cycle_is_one_root():
    found = graph({"x": "a", "a": "b", "b": "c", "c": "a"}, reported="ab")
    [root] = found.roots["rule"]
    assert (root.object.name, root.is_in_cycle) == ("a", True)
    assert names(found.chain(root.object)) == "xabc"


def test_a_cycle_with_a_way_out_is_not_the_root():
    [root] = graph({"a": "b", "b": "ac", "c": ""}, reported="abc").roots["rule"]
    assert root.object.name == "c"


def test_a_last_resort_is_the_root_only_if_nothing_else_is():
    found = graph({"a": "b", "b": "", "x": "y", "y": ""}, reported="aby", last_resort="by")
    assert names(root.object for root in found.roots["rule"]) == "ay"


def test_an_object_that_looks_healthy_is_stuck_only_through_another():
    found = graph({"a": "b", "b": "c", "c": "", "x": "y", "y": "x"}, if_blocked="abxy")
    assert names(found.waits) == "abc"


def test_a_chain_starts_at_what_is_stuck_rather_than_at_what_looks_healthy():
    found = graph({"a": "b", "b": "r", "x": "r", "r": ""}, reported="r", if_blocked="ab")
    assert names(found.chain(found.roots["rule"][0].object)) == "xr"
