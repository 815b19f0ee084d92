"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import condition, gather, resource
from shop import HASH, NOW, app_pod, case_of, chain, counts, deployment, refused, service, webhook
from support import alarms, check, found, iso, klog, load

RULE = "webhook-failing"
CALL = 'failed calling webhook "pods.example.com": failed to call webhook: Post "https://guard.shop.svc:443/admit?timeout=10s": '
FAILED = f"Internal error occurred: {CALL}"
NO_ENDPOINTS = 'no endpoints available for service "guard"'
CONFIGURATION = "ValidatingWebhookConfiguration/guard-config"
TO_SERVICE = ["Deployment/web", f"ReplicaSet/web-{HASH}", CONFIGURATION, "Service/guard"]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (NO_ENDPOINTS, "no-endpoints"),
        ('service "guard" not found', "no-service"),
        ('no service port 8443 found for service "guard"', "wrong-port"),
        ("context deadline exceeded", "timeout"),
        ("dial tcp 192.0.2.7:443: i/o timeout", "timeout"),
        ("net/http: request canceled (Client.Timeout exceeded while awaiting headers)", "timeout"),
        ("dial tcp 192.0.2.7:443: connect: connection refused", "refused"),
        ("x509: certificate has expired or is not yet valid", "certificate"),
        ("tls: failed to verify certificate: x509: signed by unknown authority", "certificate"),
        ("EOF", None),
    ],
)
def test_each_cause_is_named(tmp_path, error, cause):
    case = case_of(
        tmp_path, *refused("web", FAILED + error), *refused("cart", FAILED + error), webhook()
    )
    [finding] = alarms(case, RULE)
    assert (finding.facts["cause"], finding.severity) == (cause, "high")
    assert chain(finding)[2:] == TO_SERVICE[2:]
    assert error in finding.evidence["note"][0]
    assert not found(case, "pods-not-created")


def test_the_old_wording_without_the_configuration(tmp_path):
    old = 'Internal error occurred: failed calling admission webhook "pods.example.com": Post https://guard.shop.svc:443/admit: '
    [finding] = alarms(case_of(tmp_path, *refused("web", old + NO_ENDPOINTS)), RULE)
    assert chain(finding)[2:] == ["Webhook/pods.example.com", "Service/guard"]
    assert finding.advice.now[0].command.startswith("kubectl -n shop get services")


BLOCKED = [*refused("web", FAILED + NO_ENDPOINTS), webhook()]


def test_the_stuck_pod_behind_it_is_the_root(tmp_path):
    case = case_of(
        tmp_path, *BLOCKED, *service("guard", endpoints=0), app_pod("guard", ready=False)
    )
    [finding] = [each for each in case.findings if each.is_alarm]
    assert finding.rule == "image-pull"
    assert chain(finding)[:5] == [*TO_SERVICE, f"Pod/guard-{HASH}-x7k2p"]


def test_a_wrong_selector_behind_it_is_the_root(tmp_path):
    case = case_of(
        tmp_path, *BLOCKED, *service("guard", {"app": "gard"}, endpoints=0), app_pod("guard")
    )
    assert [(each.rule, chain(each)) for each in case.findings] == [
        ("service-unreachable", TO_SERVICE)
    ]


@pytest.mark.parametrize("replicas", [0, 1])
def test_a_backend_that_says_nothing_leaves_the_webhook_as_the_root(tmp_path, replicas):
    case = case_of(
        tmp_path, *BLOCKED, *service("guard", endpoints=0), deployment("guard", replicas)[0]
    )
    [finding] = case.findings
    assert (finding.rule, chain(finding)) == (RULE, [*TO_SERVICE, "Deployment/guard"])


def test_a_webhook_that_rejects_its_own_pods_is_a_cycle(tmp_path):
    own = refused("guard", FAILED + NO_ENDPOINTS)
    [finding] = case_of(tmp_path, *BLOCKED, *service("guard", endpoints=0), *own).findings
    assert finding.title == "Webhook pods.example.com is down, and rejects its own pods"
    assert chain(finding) == [*TO_SERVICE, "Deployment/guard", f"ReplicaSet/guard-{HASH}"]
    assert finding.advice.now[0].command == f"kubectl edit {CONFIGURATION.lower()}"


