import pytest
from support import found, klog, load

MESSAGES = [
    ("0/3 nodes are available: 3 Insufficient cpu.", "pod-unschedulable"),
    ("Warning FailedScheduling 0/3 nodes are available: 3 Too many pods.", "pod-unschedulable"),
    ('Failed to pull image "example.com/web:9": example.com/web:9: not found', "image-pull"),
    ('Error: secret "db" not found', "container-config"),
    ("Failed to create pod sandbox: no IP addresses available in range set", "sandbox-failed"),
    ("Readiness probe failed: HTTP probe failed with statuscode: 503", "probe-failing"),
    ("Readiness probe failed: the server is not ready.", "probe-failing"),
    ("0/4 nodes are available: 2 node(s) were unschedulable.", "pod-unschedulable"),
    ("Back-off restarting failed container web in pod web-0_shop(1234)", "crash-loop"),
    ('Error creating: pods "web-0" is forbidden: exceeded quota: compute', "pods-not-created"),
]


@pytest.mark.parametrize(("message", "rule"), MESSAGES)
def test_a_message_pasted_alone_gives_a_lead(tmp_path, message, rule):
    first = load(tmp_path, {"paste.txt": [message]}).findings[0]
    assert (first.rule, first.confidence) == (rule, "possible")


def test_the_same_words_in_a_programs_log_are_no_event(tmp_path):
    log = [klog(seconds, 'Error: secret "db" not found') for seconds in range(3)]
    assert not found(load(tmp_path, {"operator.log": log}), "container-config")
