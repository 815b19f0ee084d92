"""Copies count once and moments stay apart. All input here is synthetic."""

from parsing import as_json, as_yaml, event, listed, machine, node, parse_and_merge, pod
from support import at

from analyzer.kinds import MACHINES, NODES, PODS
from analyzer.parsers.manifests import count_objects
from analyzer.schema.objects import EVENTS

HEADER = "LAST SEEN   TYPE     REASON         OBJECT          MESSAGE\n"


def table(*ages):
    row = "Normal   NodeNotReady   node/worker-1   Node worker-1 status is now: NodeNotReady\n"
    return HEADER + "".join(f"{age}   {row}" for age in ages)


def logged(seconds, path="manager.log", **changes):
    return {
        **{"path": path, "line": seconds + 1, "listing": path, "form": "log", "count": 1},
        **{"namespace": "default", "kind": "Node", "name": "worker-1", "reason": "NodeNotReady"},
        "message": "Node worker-1 status is now: NodeNotReady",
        "first_time": at(seconds + 0.4),
        "time": at(seconds + 0.4),
        **changes,
    }


def events_in(parsed):
    return count_objects(parsed.frames)["events"]


def test_the_newest_copy_of_an_event_wins():
    files = {"a": as_yaml(event(count=1)), "b": as_json(event(count=4, last=300))}
    assert parse_and_merge(files).rows(EVENTS, "path count time") == [("b", 4, at(300))]


def test_an_older_copy_keeps_the_time_that_the_newer_one_folded_away():
    files = {"a": as_yaml(event(count=2, last=100)), "b": as_json(event(count=4, last=300))}
    parsed = parse_and_merge(files)
    assert parsed.rows(EVENTS, "path count first_time time") == [
        ("a", 1, at(100), at(100)),
        ("b", 3, at(0), at(300)),
    ]
    assert events_in(parsed) == 1


def test_events_that_only_look_alike_stay_apart():
    assert events_in(parse_and_merge({"a": as_yaml(listed(event(1), event(2)))})) == 2


def test_events_with_no_uid_merge_across_files_only():
    twice = as_json({"items": [{"lastTimestamp": "2024-03-05T10:00:00Z", "reason": "Failed"}] * 2})
    assert events_in(parse_and_merge({"a": twice, "b": twice})) == 2


def test_log_lines_add_only_the_occurrences_that_the_object_cannot_time():
    lines = [logged(0), logged(100), logged(100, "copy.log"), logged(300), logged(900)]
    parsed = parse_and_merge({"a": as_yaml(event(count=3, last=300))}, extra={EVENTS: lines})
    assert parsed.rows(EVENTS, "form count time") == [
        ("log", 1, at(100.4)),
        ("object", 2, at(300)),
        ("log", 1, at(900.4)),
    ]
    assert events_in(parsed) == 2


def test_the_same_words_in_another_namespace_are_another_event():
    parsed = parse_and_merge({"a": as_yaml(event())}, extra={EVENTS: [logged(0, namespace="shop")]})
    assert events_in(parsed) == 2


def test_undated_table_adds_only_the_rows_that_the_objects_lack():
    assert events_in(parse_and_merge({"a": as_yaml(event()), "b": table("5m")})) == 1
    assert events_in(parse_and_merge({"a": as_yaml(event()), "b": table("50m", "5m")})) == 2


def test_dated_table_is_a_copy_only_if_the_times_agree():
    files, origins = {"a": as_yaml(event())}, {"b": {"taken_at": at(3600)}}
    assert events_in(parse_and_merge({**files, "b": table("60m")}, origins)) == 1
    assert events_in(parse_and_merge({**files, "b": table("5m")}, origins)) == 2


def test_later_table_shows_a_repeat_of_a_known_event():
    files = {"a": as_yaml(event()), "b": table("5m (x2 over 60m)")}
    parsed = parse_and_merge(files, {"b": {"taken_at": at(3600)}})
    assert parsed.rows(EVENTS, "form count first_time time") == [
        ("object", 1, at(0), at(0)),
        ("table", 1, at(3300), at(3300)),
    ]
    assert events_in(parsed) == 1


def test_two_tables_of_one_bundle_show_each_event_once():
    origins = dict.fromkeys("ab", {"gather": "bundle"})  # noqa: RUF024
    assert (
        events_in(parse_and_merge({"a": table("9m", "5m"), "b": table("9m", "5m")}, origins)) == 2
    )


def test_a_pod_in_a_list_and_in_its_own_file_is_one_row():
    files = {"pods.yaml": as_yaml(listed(pod())), "web-1.yaml": as_yaml(pod())}
    assert len(parse_and_merge(files)[PODS]) == 1


def test_a_node_that_comes_back_keeps_each_turn():
    watch = "".join(as_json(node(ready=each)) for each in ("True", "True", "Unknown", "True"))
    parsed = parse_and_merge({"a": watch, "b": watch})
    assert parsed.rows(NODES, "path ready") == [("a", "True"), ("a", "Unknown"), ("a", "True")]
    assert count_objects(parsed.frames)["nodes"] == 1


def test_two_listings_of_machines_stay_whole_and_a_copy_of_one_goes():
    before = listed(machine("a-1"), machine("a-2", None))
    after = listed(machine("a-1"), machine("a-2"))
    parsed = parse_and_merge({"a": as_yaml(before), "b": as_json(before), "c": as_yaml(after)})
    assert parsed.rows(MACHINES, "path name") == [("a", "a-1"), ("a", "a-2"), ("c", "a-1"), ("c", "a-2")]  # fmt: skip
    assert count_objects(parsed.frames)["machines"] == 2


def test_a_file_for_each_machine_is_one_listing_unless_a_name_repeats():
    files = {f"machines/{name}": as_yaml(machine(name)) for name in ("a-1", "a-2")}
    assert parse_and_merge(files)[MACHINES]["listing"].n_unique() == 1
    files["machines/later"] = as_yaml(machine("a-1", "Deleting"))
    assert parse_and_merge(files)[MACHINES]["listing"].n_unique() == 3


def test_file_order_changes_nothing():
    files = {
        "a": as_yaml(listed(event(), node(), machine(), pod())),
        "b": as_json(listed(event(count=2, last=50), node(), machine(), pod())),
        "c": table("9m", "5m", "1m"),
        "d": table("9m", "5m", "1m"),
    }
    forward, backward = parse_and_merge(files), parse_and_merge(dict(reversed(files.items())))
    assert all(forward[each].equals(backward[each]) for each in (EVENTS, NODES, MACHINES, PODS))


def test_counts_of_nothing():
    assert count_objects({}) == {"events": 0, "nodes": 0, "machines": 0}


def test_every_row_of_a_watch_of_machines_stays():
    rows = ["NAME   PHASE          TYPE   REGION   ZONE   AGE", "a-1    " + " " * 38 + "0s"]
    rows += ["a-1    " + " " * 38 + "3m", "a-1    Provisioning   " + " " * 23 + "3m5s"]
    parsed = parse_and_merge({"a": "\n".join(["$ oc get machines -w", *rows])})
    assert parsed.rows(MACHINES, "phase age_seconds") == [(None, 0), (None, 180), ("Provisioning", 185)]  # fmt: skip
    assert count_objects(parsed.frames)["machines"] == 1
