"""Synthetic objects."""

import pytest
from manifests import gather, table
from shop import HASH, HTTP, app_pod, case_of, counts, deployment, service
from support import alarms, check, found, iso, load

RULE = "service-unreachable"


def port(number, target, protocol="TCP", name=None):
    return {"port": number, "targetPort": target, "protocol": protocol, "name": name}


@pytest.mark.parametrize(
    ("name", "selector", "nearest"),
    [
        ("web", {"app": "anything"}, "has app=web"),
        ("web-svc", {"app": "anything"}, "has app=web"),
        ("front", {"app": "webb"}, "has app=web"),
        ("front", {"name": "web"}, "has app=web"),
        ("web", {"app": "web", "tier": "edge"}, "has no label tier"),
    ],
)
def test_a_selector_is_compared_with_the_nearest_labels(tmp_path, name, selector, nearest):
    case = case_of(tmp_path, *service(name, selector, endpoints=0), app_pod("web"), app_pod("cart"))
    [finding] = alarms(case, RULE)
    assert (finding.facts["cause"], finding.confidence) == ("selector", "confirmed")
    assert finding.evidence["note"][1] == f"Pod shop/web-{HASH}-x7k2p {nearest}"


TCP_PROBE = {"readinessProbe": {"tcpSocket": {"port": "http"}}}
HEALTH_PROBE = {"readinessProbe": {"httpGet": {"port": 8080, "path": "/healthz"}}}


@pytest.mark.parametrize(
    ("ports", "endpoints", "probe", "cause"),
    [
        ([port(80, "web")], 0, {}, "target-port"),
        ([port(80, 8081)], 1, TCP_PROBE, "target-port"),
        ([port(8080, 80)], None, HEALTH_PROBE, "target-port"),
        ([port(80, 8080, "UDP")], 1, {}, "protocol"),
        ([port(80, "http", "UDP")], 0, {}, "protocol"),
    ],
)
def test_a_port_is_compared_with_the_containers(tmp_path, ports, endpoints, probe, cause):
    web = service("web", None, *ports, endpoints=endpoints)
    [finding] = alarms(case_of(tmp_path, *web, app_pod("web", **probe)), RULE)
    assert finding.facts["cause"] == cause
    assert "but its pods declare 8080/TCP (http)" in finding.title


@pytest.mark.parametrize("served", [port(80, 8080, "UDP"), port(8080, 81)])
def test_a_likely_mismatch_is_not_hidden_by_a_pod_that_is_not_ready(tmp_path, served):
    web = app_pod("web", ready=False, **TCP_PROBE)
    assert alarms(case_of(tmp_path, *service("web", None, served, endpoints=0), web), RULE)


def with_proxy(pod):
    pod["spec"]["containers"].append({"name": "proxy"})
    return pod


MAY_WORK = {
    "another port is declared": (port(80, 3000), app_pod("web")),
    "the Service's own port is declared": (port(8080, 3000), app_pod("web")),
    "a port for health checks": (port(80, 3000), app_pod("web", **HEALTH_PROBE)),
    "a proxy": (port(8080, 4180), with_proxy(app_pod("web", **TCP_PROBE))),
    "no protocol is declared": (port(7777, 7777, "UDP"), app_pod("web", [{"containerPort": 7777}])),
}


@pytest.mark.parametrize(("served", "pod"), MAY_WORK.values(), ids=MAY_WORK)
def test_a_declared_port_alone_gives_no_alarm(tmp_path, served, pod):
    [finding] = found(case_of(tmp_path, *service("web", None, served, endpoints=1), pod), RULE)
    assert (finding.severity, finding.confidence) == ("low", "possible")
    assert finding.advice.now[0].command.endswith("-- ss -ltun")


def test_a_misspelt_selector_is_found_among_many_workloads(tmp_path):
    pods = [app_pod(f"{word}-{n}x") for word in ("cart", "mail", "stock") for n in range(40)]
    services = (
        *service("front", {"app": "mial-17x"}, endpoints=0),
        *service("back", {"app": "stock-23y"}, endpoints=0),
    )
    findings = alarms(case_of(tmp_path, *services, *pods), RULE)
    nearest = {each.evidence["note"][1].rpartition("=")[2] for each in findings}
    assert nearest == {"mail-17x", "stock-23x"}


