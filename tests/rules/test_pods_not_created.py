"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import condition, event, resource, table
from shop import (
    HASH,
    NOW,
    case_of,
    chain,
    counts,
    deployment,
    failed_create,
    refused,
    webhook,
    workload,
)
from support import alarms, check, found, klog, load

RULE = "pods-not-created"
FORBIDDEN = 'pods "web-" is forbidden: '
QUOTA = f"{FORBIDDEN}exceeded quota: compute, requested: requests.cpu=500m, used: requests.cpu=1900m, limited: requests.cpu=2"
ACCOUNT = (
    f'{FORBIDDEN}error looking up service account shop/runner: serviceaccount "runner" not found'
)
SCC = (
    f"{FORBIDDEN}unable to validate against any security context constraint: "
    '[provider "anyuid": Forbidden: not usable by user or serviceaccount, provider restricted-v2: '
    ".containers[0].runAsUser: Invalid value: 0: must be in the ranges: [1000, 1999], "
    'provider "privileged": Forbidden: not usable by user or serviceaccount]'
)


def quota(used, hard="2", name="requests.cpu"):
    status = {"used": {name: used}, "hard": {name: hard}}
    return resource("v1", "ResourceQuota", "compute", "shop", 0, status=status)


def account(name):
    return resource("v1", "ServiceAccount", name, "shop", 0)


def notes(finding):
    return " | ".join(finding.evidence["note"])


@pytest.mark.parametrize(
    ("message", "cause", "title", "last"),
    [
        (QUOTA, "quota", "Quota compute has no requests.cpu left", "ResourceQuota/compute"),
        (f"{FORBIDDEN}failed quota: compute: must specify limits.cpu for: app", "quota", "lack of requests", "ResourceQuota/compute"),
        (f"{FORBIDDEN}insufficient quota to match these scopes: [{{PriorityClass In [high]}}]", "quota", "refuses to create", f"ReplicaSet/web-{HASH}"),
        (ACCOUNT, "service-account", "ServiceAccount runner is missing", "ServiceAccount/runner"),
        ('No API token found for service account "runner", retry after the token is created', "service-account", "has no token", "ServiceAccount/runner"),
        (f'{FORBIDDEN}violates PodSecurity "baseline:v1.30": host namespaces (hostPID=true)', "pod-security", "level baseline", "Namespace/shop"),
        (SCC, "pod-security", "No security context constraint", f"ReplicaSet/web-{HASH}"),
        (f"{FORBIDDEN}PodSecurityPolicy: unable to admit pod: []", "pod-security", "No PodSecurityPolicy", f"ReplicaSet/web-{HASH}"),
        (f"{FORBIDDEN}[minimum cpu usage per Pod is 100m.  No request is specified]", "limit-range", "A LimitRange", f"ReplicaSet/web-{HASH}"),
        (f"{FORBIDDEN}cpu max limit to request ratio per Container is 2, but provided ratio is 4.000000", "limit-range", "A LimitRange", f"ReplicaSet/web-{HASH}"),
        ('admission webhook "pods.example.com" denied the request: exceeded quota: team', "denied", "Webhook pods.example.com denies", "ValidatingWebhookConfiguration/guard-config"),
        (f"{FORBIDDEN}ValidatingAdmissionPolicy 'no-latest' with binding 'all' denied request: tag", "denied", "Policy no-latest", "ValidatingAdmissionPolicy/no-latest"),
        (f"{FORBIDDEN}no PriorityClass with name high was found", "denied", "refuses to create", f"ReplicaSet/web-{HASH}"),
        ('Pod "web-x" is invalid: spec.containers[0].volumeMounts[0].name: Not found: "data"', "invalid-spec", "invalid", f"ReplicaSet/web-{HASH}"),
    ],
)  # fmt: skip
def test_each_cause_is_named(tmp_path, message, cause, title, last):
    [finding] = alarms(case_of(tmp_path, *refused("web", message), webhook()), RULE)
    assert (finding.facts["cause"], finding.severity) == (cause, "high")
    assert title in finding.title
    assert (chain(finding)[0], chain(finding)[-1]) == ("Deployment/web", last)
    assert finding.advice.now


