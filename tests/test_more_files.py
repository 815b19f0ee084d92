"""More files from the same cluster never hide a fault that an object states."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from manifests import condition, ended, listing, operator, operator_event, pod, running, table
from node_inputs import NO_ROUTE, chatter, event, failing, kubelet, node, outage
from support import alarms, klog, load, pod_log

RULES = ["node-not-ready", "operator-degraded", "crash-loop", "oom-kill"]
LOOPING, KILLED = "web-6d4cf56db6-x7k2p", "cart-7d9c5b6f48-x2k4p"
BACK_OFF = {"waiting": {"reason": "CrashLoopBackOff"}}
DOWN_SINCE = -2400

# Listed at time 0.
OBJECTS = listing(
    node("Unknown", DOWN_SINCE, heartbeat=DOWN_SINCE - 40),
    node("True", -864000, "worker-2", heartbeat=-5),
    operator("dns", condition("Degraded", "True", -7200, "no pods are available")),
    pod(LOOPING, BACK_OFF, ended(-100, -90), restarts=9, on="worker-2"),
    pod(KILLED, running(-59), ended(-260, -60, 137, "OOMKilled"), restarts=3, on="worker-2"),
)

past = st.integers(-200_000, DOWN_SINCE - 1000)
zone = st.sampled_from([0, 8 * 3600, -5 * 3600, 19800])


def repeated_event(first, late):
    return listing(event("NodeNotReady", DOWN_SINCE + late, first=first, count=3))


def logged_outage(start, offset):
    said = '"Recording event message for node" node="worker-1" event="{}"'
    changes = (0, "NodeNotReady"), (200, "NodeReady")
    return [kubelet(start + offset + after, said.format(reason)) for after, reason in changes]


def event_table(minutes):
    return table(
        ("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"),
        (f"{minutes + 2}m", "Normal", "NodeNotReady", "node/worker-1", "NodeNotReady"),
        (f"{minutes}m", "Normal", "NodeReady", "node/worker-1", "NodeReady"),
    )


def recovered_operator(time):
    said = "Status for clusteroperator/dns changed: Degraded changed from True to False"
    return listing(operator_event(time, "OperatorStatusChanged", said, "dns"))


FILES = st.one_of(
    st.builds(repeated_event, past, st.integers(0, 30)),
    st.builds(logged_outage, past, zone),
    st.builds(event_table, st.integers(45, 170)),
    st.builds(recovered_operator, st.integers(-200_000, -8000)),
    past.map(lambda time: listing(*outage(time, time + 300))),
    past.map(lambda time: listing(node("True", time - 900, heartbeat=time))),
    zone.map(lambda offset: chatter(offset - 600, offset, "worker-2")),
    zone.map(lambda offset: failing(DOWN_SINCE + offset, offset, NO_ROUTE, every=60)),
    st.integers(-9999, 300_000).map(lambda time: listing(pod("agent-0", running(time), on="w3"))),
    st.integers(-9999, 300_000).map(lambda time: [pod_log(time, klog(time, "tick"))]),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@example({"a": logged_outage(-3400, 8 * 3600), "b": event_table(45)})
@given(st.dictionaries(st.sampled_from(["a", "b", "y", "z"]), FILES, min_size=2))
def test_more_files_hide_no_stated_fault(tmp_path_factory, files):
    case = load(tmp_path_factory.mktemp("case"), {"objects.json": OBJECTS, **files}, rules=RULES)
    current = {rule: [each for each in alarms(case, rule) if each.ongoing] for rule in RULES}
    assert [rule for rule in RULES if not current[rule]] == []
    [down] = current["node-not-ready"]
    assert down.facts["duration_seconds"] == pytest.approx(-DOWN_SINCE, abs=600)
