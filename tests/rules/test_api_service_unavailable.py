"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import condition, listing, resource, table
from shop import HASH, NOW, app_pod, case_of, chain, service
from support import alarms, check, found, klog, load

RULE = "api-service-unavailable"
NAME = "v1.widgets.example.com"


def api(reason="MissingEndpoints", status="False", since=0):
    conditions = [condition("Available", status, since, f"message of {reason}", reason)]
    spec = {"service": {"namespace": "shop", "name": "widgets"}}
    return resource(
        "apiregistration.k8s.io/v1",
        "APIService",
        NAME,
        spec=spec,
        status={"conditions": conditions},
    )


@pytest.mark.parametrize(
    ("reason", "state"),
    [
        ("ServiceNotFound", "does not exist"),
        ("ServicePortError", "lacks the APIService's port"),
        ("EndpointsNotFound", "has no endpoints"),
        ("MissingEndpoints", "has no endpoints"),
        ("FailedDiscoveryCheck", "does not answer the API server"),
    ],
)
def test_the_reason_says_what_is_wrong_with_the_service(tmp_path, reason, state):
    [finding] = alarms(case_of(tmp_path, api(reason)), RULE)
    assert chain(finding) == [f"APIService/{NAME}", "Service/widgets"]
    assert (finding.chain[-1].state, finding.evidence["note"][0]) == (state, f"message of {reason}")


def test_a_service_with_no_workload_is_not_a_second_finding(tmp_path):
    [finding] = case_of(tmp_path, api(), *service("widgets", endpoints=0)).findings
    assert "no pod in the input has the labels app=widgets" in finding.evidence["note"][1]


@pytest.mark.parametrize("backend", [service("widgets", endpoints=0), []])
def test_the_stuck_pod_behind_it_is_the_root(tmp_path, backend):
    [finding] = case_of(tmp_path, api(), *backend, app_pod("widgets", ready=False)).findings
    assert finding.rule == "image-pull"
    assert chain(finding)[:3] == [
        f"APIService/{NAME}",
        "Service/widgets",
        f"Pod/widgets-{HASH}-x7k2p",
    ]


@pytest.mark.parametrize("healthy", [api(since=NOW - 20), api("Passed", "True")])
def test_a_rollout_and_an_available_api_are_clear(tmp_path, healthy):
    assert check(case_of(tmp_path, healthy), RULE).status == "clear"


def test_a_manifest_with_no_time_of_collection_is_not_taken_for_new(tmp_path):
    assert alarms(load(tmp_path, {"api.json": listing(api())}), RULE)


def test_a_table(tmp_path):
    row = (NAME, "shop/widgets", "False (ServiceNotFound)", "40d")
    [finding] = alarms(
        load(tmp_path, {"paste.txt": table(("NAME", "SERVICE", "AVAILABLE", "AGE"), row)}), RULE
    )
    assert finding.title.endswith("its Service does not exist")


LINES = [
    "error: unable to retrieve the complete list of server APIs: widgets.example.com/v1: stale GroupVersion discovery: widgets.example.com/v1",
    klog(0, "couldn't get resource list for widgets.example.com/v1: the server is currently unable to handle the request", "E"),
    klog(0, f"{NAME} failed with: failing or missing response from https://192.0.2.7:443/apis: EOF", "E"),
]  # fmt: skip


@pytest.mark.parametrize("line", LINES)
def test_one_line_is_a_lead(tmp_path, line):
    [finding] = found(load(tmp_path, {"paste.txt": [line]}), RULE)
    assert (finding.subject.name, finding.confidence) == (NAME, "possible")
    assert finding.advice.now[0].command == f"kubectl get apiservice {NAME} -o yaml"


def test_an_error_that_stopped_is_no_lead(tmp_path):
    assert not found(load(tmp_path, {"apiserver.log": [LINES[2], klog(600, "later")]}), RULE)


def test_a_pod_that_has_just_been_replaced_does_not_hide_an_old_outage(tmp_path):
    waiting = condition(
        "PodScheduled", "False", NOW - 2, "0/3 nodes are available", "Unschedulable"
    )
    status, labels = {"phase": "Pending", "conditions": [waiting]}, {"labels": {"app": "widgets"}}
    pod = resource("v1", "Pod", "widgets-0", "shop", NOW - 2, labels, spec={}, status=status)
    [finding] = alarms(case_of(tmp_path, api(), *service("widgets", endpoints=0), pod), RULE)
    assert chain(finding)[-1] == "Pod/widgets-0"
