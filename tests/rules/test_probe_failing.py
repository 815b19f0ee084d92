"""Synthetic pods, with errors reconstructed from the kubelet's wordings."""

import pytest
from manifests import condition, ended, listing, running, table
from starting_pods import NOW, POD, advice, analyse, database, notes, pod, waiting, warning
from support import alarms, check, found, iso, journal, klog, load, pod_log

RULE = "probe-failing"
PORTS = {"ports": [{"containerPort": 8080, "name": "web"}]}
BACK_OFF = waiting("CrashLoopBackOff")
LOG = f"namespaces/shop/pods/{POD}/app/app/logs/current.log"


def http(port=8080, path="/healthz", scheme="HTTP", **settings):
    return {"httpGet": {"port": port, "path": path, "scheme": scheme}, **settings}


def refused(port=8080):
    return f'Get "http://10.0.0.5:{port}/": dial tcp 10.0.0.5:{port}: connect: connection refused'


def unhealthy(probe, error, **times):
    return warning("Unhealthy", f"{probe} probe failed: {error}", **times)


def killing(probe="liveness", **times):
    return warning("Killing", f"Container app failed {probe} probe, will be restarted", **times)


def unready(age=1800, **container):
    return pod(running(NOW - age), age=age, container=PORTS | container)


def restarted(state=BACK_OFF, ran=30, code=137, reason="Error", restarts=6, **container):
    last = ended(NOW - 20 - ran, NOW - 20, code, reason)
    return pod(state, last=last, restarts=restarts, container=PORTS | container)


@pytest.mark.parametrize(
    ("probe", "error", "cause"),
    [
        (http(8081), refused(8081), "wrong-port"),
        (http("admin"), 'strconv.Atoi: parsing "admin": invalid syntax', "wrong-port"),
        (http("web"), refused(), "failing"),
        (http(8081), "HTTP probe failed with statuscode: 503", "failing"),
        (http(15020, "/app-health/app/readyz"), refused(15020), "failing"),
        (http(), r'malformed HTTP response "\x00\x00\x06\x04\x00"', "wrong-protocol"),
        (http(scheme="HTTPS"), "server gave HTTP response to HTTPS client", "wrong-protocol"),
        (http(8443), "HTTP probe failed with statuscode: 400", "wrong-protocol"),
        ({"exec": {"command": ["check"]}}, "", "failing"),
    ],
)
def test_a_readiness_probe_is_compared_with_the_container(tmp_path, probe, error, cause):
    case = analyse(tmp_path, unready(readinessProbe=probe), unhealthy("Readiness", error))
    [finding] = alarms(case, RULE)
    assert (finding.facts["cause"], finding.facts["probe"]) == (cause, "readiness")


def test_another_probe_shows_the_protocol_of_the_port(tmp_path):
    stuck = unready(readinessProbe={"grpc": {"port": 8080}}, livenessProbe=http())
    error = 'timeout: failed to connect service "10.0.0.5:8080" within 1s'
    [finding] = alarms(analyse(tmp_path, stuck, unhealthy("Readiness", error)), RULE)
    assert finding.facts["cause"] == "wrong-protocol"
    assert "its liveness probe speaks HTTP there" in notes(finding)


@pytest.mark.parametrize(
    ("probed", "logged", "cause"), [(8080, 3000, "wrong-port"), (9090, 9090, "failing")]
)
def test_the_log_shows_the_port_in_use(tmp_path, probed, logged, cause):
    items = unready(readinessProbe=http(probed)), unhealthy("Readiness", refused(probed))
    log = {LOG: [pod_log(NOW - 1700, f"Listening on http://0.0.0.0:{logged}")]}
    [finding] = alarms(analyse(tmp_path, *items, files=log), RULE)
    assert finding.facts["cause"] == cause


def test_the_programs_own_error_is_quoted(tmp_path):
    failed = unhealthy("Readiness", "HTTP probe failed with statuscode: 503")
    log = {LOG: [pod_log(NOW - 5, "ERROR cannot connect to db:5432: connection refused")]}
    [finding] = alarms(analyse(tmp_path, unready(readinessProbe=http()), failed, files=log), RULE)
    assert "cannot connect to db:5432" in finding.citations[0].note
    assert " logs " not in advice(finding)


