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
    ("    message: 'container has runAsNonRoot and image will run as root'", "container-config"),
    ("    message: '0/3 nodes are available: 3 Insufficient memory.'", "pod-unschedulable"),
]


@pytest.mark.parametrize(("message", "rule"), MESSAGES)
def test_a_message_pasted_alone_gives_a_lead(tmp_path, message, rule):
    first = load(tmp_path, {"paste.txt": [message]}).findings[0]
    assert (first.rule, first.confidence) == (rule, "possible")


def test_the_same_words_in_a_programs_log_are_no_event(tmp_path):
    log = [klog(seconds, 'Error: secret "db" not found') for seconds in range(3)]
    assert not found(load(tmp_path, {"operator.log": log}), "container-config")


@pytest.mark.parametrize(
    ("age", "reason", "confidence"),
    [
        ("61s (x23 over 34m)", "FailedAttachVolume", "probable"),
        ("15m (x9 over 34m)", "FailedAttachVolume", "possible"),
        ("20s (x4 over 3m)", "FailedAttachVolume", "possible"),
        ("61s (x23 over 34m)", "Unhealthy", "possible"),
    ],
)
def test_a_descriptions_events_are_an_alarm_while_they_repeat(tmp_path, age, reason, confidence):
    message = {
        "FailedAttachVolume": 'AttachVolume.Attach failed for volume "pvc-1" : not authorized',
        "Unhealthy": "Readiness probe failed: HTTP probe failed with statuscode: 503",
    }[reason]
    rows = [
        ("Type", "Reason", "Age", "From", "Message"),
        ("Normal", "Scheduled", "34m", "scheduler", "Successfully assigned db/pg-0 to worker-1"),
        ("Warning", reason, age, "kubelet", message),
    ]
    table = ["  {:9}{:20}{:21}{:11}{}".format(*row) for row in rows]
    [finding] = load(tmp_path, {"paste.txt": ["Events:", *table]}).findings
    assert (finding.confidence, finding.subject.namespace) == (confidence, "db")


def test_a_rules_lead_is_shown_instead_of_a_general_one_on_the_same_line(tmp_path):
    error = 'Error: UPGRADE FAILED: Internal error occurred: failed calling webhook "check.example.com": failed to call webhook: Post "https://check.shop.svc:443/v1?timeout=10s": context deadline exceeded'
    case = load(tmp_path, {"paste.txt": ["$ helm upgrade shop ./chart", error]})
    assert found(case, "fatal-exit")
    assert "Lead: MEDIUM  Webhook check.example.com" in case.render("text")
