"""All inputs are synthetic."""

import pytest
from node_inputs import API, ETCD_ONLY, goroutine
from support import alarms, check, found, klog, load

RULE = "client-throttling"
REASON = "client-side throttling, not priority and fairness"
WAITED = f"Waited for {{}} due to {REASON}, request: GET:{API}/api/v1/pods"
LIMITER = "client rate limiter Wait returned an error"


def run(folder, said, seconds=600, **options):
    lines = [klog(at, said) for at in range(0, seconds + 1, 10)]
    return load(folder, {"kube-controller-manager.log": lines}, rules=[RULE], **options)


@pytest.mark.parametrize(
    "form",
    [
        f"Throttling request took {{}}, request: GET:{API}/api/v1/pods",
        WAITED,
        f'"Waited before sending request" delay="{{}}" reason="{REASON}" verb="GET"',
    ],
)
def test_hit(tmp_path, form):
    [finding] = alarms(run(tmp_path, form.format("24.5s")), RULE)
    assert finding.subject.name == "kube-controller-manager"
    assert (finding.facts["longest_wait_seconds"], finding.facts["duration_seconds"]) == (24.5, 600)


def test_hit_one_very_long_wait(tmp_path):
    [finding] = alarms(run(tmp_path, WAITED.format("1m30.2s"), 0), RULE)
    assert finding.facts["longest_wait_seconds"] == 90.2


def test_hit_requests_that_the_limiter_refuses(tmp_path):
    case = run(tmp_path, f"{LIMITER}: rate: Wait(n=1) would exceed context deadline")
    assert [each.confidence for each in alarms(case, RULE)] == ["probable"]


def test_hit_in_a_dump(tmp_path):
    frames = (
        "golang.org/x/time/rate.(*Limiter).wait",
        "k8s.io/client-go/rest.(*Request).tryThrottle",
    )
    [finding] = alarms(load(tmp_path, {"dump": goroutine(3, 4, *frames)}, rules=[RULE]), RULE)
    assert finding.facts["longest_wait_seconds"] == 240


def test_near_miss_a_short_queue(tmp_path):
    lines = [*(klog(at, WAITED.format("11.2s")) for at in (0, 10, 20, 30)), klog(600, "synced")]
    case = load(tmp_path, {"kube-controller-manager.log": lines}, rules=[RULE])
    assert [each.severity for each in found(case, RULE)] == ["low"]


def test_a_deadline_that_had_already_passed(tmp_path):
    assert not found(run(tmp_path, f"{LIMITER}: context deadline exceeded"), RULE)


@pytest.mark.parametrize("wait", ["196.8ms", "1.19s", "4.7s"])
def test_healthy_waits(tmp_path, wait):
    assert check(run(tmp_path, WAITED.format(wait)), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, ETCD_ONLY, rules=[RULE]), RULE).status == "not_checked"


def test_discovery_that_is_repeated_for_ever(tmp_path):
    said = WAITED.format("11.2s").replace("/api/v1/pods", "/apis/shop.example.com/v1?timeout=32s")
    assert not found(run(tmp_path, said), RULE)


def test_a_few_seconds_of_log_do_not_clear_it(tmp_path):
    assert check(run(tmp_path, "synced", 20), RULE).status == "not_checked"


def test_a_client_with_no_name(tmp_path):
    lines = [klog(at, WAITED.format("20s")) for at in range(0, 300, 10)]
    [finding] = alarms(load(tmp_path, {"paste.txt": lines}, rules=[RULE]), RULE)
    assert finding.title.startswith("A client's own rate limiter delayed its requests by up to 20")
    assert [step.command for step in finding.advice.confirm] == [None]


@pytest.mark.parametrize(
    "said", [WAITED.format("5.5s"), WAITED.format("1m10s").replace("/api/v1/pods", "/apis/apps/v1")]
)
def test_a_usual_wait_in_a_short_excerpt_is_a_lead(tmp_path, said):
    [lead] = found(run(tmp_path, said, 10), RULE)
    assert (lead.severity, lead.confidence) == ("low", "possible")