DNS = {"containerPort": 53, "protocol": "UDP"}
PROBE = {"readinessProbe": {"httpGet": {"port": 9000}}}
HEALTHY = {
    "a matching port": [*service("web", None, port(80, "http")), app_pod("web")],
    "no declared ports": [*service("web"), app_pod("web", [])],
    "a probe proves the port": [*service("web", None, port(80, 9000)), app_pod("web", **PROBE)],
    "one more port": [*service("web", None, port(80, 8080), port(81, 81)), app_pod("web")],
    "both protocols": [
        *service("web", None, port(53, 53), port(53, 53, "UDP")),
        app_pod("web", [DNS]),
    ],
    "an operator's metrics": [
        *service("web-metrics", {"app": "web"}, port(8383, 8383, name="metrics")),
        app_pod("web", [{"name": "metrics", "containerPort": 60000}, HTTP]),
    ],
    "only a health port is declared": [
        *service("web", None, port(443, 9443)),
        app_pod("web", [{"name": "healthz", "containerPort": 8081}]),
    ],
    "pods that are starting": [*service("web", endpoints=0), app_pod("web", ready=False)],
    "no selector": [*service("web", {}, endpoints=0), app_pod("web")],
}


@pytest.mark.parametrize("objects", HEALTHY.values(), ids=HEALTHY)
def test_healthy_services_give_no_finding(tmp_path, objects):
    assert not found(case_of(tmp_path, *objects), RULE)


def test_the_log_shows_the_port_on_which_the_program_listens(tmp_path):
    def findings(listens):
        objects = gather(0, *service("web", None, port(80, 3000)), app_pod("web"))
        log = [f"{iso(-60)} Server listening on port {listens}", f"{iso(-59)} ready"]
        return found(load(tmp_path / str(listens), {**objects, "logs/web.log": log}), RULE)

    assert not findings(3000)
    [finding] = findings(8080)
    assert (finding.is_alarm, finding.evidence["note"][-1]) == (True, "it listens on port 8080")


DB = [*service("db", endpoints=1), app_pod("db", labels={"app": "db", "role": "primary"})]
LEADS = [
    ([*service("web", endpoints=0), *deployment("web", 0)], "scaled-to-zero"),
    ([*service("web", endpoints=0), app_pod("cart")], None),
    ([*DB, *service("db-replicas", {"app": "db", "role": "replica"}, endpoints=0)], None),
    ([*DB, *service("db-canary", {"app": "db2"}, endpoints=0)], "selector"),
    ([*service("web", None, port(8125, 8125, "UDP")), app_pod("web", [{"containerPort": 8125}])], "protocol"),
]  # fmt: skip


@pytest.mark.parametrize(("objects", "cause"), LEADS)
def test_what_may_be_on_purpose_is_a_lead(tmp_path, objects, cause):
    [finding] = found(case_of(tmp_path, *objects), RULE)
    assert (finding.confidence, finding.facts["cause"]) == ("possible", cause)


def test_a_pod_template_stands_in_for_the_pods(tmp_path):
    spec = {"containers": [{"name": "app", "ports": [HTTP]}]}
    web = deployment("web", status=counts(1), pod=spec)
    [finding] = alarms(case_of(tmp_path, *service("web", None, port(80, "web")), *web), RULE)
    assert finding.facts["workload"] == "deployment/web"


SERVICE_HEADER = ("NAME", "TYPE", "CLUSTER-IP", "EXTERNAL-IP", "PORT(S)", "AGE", "SELECTOR")
SERVICE_ROW = ("web", "ClusterIP", "192.0.2.9", "<none>", "80/TCP", "9d", "app=front")
TABLES = [
    *table(SERVICE_HEADER, SERVICE_ROW),
    "",
    *table(("NAME", "ENDPOINTS", "AGE"), ("web", "<none>", "9d")),
    "",
]


@pytest.mark.parametrize(("labels", "cause"), [((), None), (("app=web",), "selector")])
def test_tables_with_no_namespace(tmp_path, labels, cause):
    header = ("NAME", "READY", "STATUS", "RESTARTS", "AGE", *["LABELS"][: len(labels)])
    pods = table(header, (f"web-{HASH}-x7k2p", "1/1", "Running", 0, "9d", *labels))
    [finding] = alarms(load(tmp_path, {"paste.txt": [*TABLES, *pods]}), RULE)
    assert finding.facts["cause"] == cause


def test_clear_needs_the_pods(tmp_path):
    assert check(case_of(tmp_path / "a", *service("web"), app_pod("web")), RULE).status == "clear"
    assert check(case_of(tmp_path / "b", *service("web")), RULE).status == "not_checked"