@pytest.mark.parametrize(
    ("probe", "ran", "error", "cause"),
    [
        (http(8081), 30, refused(8081), "wrong-port"),
        (http(), 30, refused(), "too-early"),
        (http(initialDelaySeconds=300), 330, refused(), "failing"),
        (http(), 500, refused(), "failing"),
        (http(), 30, "HTTP probe failed with statuscode: 500", "failing"),
    ],
)
def test_a_probe_that_kills_is_the_root(tmp_path, probe, ran, error, cause):
    stuck = restarted(ran=ran, livenessProbe=probe)
    case = analyse(tmp_path, stuck, unhealthy("Liveness", error), killing(count=6))
    assert (case.findings[0].rule, case.findings[0].facts["cause"]) == (RULE, cause)
    assert all(each.caused_by for each in case.findings[1:])


def test_a_startup_probe_can_be_too_early(tmp_path):
    stuck = restarted(startupProbe=http(), livenessProbe=http(), readinessProbe=http())
    case = analyse(tmp_path, stuck, unhealthy("Startup", refused()), killing("startup"))
    [finding] = alarms(case, RULE)
    assert (finding.facts["cause"], finding.facts["probe"]) == ("too-early", "startup")


def test_without_events_a_kill_is_inferred_from_the_length_of_the_run(tmp_path):
    [finding] = alarms(analyse(tmp_path, restarted(livenessProbe=http())), RULE)
    assert (finding.confidence, finding.facts["cause"]) == ("probable", None)
    assert any(each.inferred for each in finding.citations)


@pytest.mark.parametrize(
    "items",
    [
        [restarted(ran=2, code=1, livenessProbe=http()), killing(ago=900)],
        [restarted(code=1, livenessProbe=http()), unhealthy("Liveness", refused())],
        [restarted(reason="OOMKilled", livenessProbe=http()), killing()],
        [restarted(running(NOW - 15), restarts=1, livenessProbe=http()), killing(count=1, over=0)],
        [restarted(running(NOW - 400), livenessProbe=http()), killing(ago=400)],
        [unready(20, readinessProbe=http()), unhealthy("Readiness", refused(), over=5)],
        [unready(200, readinessProbe=http(initialDelaySeconds=300))],
        [
            unready(400, startupProbe=http(failureThreshold=60)),
            unhealthy("Startup", refused(), over=380),
        ],
        [
            unready(readinessProbe=http())
            | {"metadata": {"name": POD, "namespace": "shop", "deletionTimestamp": iso(NOW)}},
            unhealthy("Readiness", refused()),
        ],
        [pod(running(0), ready=True), unhealthy("Readiness", refused())],
    ],
    ids=[
        "exits before the probe could kill it",
        "exits by itself",
        "out of memory",
        "one restart",
        "has stayed up",
        "starting",
        "within the delay",
        "within the startup probe's time",
        "terminating",
        "ready again",
    ],
)
def test_look_alikes_are_clear(tmp_path, items):
    assert check(analyse(tmp_path, *items), RULE).status == "clear"


@pytest.mark.parametrize(
    ("over", "more", "leads"),
    [(600, [], 1), (20, [], 0), (90, [warning("Killing", "Stopping container app", ago=110)], 0)],
    ids=["lasting", "brief", "stopping"],
)
def test_events_alone_are_a_lead_if_the_failure_lasts(tmp_path, over, more, leads):
    case = analyse(tmp_path, unhealthy("Readiness", refused(), over=over), *more)
    assert [each.confidence for each in found(case, RULE)] == ["possible"] * leads


def test_a_slow_start_is_only_a_lead(tmp_path):
    items = unready(100, readinessProbe=http()), unhealthy("Readiness", refused(), over=80)
    assert [each.confidence for each in found(analyse(tmp_path, *items), RULE)] == ["possible"]