def test_any_resource_can_wait_for_a_webhook(tmp_path):
    status = {"conditions": [condition("Ready", "False", 0, FAILED + "context deadline exceeded")]}
    release = resource("example.com/v1", "Release", "web", "shop", 0, status=status)
    [finding] = case_of(tmp_path, release, webhook()).findings
    assert (finding.rule, chain(finding)[:2]) == (RULE, ["Release/web", CONFIGURATION])


HEALTHY = [*service("guard", endpoints=1), app_pod("guard"), *deployment("guard", status=counts(1))]


def test_a_backend_that_is_back_is_no_alarm(tmp_path):
    [finding] = found(case_of(tmp_path, *BLOCKED, *HEALTHY), RULE)
    assert (finding.severity, finding.chain[-1].state) == ("low", "has endpoints now")


def test_no_backend_is_a_lead_only_if_the_webhook_fails_closed(tmp_path):
    [lead] = found(case_of(tmp_path / "a", webhook(), *service("guard", endpoints=0)), RULE)
    assert (lead.confidence, lead.facts["cause"]) == ("possible", "no-endpoints")
    case = case_of(tmp_path / "b", webhook("Ignore"), *service("guard", endpoints=0))
    assert check(case, RULE).status == "clear"
    assert not any(each.is_alarm for each in case.findings)


def test_clear_needs_the_backend(tmp_path):
    assert check(case_of(tmp_path / "a", webhook(), *HEALTHY), RULE).status == "clear"
    assert check(case_of(tmp_path / "b", webhook()), RULE).status == "not_checked"


@pytest.mark.parametrize(
    "line",
    [
        f'Error from server (InternalError): error when creating "web.yaml": {FAILED}{NO_ENDPOINTS}',
        klog(0, f"Failed calling webhook, failing closed pods.example.com: {CALL}{NO_ENDPOINTS}"),
        klog(0, '"Reconciler error" err="{}" name="web"'.format((FAILED + NO_ENDPOINTS).replace('"', r"\""))),
    ],
)  # fmt: skip
def test_one_line_is_a_lead(tmp_path, line):
    [finding] = found(load(tmp_path, {"paste.txt": [line]}), RULE)
    assert (finding.confidence, finding.facts["service"]) == ("possible", "guard")
    assert finding.evidence["note"][0].endswith(NO_ENDPOINTS)


def test_calls_that_fail_open_or_failed_long_ago_block_nothing(tmp_path):
    lines = [
        klog(NOW - 900, FAILED + "context deadline exceeded"),
        klog(NOW - 5, f"Failed calling webhook, failing open pods.example.com: {CALL}EOF", "W"),
        klog(NOW - 5, f"{CALL}EOF", "E"),
    ]
    assert not found(load(tmp_path, {**gather(NOW, *HEALTHY), "apiserver.log": lines}), RULE)


def test_a_namespace_whose_content_cannot_be_deleted(tmp_path):
    message = f"Failed to delete all resource types, 1 remaining: {FAILED}{NO_ENDPOINTS}"
    conditions = [condition("NamespaceDeletionContentFailure", "True", 10, message)]
    deleted, status = (
        {"deletionTimestamp": iso(0)},
        {"phase": "Terminating", "conditions": conditions},
    )
    namespace = resource("v1", "Namespace", "old", None, -900, deleted, status=status)
    [finding] = alarms(case_of(tmp_path, namespace, webhook()), RULE)
    assert chain(finding) == ["Namespace/old", CONFIGURATION, "Service/guard"]


def test_a_webhook_that_is_called_by_url_gets_no_advice_about_a_service(tmp_path):
    error = FAILED.replace("guard.shop.svc", "policy.example.com") + "context deadline exceeded"
    [finding] = alarms(case_of(tmp_path, *refused("web", error)), RULE)
    assert "SERVICE" not in str(finding.advice)
    assert "URL" in finding.advice.now[0].text


@pytest.mark.parametrize(("lasted", "confidence"), [(30, "possible"), (900, "probable")])
def test_a_log_alone_raises_an_alarm_only_if_calls_keep_failing(tmp_path, lasted, confidence):
    lines = [klog(NOW - ago, FAILED + "context deadline exceeded") for ago in (lasted, 5)]
    files = {**gather(NOW, webhook(), *HEALTHY), "apiserver.log": lines}
    [finding] = found(load(tmp_path, files), RULE)
    assert finding.confidence == confidence