def test_one_quota_is_one_finding_with_its_figures(tmp_path):
    case = case_of(tmp_path, *refused("web", QUOTA), *refused("cart", QUOTA), quota("1900m"))
    [finding] = alarms(case, RULE)
    assert (finding.subject.kind, finding.subject.name) == ("ResourceQuota", "compute")
    assert finding.facts["requested"] == {"requests.cpu": "500m"}
    assert "requests.cpu: 1900m of 2 used" in notes(finding)


def test_only_the_constraints_that_matter_are_quoted(tmp_path):
    [finding] = alarms(case_of(tmp_path, *refused("web", SCC)), RULE)
    assert notes(finding).endswith("Invalid value: 0: must be in the ranges: [1000, 1999]")
    assert "not usable" not in notes(finding)
    assert finding.advice.now[0].command == "oc -n shop edit deployment/web"


def test_the_limit_range_that_sets_the_bound_is_named(tmp_path):
    ranges = [
        resource("v1", "LimitRange", name, "shop", 0, spec={"limits": [{"max": {"memory": most}}]})
        for name, most in (("large", "8Gi"), ("small", "1Gi"))
    ]
    message = f"{FORBIDDEN}maximum memory usage per Container is 1Gi, but limit is 3Gi"
    [finding] = alarms(case_of(tmp_path, *refused("web", message), *ranges), RULE)
    assert chain(finding)[-1] == "LimitRange/small"


def test_a_misspelt_service_account_gets_the_nearest(tmp_path):
    [finding] = alarms(case_of(tmp_path, *refused("web", ACCOUNT), account("runners")), RULE)
    assert "ServiceAccount shop/runners exists" in notes(finding)


def test_the_newest_event_overrides_the_first_error_in_the_condition(tmp_path):
    later = failed_create(f"ReplicaSet/web-{HASH}", f"Error creating: {QUOTA}")
    [finding] = alarms(case_of(tmp_path, *refused("web", ACCOUNT), later), RULE)
    assert finding.facts["cause"] == "quota"


@pytest.mark.parametrize(
    ("message", "repair"), [(QUOTA, quota("1900m", "4")), (ACCOUNT, account("runner"))]
)
def test_a_repaired_cause_is_no_alarm(tmp_path, message, repair):
    [finding] = found(case_of(tmp_path, *refused("web", message), repair), RULE)
    assert finding.severity == "low"
    assert "not been retried" in finding.title


@pytest.mark.parametrize(
    ("controller", "message"),
    [
        (workload("StatefulSet", "web", 2), f"create Pod web-0 in StatefulSet web failed error: {QUOTA}"),
        (workload("DaemonSet", "web", status={"desiredNumberScheduled": 3}), f"Error creating: {QUOTA}"),
        ({**workload("Job", "web"), "apiVersion": "batch/v1"}, f"Error creating: {QUOTA}"),
        ({**workload("ReplicationController", "web"), "apiVersion": "v1"}, f"Error creating: {QUOTA}"),
    ],
)  # fmt: skip
def test_controllers_that_only_raise_an_event(tmp_path, controller, message):
    about = f"{controller['kind']}/web"
    claim = event(NOW - 60, "SuccessfulCreate", "create Claim data-web-0 Pod web-0", about, "shop")
    [finding] = alarms(case_of(tmp_path, controller, failed_create(about, message), claim), RULE)
    assert chain(finding) == [about, "ResourceQuota/compute"]
    assert notes(finding).startswith("exceeded quota")


def test_a_stateful_set_that_went_on_after_a_refusal_waits_for_something_else(tmp_path):
    about = "StatefulSet/web"
    case = case_of(
        tmp_path,
        workload("StatefulSet", "web", 3, status=counts(1, 0)),
        failed_create(about, QUOTA, until=NOW - 300),
        event(NOW - 200, "SuccessfulCreate", "create Pod web-0 successful", about, "shop"),
    )
    assert not found(case, RULE)


