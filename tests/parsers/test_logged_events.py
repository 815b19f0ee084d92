"""Events in logs, through the whole reader. All input here is synthetic."""

import pytest
from parsing import as_yaml, event
from support import at, klog, load, pod_log

from analyzer.parsers.logged_events import LOGGED_EVENT, events_from_logs

REFERENCE = (
    'Event(v1.ObjectReference{Kind:"Node", Namespace:"", Name:"worker-1", UID:"u", FieldPath:""})'
)
OLD = (
    f"{REFERENCE}: type: 'Normal' reason: 'NodeNotReady' Node worker-1 status is now: NodeNotReady"
)
NEW = '"Event occurred" object="shop/web-1" fieldPath="" kind="Pod" apiVersion="v1" type="Warning" reason="Failed"'


def events(tmp_path, *messages, **files):
    lines = [pod_log(60 * n, klog(60 * n, each)) for n, each in enumerate(messages)]
    return load(tmp_path, {"manager.log": lines, **files}, rules=["node-not-ready"]).events


@pytest.mark.parametrize(
    ("message", "row"),
    [
        (OLD, ("default", "Node", "worker-1", "Normal", "NodeNotReady", "Node worker-1 status is now: NodeNotReady")),
        (f"{REFERENCE}: type: 'Normal' reason: 'Odd' says reason=\"x\" kind=\"Pod\"", ("default", "Node", "worker-1", "Normal", "Odd", 'says reason="x" kind="Pod"')),
        (NEW + r' message="pull \"a\\b\""', ("shop", "Pod", "web-1", "Warning", "Failed", 'pull "a\\b"')),
        (NEW.replace("object=", 'logger="x" object=') + ' message=""', ("shop", "Pod", "web-1", "Warning", "Failed", "")),
    ],
)  # fmt: skip
def test_both_styles(tmp_path, message, row):
    found = events(tmp_path, message)
    assert found.select("namespace", "kind", "name", "type", "reason", "message").rows() == [row]
    assert found.select("form", "time", "line").rows() == [("log", at(0), 1)]


def test_a_quoted_event_is_no_occurrence(tmp_path):
    assert events(tmp_path, f'"Unable to write event" event="{OLD}"').is_empty()


def test_an_event_that_is_also_an_object_counts_once(tmp_path):
    found = events(tmp_path, OLD, OLD, **{"events.yaml": as_yaml(event())})
    assert found.select("form", "time").rows() == [("object", at(0)), ("log", at(60))]


def test_message_of_several_lines(tmp_path):
    lines = [klog(0, NEW + " message=<"), "\tfirst", "\tsecond", " >", klog(1, "Next")]
    case = load(tmp_path, {"manager.log": lines}, rules=["node-not-ready"])
    assert case.events["message"].to_list() == ["first\nsecond"]


def test_records_that_lost_their_fields_are_no_events():
    hits = LOGGED_EVENT.table.frame([{"path": "manager.log", "line": 1, "count": 50_000}])
    assert events_from_logs(hits).is_empty()