def test_a_readiness_gate_is_named(tmp_path):
    conditions = [condition("Ready", "False", 0), condition("ContainersReady", "True", 0)]
    spec = {"readinessGates": [{"conditionType": "example.com/in-pool"}]}
    gated = pod(running(0), ready=True, spec=spec, status={"conditions": conditions})
    [finding] = alarms(analyse(tmp_path, gated), RULE)
    assert finding.facts["cause"] == "readiness-gate"
    assert "example.com/in-pool" in finding.title


def test_a_table_alone_ends_with_the_command_that_fetches_the_error(tmp_path):
    rows = table(["NAME", "READY", "STATUS", "RESTARTS", "AGE"], [POD, "1/2", "Running", 0, "3h"])
    [finding] = found(load(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.facts["cause"] is None
    assert f"describe pod {POD}" in finding.advice.now[0].command


@pytest.mark.parametrize(
    "message",
    [
        f'"Probe failed" probeType="Readiness" pod="shop/{POD}" podUID="1f" containerName="app"'
        ' probeResult="failure" output="HTTP probe failed with statuscode: 404"',
        f'Readiness probe for "{POD}_shop(1f):app" failed (failure): HTTP probe failed with'
        " statuscode: 404",
    ],
)
def test_a_line_of_the_kubelet_is_a_lead(tmp_path, message):
    [finding] = found(load(tmp_path, {"a.log": [journal(0, klog(0, message))]}), RULE)
    assert (finding.confidence, finding.facts["container"]) == ("possible", "app")
    assert finding.citations[0].note == "HTTP probe failed with statuscode: 404"


def test_a_port_that_all_probes_use_is_not_called_wrong_without_an_error(tmp_path):
    stuck = unready(readinessProbe=http(8081), livenessProbe=http(8081))
    [finding] = alarms(analyse(tmp_path, stuck), RULE)
    assert finding.facts["cause"] is None


def test_the_kubelets_log_can_prove_the_kill(tmp_path):
    message = (
        f'"Message for Container of pod" containerName="app" pod="shop/{POD}"'
        ' containerMessage="Container app failed liveness probe, will be restarted"'
    )
    log = {"kubelet.log": [journal(NOW - 50, klog(NOW - 50, message))]}
    [finding] = alarms(analyse(tmp_path, restarted(code=0, livenessProbe=http()), files=log), RULE)
    assert "failed liveness probe" in notes(finding)


def test_a_stuck_service_that_the_log_names_is_the_root(tmp_path):
    failed = unhealthy("Readiness", "HTTP probe failed with statuscode: 503")
    log = {LOG: [pod_log(NOW - 5, "ERROR cannot connect to db:5432: connection refused")]}
    items = unready(readinessProbe=http()), failed, *database(waiting("ImagePullBackOff"))
    [finding] = analyse(tmp_path, *items, files=log).findings
    assert finding.rule == "image-pull"
    assert [each.name for each in finding.chain][-3:] == [POD, "db", "db-0"]


def test_a_clean_exit_counts_as_a_kill_if_only_that_probe_has_an_undeclared_port(tmp_path):
    stuck = restarted(code=0, reason="Completed", livenessProbe=http(8081), readinessProbe=http())
    first = analyse(tmp_path, stuck).findings[0]
    assert (first.rule, first.facts["cause"], first.confidence) == (RULE, "wrong-port", "probable")


def test_a_closed_port_has_no_cause_without_the_probes_settings(tmp_path):
    [finding] = found(analyse(tmp_path, unhealthy("Readiness", refused())), RULE)
    assert finding.facts["cause"] is None
    assert f"describe pod {POD}" in finding.advice.now[0].command


def test_a_failure_in_a_later_log_that_then_stopped_is_no_lead(tmp_path):
    failed = '"Probe failed" probeType="Readiness" pod="shop/gone" output="EOF"'
    log = [journal(90000, klog(90000, failed)), journal(90300, klog(90300, "SyncLoop"))]
    files = {"pods.json": listing(pod(running(0), ready=True, namespace="other")), "a.log": log}
    assert not found(load(tmp_path, files), RULE)
