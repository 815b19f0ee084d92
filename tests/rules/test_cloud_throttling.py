"""All inputs are synthetic."""

import pytest
from manifests import listing, upgrade
from node_inputs import ETCD_ONLY, event, goroutine
from support import alarms, check, found, klog, load

RULE = "cloud-throttling"
AZURE = "compute.VirtualMachinesClient#Get: Failure responding to request: StatusCode=429"
AWS = "error describing volumes: RequestLimitExceeded: Request limit exceeded."


def run(folder, lines, others=None, **options):
    files = {"kube-controller-manager.log": [*lines, klog(9000, "synced")], **(others or {})}
    return load(folder, files, rules=[RULE], **options)


def repeated(error, seconds=600):
    return [klog(second, error, "E") for second in range(0, seconds + 1, 30)]


@pytest.mark.parametrize(
    ("cloud", "error"),
    [
        ("azure", AZURE),
        ("azure", "Retriable: true, RetryAfter: 0s, HTTPStatusCode: 429, RawError: {}"),
        ("azure", 'azure cloud provider throttled for operation VMSSGet with reason "client throttled"'),
        ("aws", AWS),
        ("aws", "operation error ELB: DescribeTags, api error Throttling: Rate exceeded"),
        ("gcp", "googleapi: Error 403: Rate Limit Exceeded, rateLimitExceeded"),
        ("gcp", "Quota exceeded for quota metric 'Queries' and limit 'Queries per minute'"),
    ],
)  # fmt: skip
def test_hit(tmp_path, cloud, error):
    [finding] = alarms(run(tmp_path, repeated(error)), RULE)
    facts = finding.facts
    assert (facts["cloud"], facts["refusals"], facts["duration_seconds"]) == (cloud, 21, 600)
    assert bool(finding.advice.fixes) == (cloud == "azure")


def test_hit_one_long_retry_after(tmp_path):
    [finding] = alarms(run(tmp_path, [klog(0, f"{AZURE}, Retry-After: 900")]), RULE)
    assert finding.facts["longest_wait_seconds"] == 900


def test_hit_in_a_counted_event(tmp_path):
    events = listing(event("FailedAttachVolume", 900, first=0, count=40, message=AWS))
    [finding] = alarms(load(tmp_path, {"events.json": events}, rules=[RULE]), RULE)
    assert (finding.facts["refusals"], finding.facts["duration_seconds"]) == (40, 900)


def test_a_pasted_event_counts_once(tmp_path):
    table = [
        "LAST SEEN   TYPE      REASON   OBJECT    MESSAGE",
        f"5m          Warning   Failed   pod/web   {AWS}",
    ]
    [finding] = found(load(tmp_path, {"paste.txt": table}, rules=[RULE]), RULE)
    assert finding.facts["refusals"] == 1


def test_hit_in_a_dump(tmp_path):
    dump = goroutine(4, 10, "github.com/Azure/go-autorest/autorest.DelayWithRetryAfter", "main.get")
    [finding] = alarms(load(tmp_path, {"dump": dump}, rules=[RULE]), RULE)
    assert (finding.facts["cloud"], finding.facts["longest_wait_seconds"]) == ("azure", 600)


def test_near_miss_a_short_episode(tmp_path):
    assert [each.severity for each in found(run(tmp_path, repeated(AWS, 90)), RULE)] == ["low"]


def test_an_episode_within_an_upgrade_is_low(tmp_path):
    case = run(tmp_path, repeated(AWS), {"version.json": listing(upgrade(-600, 3600))}, year=2024)
    assert [each.severity for each in found(case, RULE)] == ["low"]


@pytest.mark.parametrize(
    "error",
    [
        "upload rejected: 429 Too Many Requests",
        "googleapi: Error 403: QUOTA_EXCEEDED - Quota 'CPUS' exceeded",
        'azure cloud provider rate limited(read) for operation "VMGet"',
        "chat notification failed: RATE_LIMIT_EXCEEDED",
        "Failed to pull image: StatusCode=429",
    ],
)
def test_other_limits(tmp_path, error):
    assert not found(run(tmp_path, repeated(error)), RULE)


def test_healthy_controller(tmp_path):
    routine = [klog(second, "synced") for second in range(0, 600, 30)]
    assert check(run(tmp_path, routine), RULE).status == "clear"


@pytest.mark.parametrize(("version", "status"), [("1.17.9", "missing"), ("4.5.1", "present")])
def test_fixed_version(tmp_path, version, status):
    [finding] = alarms(run(tmp_path, repeated(AZURE), cluster_version=version), RULE)
    assert finding.advice.fix_status == status


def test_missing_input(tmp_path):
    assert check(load(tmp_path, ETCD_ONLY, rules=[RULE]), RULE).status == "not_checked"


def test_a_kubelets_log_does_not_clear_it(tmp_path):
    files = {"kubelet.log": [klog(second, "SyncLoop") for second in range(0, 900, 100)]}
    assert check(load(tmp_path, files, rules=[RULE]), RULE).status == "not_checked"


def test_an_excerpt_is_a_lead_that_names_the_call_and_its_delay(tmp_path):
    call = "AWS request (ec2::DescribeVolumes)"
    lines = [
        klog(0, f"Got RequestLimitExceeded error on {call}", "W"),
        klog(1, f"Inserting delay before {call} to avoid RequestLimitExceeded: 21s", "W"),
    ]
    [finding] = found(load(tmp_path, {"paste.txt": lines}, rules=[RULE]), RULE)
    assert finding.title == "AWS throttled DescribeVolumes calls and made them wait 21 s"
    assert (finding.severity, finding.confidence) == ("medium", "possible")