def test_old_refusals_a_full_quota_and_a_new_namespace_are_healthy(tmp_path):
    case = case_of(
        tmp_path,
        *deployment("web", status=counts(1)),
        failed_create(f"ReplicaSet/web-{HASH}", QUOTA),
        quota("2"),
        *refused("cart", ACCOUNT, since=NOW - 3),
    )
    assert (check(case, RULE).status, check(case, RULE).partial) == ("clear", False)


def test_a_deployment_alone_is_enough(tmp_path):
    [finding] = alarms(case_of(tmp_path, refused("web", QUOTA)[0]), RULE)
    assert chain(finding) == ["Deployment/web", "ResourceQuota/compute"]


def test_a_deployment_that_cannot_create_its_replica_set(tmp_path):
    message = 'Failed to create new replica set "web-1": replicasets.apps "web-1" is forbidden: exceeded quota: objects'
    failure = condition("Progressing", "False", 600, message, "ReplicaSetCreateError")
    [finding] = alarms(case_of(tmp_path, workload("Deployment", "web", conditions=[failure])), RULE)
    assert finding.subject.name == "objects"


REPLICA_SETS = [
    "$ kubectl get rs -n shop",
    *table(("NAME", "DESIRED", "CURRENT", "READY", "AGE"), (f"web-{HASH}", 2, 1, 1, "3h")),
]


def test_a_full_quota_is_inferred_from_tables(tmp_path):
    quotas = table(("NAME", "AGE", "REQUEST", "LIMIT"), ("compute", "9d", "pods: 5/5", ""))
    paste = [*REPLICA_SETS, "$ kubectl get quota -n shop", *quotas]
    [finding] = alarms(load(tmp_path, {"paste.txt": paste}), RULE)
    assert (finding.confidence, finding.facts["resources"]) == ("probable", ["pods"])
    assert finding.advice.now[0].command == f"kubectl -n shop get replicaset/web-{HASH} -o yaml"


def test_a_table_with_missing_pods_is_not_clear(tmp_path):
    assert check(load(tmp_path, {"paste.txt": REPLICA_SETS}), RULE).status == "not_checked"


ESCAPED = QUOTA.replace('"', r"\"")


@pytest.mark.parametrize(
    "line",
    [
        f'Error from server (Forbidden): error when creating "pod.yaml": {QUOTA}',
        klog(0, f'Sync "shop/web-{HASH}" failed with {QUOTA}', "E"),
        klog(0, rf'"Unhandled Error" err="sync \"shop/web-{HASH}\" failed with {ESCAPED}" logger="UnhandledError"', "E"),
        klog(0, f'"Event occurred" object="shop/web" kind="DaemonSet" type="Warning" reason="FailedCreate" message="Error creating: {ESCAPED}"'),
    ],
)  # fmt: skip
def test_one_line_is_a_lead(tmp_path, line):
    [finding] = found(load(tmp_path, {"paste.txt": [line]}), RULE)
    assert (finding.confidence, finding.facts["hard"]) == ("possible", {"requests.cpu": "2"})


def test_a_warning_or_a_lack_of_rights_is_no_refusal(tmp_path):
    lines = [
        klog(0, 'Warning: would violate PodSecurity "restricted:latest": runAsNonRoot != true'),
        'Error from server (Forbidden): pods "web" is forbidden: User "kim" cannot get resource "pods"',
    ]
    assert not found(load(tmp_path, {"paste.txt": lines}), RULE)


@pytest.mark.parametrize(("of", "cause"), [("cpu", "limit-range"), ("memory", "invalid-spec")])
def test_a_default_limit_below_the_request_is_the_limit_ranges(tmp_path, of, cause):
    spec = {"limits": [{"type": "Container", "default": {of: "200m"}}]}
    limits = resource("v1", "LimitRange", "defaults", "shop", 0, spec=spec)
    message = (  # Captured.
        'Pod "web-ptmjl" is invalid: spec.containers[0].resources.requests: '
        'Invalid value: "700m": must be less than or equal to cpu limit of 200m'
    )
    [finding] = alarms(case_of(tmp_path, *refused("web", message), limits), RULE)
    assert finding.facts["cause"] == cause
