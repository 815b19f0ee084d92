"""Inputs are synthetic, except the sample and those under `DATA`, which were captured in a lab."""

import pytest
from cluster_objects import app_pod
from etcd_lines import campaigns
from manifests import gather, listing, resource
from node_inputs import (
    API,
    ETCD_ONLY,
    GAVE_UP,
    NO_ROUTE,
    REFUSED,
    TIMEOUT,
    chatter,
    event,
    failing,
    goroutine,
    heartbeat_error,
    kubelet,
    node,
    outage,
    renewals,
)
from support import DATA, SAMPLES, alarms, at, check, found, iso, klog, load, pod_log

import analyzer

RULE = "http-stall"
SAMPLE = SAMPLES / "http-stall"
TIMEOUTS = DATA / "captured/kubelet-timeouts/input"
STOPPED = DATA / "captured/kubelet-stopped/input"
HEALED = DATA / "captured/kubelet-health-check/input"

ROUND_TRIP = ("net/http.(*persistConn).roundTrip", "net/http.(*Client).Do")
REST = "k8s.io/client-go/rest.(*Request).Do"
STATUS = "k8s.io/kubernetes/pkg/kubelet.(*Kubelet).tryUpdateNodeStatus"


def run(folder, files, **options):
    return load(folder, files, rules=[RULE], **options)


def read(folder, pattern="*", **options):
    return analyzer.load(*sorted(folder.glob(pattern)), rules=[RULE], **options)


def statuses(finding):
    return {fix.id.rpartition("-")[2]: fix.status for fix in finding.advice.fixes}


def sockets(*rows):
    return "State Recv-Q Send-Q Local Address:Port Peer Address:Port\n" + "\n".join(rows) + "\n"


def socket(peer="192.0.2.10:6443", timer="on,30sec,12", local="192.0.2.21:40100"):
    return f"ESTAB 0 1063 {local} {peer} timer:({timer})"


def test_hit_with_every_source():
    [stall] = found(read(SAMPLE), RULE)
    assert (stall.severity, stall.confidence, stall.ongoing) == ("high", "confirmed", False)
    assert stall.subject.node == "worker-5"
    assert stall.facts["duration_seconds"] == 958
    assert stall.facts["signs"] == ["audit-gap", "gave-up", "not-ready", "socket", "stack"]
    assert statuses(stall) == {"1464653": "missing", "63492": "missing", "95981": "missing"}
    assert stall.ruled_out
    assert stall.picture.ruler[0] == pytest.approx(924.6)


@pytest.mark.parametrize(("pattern", "restart"), [("*", False), ("*/goroutines-*", True)])
def test_a_restart_is_advised_only_while_the_stall_lasts(pattern, restart):
    [stall] = found(read(SAMPLE, pattern), RULE)
    assert any("restart kubelet" in (step.command or "") for step in stall.advice.now) == restart


def test_hit_when_every_heartbeat_times_out_on_the_same_connection():
    [stall] = found(read(TIMEOUTS), RULE)
    assert (stall.confidence, stall.facts["duration_seconds"]) == ("confirmed", 755)
    assert any("HTTP2_READ_IDLE" in step.text for step in stall.advice.now)


@pytest.mark.parametrize(
    ("folder", "pattern", "confidence", "seconds", "basis"),
    [
        (SAMPLE, "*/heartbeatd.log", "probable", 925, "tcp_retries2"),
        (SAMPLE, "*/goroutines*", "probable", 780, "stack"),
        (SAMPLE, "*/ss-*", "probable", 799, "socket"),
        (SAMPLE, "*/audit.log", "possible", 958, "audit-gap"),
        (SAMPLE, "*.yaml", "possible", 905, "not-ready"),
        (TIMEOUTS, "*/kubelet.log.gz", "possible", 745, "timeouts"),
        (TIMEOUTS, "*/goroutines*", "probable", 420, "stack"),
    ],
)
def test_each_source_alone(folder, pattern, confidence, seconds, basis):
    [stall] = found(read(folder, pattern), RULE)
    assert stall.confidence == confidence
    assert (stall.facts["duration_seconds"], stall.facts["duration_from"]) == (seconds, basis)


def test_two_pasted_rows_are_a_hint(tmp_path):
    rows = [
        "Tue, 05 Mar 2024 12:00:03 +0200 NodeStatusUnknown Kubelet stopped posting node status.",
        "Tue, 05 Mar 2024 12:15:05 +0200 KubeletReady kubelet is posting ready status",
    ]
    [stall] = found(run(tmp_path, {"paste.txt": rows}), RULE)
    assert (stall.confidence, stall.facts["duration_seconds"]) == ("possible", 902)
    assert stall.start == at(3)


def test_a_kubelet_that_logged_no_error_throughout_stays_a_hint(tmp_path):
    files = {"events.json": listing(*outage(100, 1000)), "journal": chatter(0, 1100)}
    [stall] = found(run(tmp_path, files), RULE)
    assert (stall.confidence, stall.facts["duration_seconds"]) == ("possible", 900)
    assert stall.ruled_out


def test_a_kubelet_that_was_frozen_stays_a_hint(tmp_path):
    journal = chatter(0, 50) + chatter(1000, 1100)
    case = run(tmp_path, {"events.json": listing(*outage(100, 1000)), "journal": journal})
    assert [stall.confidence for stall in found(case, RULE)] == ["possible"]


@pytest.mark.parametrize(
    "dump",
    [
        goroutine(7, 9, *ROUND_TRIP, "example.com/cloud.(*Cloud).NodeAddresses", STATUS),
        goroutine(7, 9, "sync.(*Mutex).Lock", STATUS) + goroutine(8, 9, *ROUND_TRIP, "cloud.Get"),
    ],
    ids=["itself", "behind a lock"],
)
def test_a_status_loop_that_waits_for_its_cloud_sends_no_heartbeat(tmp_path, dump):
    files = {"events.json": listing(*outage(100, 1000)), "journal": chatter(0, 1100), "dump": dump}
    assert not alarms(run(tmp_path, files), RULE)


def test_the_last_line_ends_an_outage_whose_recovery_is_not_recorded(tmp_path):
    files = {
        "events.json": listing(event("NodeNotReady", 100)),
        "journal": [*chatter(0, 950), heartbeat_error(990, GAVE_UP, query="")],
    }
    [stall] = alarms(run(tmp_path, files), RULE)
    assert (stall.facts["duration_seconds"], stall.end, stall.ongoing) == (935, at(990), False)


def test_an_excerpt_with_only_the_first_and_last_errors(tmp_path):
    journal = [*failing(10, 30), heartbeat_error(935, GAVE_UP)]
    [stall] = alarms(run(tmp_path, {"journal": journal}), RULE)
    assert stall.facts["duration_seconds"] == 925


def test_an_excerpt_that_ends_with_the_error_of_a_watch(tmp_path):
    dropped = kubelet(935, f"Unable to decode an event from the watch stream: {GAVE_UP}")
    [stall] = alarms(run(tmp_path / "a", {"journal": [*failing(10, 30), dropped]}), RULE)
    assert (stall.subject.node, stall.facts["duration_seconds"]) == ("worker-1", 925)
    assert not alarms(run(tmp_path / "b", {"journal": [*chatter(0, 10), dropped]}), RULE)


def test_the_first_and_last_timeouts_confirm_an_outage_of_the_kernels_length(tmp_path):
    journal = failing(10, 30) + failing(910, 930)
    files = {"journal": journal, "events.json": listing(*outage(45, 940))}
    [stall] = alarms(run(tmp_path / "a", files), RULE)
    assert stall.facts["duration_seconds"] == 930
    files["events.json"] = listing(*outage(45, 50))
    assert not alarms(run(tmp_path / "b", files), RULE)


def test_pasted_rows_take_their_node_from_the_log_beside_them(tmp_path):
    rows = [
        "Tue, 05 Mar 2024 10:00:45 +0000 NodeStatusUnknown Kubelet stopped posting node status.",
        "Tue, 05 Mar 2024 10:15:40 +0000 KubeletReady kubelet is posting ready status",
    ]
    files = {"paste.txt": rows, "journal": [heartbeat_error(938, GAVE_UP)]}
    [stall] = found(run(tmp_path, files), RULE)
    assert (stall.confidence, stall.subject.node) == ("probable", "worker-1")


def test_a_stall_that_outlasted_the_usual_length_is_measured_whole(tmp_path):
    [stall] = alarms(
        run(tmp_path, {"journal": [*failing(10, 1250), heartbeat_error(1255, GAVE_UP)]}), RULE
    )
    assert stall.facts["duration_seconds"] == 1250


@pytest.mark.parametrize(("end", "confidence"), [(340, "possible"), (940, "probable")])
def test_a_watch_that_died_counts_only_after_the_kernels_length(tmp_path, end, confidence):
    dropped = kubelet(end, f"reflector.go:1: watch of *v1.Pod ended with: {GAVE_UP}")
    files = {"journal": [dropped], "events.json": listing(*outage(40, end + 2))}
    assert [stall.confidence for stall in found(run(tmp_path, files), RULE)] == [confidence]


def test_timeouts_while_etcd_had_no_leader(tmp_path):
    files = {"journal": failing(0, 930), "etcd.log": campaigns("a", 0, 930)}
    assert not found(run(tmp_path, files), RULE)


def test_the_kernels_error_soon_after_a_start_has_no_known_length(tmp_path):
    journal = [
        *chatter(0, 100, pid=800),
        *chatter(700, 900),
        heartbeat_error(930, GAVE_UP, query=""),
    ]
    [stall] = found(run(tmp_path, {"journal": journal}), RULE)
    assert (stall.confidence, stall.facts["duration_seconds"]) == ("possible", None)


def test_the_error_pasted_without_its_time(tmp_path):
    said = heartbeat_error(0, GAVE_UP, query="").rpartition("] ")[2]
    [stall] = alarms(run(tmp_path, {"paste.txt": [said], "journal": chatter(0, 0)}), RULE)
    assert (stall.start, stall.facts["duration_from"]) == (None, "tcp_retries2")


def test_the_length_follows_tcp_retries2(tmp_path):
    files = {"events.json": listing(*outage(100, 390))}
    assert not found(run(tmp_path, files), RULE)
    files["paste.txt"] = "$ sysctl net.ipv4.tcp_retries2\nnet.ipv4.tcp_retries2 = 10\n"
    [stall] = found(run(tmp_path, files), RULE)
    assert stall.facts["tcp_retries2"] == 10
    assert stall.picture.ruler[0] == pytest.approx(324.6)


def test_a_restart_that_cured_a_stall_does_not_hide_it(tmp_path):
    events = listing(*outage(50, 420), event("Starting", 418))
    files = {"events.json": events, "journal": failing(10, 410) + chatter(418, 600, pid=950)}
    [stall] = alarms(run(tmp_path, files), RULE)
    assert stall.facts["duration_seconds"] == 410
    assert not stall.ruled_out


def test_nodes_that_stall_together_are_one_finding(tmp_path):
    files = {f"{n}.log": failing(n, n + 930, node=f"worker-{n}") for n in range(7)}
    [stall] = alarms(run(tmp_path, files), RULE)
    assert len(stall.facts["nodes"]) == 7
    assert "load balancer" in stall.why


def test_two_stalls_of_one_node_are_two_findings(tmp_path):
    case = run(tmp_path, {"journal": failing(0, 930) + failing(7200, 7900)})
    assert sorted(stall.facts["duration_seconds"] for stall in found(case, RULE)) == [710, 940]


def test_an_operator_that_was_silent_until_tcp_gave_up(tmp_path):
    error = f'sync failed: Get "{API}/api/v1/namespaces/shop/secrets/key": {GAVE_UP}'
    log = [pod_log(0, klog(0, "synced")), pod_log(940, klog(940, error, "E"))]
    path = "namespaces/shop/pods/operator-1/operator/operator/logs/current.log"
    [stall] = alarms(run(tmp_path, {path: log}, cluster_version="4.14.1"), RULE)
    assert (stall.subject.name, stall.facts["duration_seconds"]) == ("operator", 940)
    assert statuses(stall) == {"95981": "unknown"}


def test_a_request_to_the_api_is_surer_than_one_that_may_be_a_long_poll(tmp_path):
    api = goroutine(5, 9, *ROUND_TRIP, REST, "example.com/shop.(*Controller).sync")
    [stall] = found(run(tmp_path / "a", {"dump": api}), RULE)
    assert (stall.confidence, stall.facts["duration_seconds"]) == ("probable", 540)
    other = goroutine(5, 9, *ROUND_TRIP, "example.com/shop.fetch")
    [stall] = found(run(tmp_path / "b", {"dump": other}), RULE)
    assert (stall.confidence, stall.advice.fixes) == ("possible", ())


def test_a_socket_backs_the_stack_of_any_client(tmp_path):
    files = {
        "dump": goroutine(5, 7, *ROUND_TRIP, "example.com/shop.fetch"),
        "ss": sockets(socket("192.0.2.50:8081")),
    }
    [stall] = alarms(run(tmp_path, files), RULE)
    assert (stall.facts["server"], stall.facts["duration_seconds"]) == ("192.0.2.50:8081", 445)


def test_the_socket_of_another_program_does_not_explain_an_outage(tmp_path):
    row = socket("203.0.113.4:443").replace(" timer", ' users:(("shipper",pid=7,fd=3)) timer')
    case = run(tmp_path, {"ss": sockets(row), "events.json": listing(*outage(40, 400))})
    assert [(each.subject.kind, each.subject.name) for each in found(case, RULE)] == [
        ("Process", "shipper")
    ]


@pytest.mark.parametrize(("port", "kind"), [(6443, "Node"), (443, "Node"), (5000, "Process")])
def test_a_kubelets_socket_carries_heartbeats_only_if_it_may_lead_to_the_api(tmp_path, port, kind):
    row = socket(f"192.0.2.10:{port}").replace(" timer", ' users:(("kubelet",pid=7,fd=3)) timer')
    [stall] = found(run(tmp_path, {"ss": sockets(row)}), RULE)
    assert stall.subject.kind == kind


def test_the_kernels_error_of_another_client_has_no_length(tmp_path):
    error = f'sync failed: Get "{API}/api/v1/pods": {GAVE_UP}'
    [stall] = found(run(tmp_path, {"operator.log": [klog(0, error, "E")]}), RULE)
    assert stall.title.endswith("waited on a connection to api.example.test:6443 until TCP gave up")


@pytest.mark.parametrize(("version", "is_listed"), [("v1.14.1", True), ("v1.15.1", False)])
def test_the_regression_of_1_14_is_listed_only_for_that_kubelet(tmp_path, version, is_listed):
    nodes = listing(node("True", 940, kubeletVersion=version))
    [stall] = found(run(tmp_path, {"journal": failing(0, 930), "nodes.json": nodes}), RULE)
    assert ("78016" in statuses(stall)) == is_listed


def test_a_send_queue_that_never_drains_is_a_hint(tmp_path):
    netstat = (
        "Proto Recv-Q Send-Q Local Address           Foreign Address         State\n"
        "tcp        0   1063 192.0.2.21:40100        192.0.2.10:6443         ESTABLISHED\n"
    )
    assert not found(run(tmp_path, {"first": netstat}), RULE)
    [stall] = found(run(tmp_path, {"second": netstat.replace("1063", "2126")}), RULE)
    assert (stall.confidence, stall.facts["duration_seconds"]) == ("possible", None)


@pytest.mark.parametrize("seconds", [780, 1100])
def test_near_miss_outage_of_another_length(tmp_path, seconds):
    assert not found(run(tmp_path, {"events.json": listing(*outage(0, seconds))}), RULE)


def test_near_miss_a_few_minutes_of_timeouts_alone(tmp_path):
    [stall] = found(run(tmp_path, {"journal": failing(0, 300)}), RULE)
    assert stall.confidence == "possible"


@pytest.mark.parametrize("pattern", ["*", "events.yaml", "get-events.txt", "describe*", "audit*"])
def test_a_stopped_kubelet(pattern):
    assert check(read(STOPPED, pattern), RULE).status == "clear"


def test_a_stopped_kubelet_seen_only_in_logs():
    assert not found(read(STOPPED, "*.log"), RULE)


def test_a_reboot(tmp_path):
    events = listing(*outage(0, 900), event("Rebooted", 890))
    assert not found(run(tmp_path, {"events.json": events}), RULE)


def test_a_restart_rules_out_a_gap_in_the_audit_log_that_has_the_kernels_length(tmp_path):
    files = {"audit.log": renewals(-100, 0) + renewals(950, 1100)}
    assert found(run(tmp_path / "a", files), RULE)
    files["events.json"] = listing(*outage(45, 970), event("Starting", 965))
    assert not found(run(tmp_path / "b", files), RULE)


def test_an_undated_dump_is_only_a_lead_if_the_server_hung_at_some_time(tmp_path):
    dump = goroutine(5, 9, *ROUND_TRIP, REST, "example.com/shop.sync")
    files = {"dump": dump, "journal": failing(0, 400, "etcdserver: request timed out")}
    assert [stall.confidence for stall in found(run(tmp_path, files), RULE)] == ["possible"]


def test_a_fault_that_the_kubelet_reported(tmp_path):
    events = listing(event("NodeNotReady", 0, by="kubelet"), event("NodeReady", 900))
    assert not found(run(tmp_path, {"events.json": events}), RULE)


def test_a_connection_that_the_health_check_replaced():
    assert check(read(HEALED), RULE).status == "clear"


def test_timeouts_of_a_client_whose_health_check_works(tmp_path):
    journal = [heartbeat_error(0, "http2: client connection lost"), *failing(600, 1530)]
    assert not found(run(tmp_path, {"journal": journal}), RULE)


@pytest.mark.parametrize(
    "error",
    [
        REFUSED,
        NO_ROUTE,
        "net/http: request canceled while waiting for connection (Client.Timeout exceeded while awaiting headers)",
        "rpc error: code = DeadlineExceeded desc = context deadline exceeded",
    ],
)
def test_errors_that_a_dead_connection_cannot_give(tmp_path, error):
    files = {"events.json": listing(*outage(50, 950)), "journal": failing(10, 940, error)}
    assert not found(run(tmp_path, files), RULE)


def test_a_lost_route_on_which_new_connections_fail_too(tmp_path):
    journal = [heartbeat_error(930, GAVE_UP, query=""), *failing(960, 1500, NO_ROUTE, every=30)]
    assert not found(run(tmp_path, {"journal": journal}), RULE)


def test_an_api_server_that_hung_by_its_own_account(tmp_path):
    trouble = (
        "apiserver received an error that is not an metav1.Status: etcdserver: request timed out"
    )
    server = [klog(second, trouble, "E") for second in range(0, 930, 30)]
    files = {"journal": failing(0, 930), "kube-apiserver.log": server}
    assert not found(run(tmp_path, files), RULE)


def test_heartbeats_that_reached_the_api_server(tmp_path):
    files = {"journal": failing(0, 930), "audit.log": renewals(0, 930, code=504)}
    assert not found(run(tmp_path, files), RULE)


def test_timeouts_on_many_nodes_alone_may_be_a_hung_server(tmp_path):
    files = {f"{n}.log": failing(0, 650, TIMEOUT, f"worker-{n}") for n in range(3)}
    assert [stall.confidence for stall in found(run(tmp_path, files), RULE)] == ["possible"]


def test_goroutines_that_are_old_by_design(tmp_path):
    dump = (
        goroutine(1, 50, "net/http.(*persistConn).readLoop")
        + goroutine(2, 50, *ROUND_TRIP, "k8s.io/client-go/rest.(*Request).Watch")
        + goroutine(3, 50, *ROUND_TRIP, "net/http/httputil.(*ReverseProxy).ServeHTTP")
    )
    assert check(run(tmp_path, {"dump": dump}), RULE).status == "clear"


@pytest.mark.parametrize(
    "rows",
    [
        [socket(timer="on,2sec,6")],
        [socket(timer="persist,30sec,12")],
        [socket("192.0.2.11:2379")],
        [socket("192.0.2.21:40100", local="192.0.2.10:6443")],
        [socket(), "SYN-SENT 0 1 192.0.2.21:40102 192.0.2.10:6443 timer:(on,3sec,4)"],
    ],
    ids=["brief", "full window", "etcd", "server's end", "lost route"],
)
def test_sockets_that_show_something_else(tmp_path, rows):
    assert check(run(tmp_path, {"ss": sockets(*rows)}), RULE).status == "clear"


def test_healthy_kubelet(tmp_path):
    files = {"journal": chatter(0, 2000), "audit.log": renewals(0, 2000)}
    assert check(run(tmp_path, files), RULE).status == "clear"


@pytest.mark.parametrize(
    ("version", "expected"),
    [
        ("3.3.1", ("missing", "missing", "missing")),
        ("3.7.0", ("present", "missing", "missing")),
        ("1.7.7", ("missing", "missing", "missing")),
        ("1.9.9", ("present", "unknown", "missing")),
        ("1.18.17", ("present", "present", "missing")),
        ("1.18.18", ("present", "present", "present")),
        ("1.19.4", ("present", "present", "missing")),
        ("4.6.9", ("present", "present", "unknown")),
        ("4.7.0", ("present", "present", "present")),
    ],
)
def test_fixed_version_by_step(tmp_path, version, expected):
    case = run(tmp_path, {"events.json": listing(*outage(0, 900))}, cluster_version=version)
    [stall] = found(case, RULE)
    assert statuses(stall) == dict(zip(("1464653", "63492", "95981"), expected, strict=True))


@pytest.mark.parametrize(
    ("beside", "confidence"),
    [
        ({}, "possible"),
        (
            {
                "events.json": listing(
                    event("NodeHasNoDiskPressure", 350) | {"source": {"host": "worker-1"}}
                )
            },
            "possible",
        ),
        ({"events.json": listing(event("Starting", 350, "worker-2"))}, "probable"),
        ({"audit.log": [x.replace("worker-1", "worker-2") for x in renewals(0, 700)]}, "probable"),
    ],
    ids=["alone", "its own event", "events were stored", "another node was heard"],
)
def test_long_timeouts_need_a_sign_that_the_api_worked(tmp_path, beside, confidence):
    [stall] = found(run(tmp_path, {"journal": failing(0, 700), **beside}), RULE)
    assert stall.confidence == confidence


@pytest.mark.parametrize(
    "lines",
    [
        failing(0, 0),
        failing(0, 10),
        chatter(0, 500) + failing(510, 540),
        failing(0, 400, every=100),
        [line.rpartition("] ")[2] for line in failing(0, 20)],
    ],
    ids=["one", "two", "at the end of a log", "sampled", "without times"],
)
def test_an_excerpt_of_timeouts_is_a_lead(tmp_path, lines):
    [lead] = found(run(tmp_path, {"paste.txt": lines}), RULE)
    assert (lead.confidence, lead.subject.node) == ("possible", "worker-1")
    assert "ss -tino" in lead.advice.now[0].command


def test_timeouts_that_the_log_outlasts_were_brief(tmp_path):
    case = run(tmp_path, {"journal": chatter(0, 100) + failing(110, 130) + chatter(140, 600)})
    assert check(case, RULE).status == "clear"


def test_the_summary_of_five_timeouts_is_no_other_error(tmp_path):
    said = "Unable to update node status: update node status exceeds retry count"
    journal = sorted([*failing(0, 930), *(kubelet(second, said) for second in range(41, 930, 50))])
    [stall] = alarms(run(tmp_path, {"journal": journal}), RULE)
    assert stall.facts["duration_seconds"] == 940


def test_an_excerpt_does_not_make_a_dead_node_a_stall(tmp_path):
    nodes = listing(node("Unknown", 50), node("True", 0, "worker-2", heartbeat=9000))
    assert not alarms(run(tmp_path, {"journal": failing(10, 30), "nodes.json": nodes}), RULE)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"journal": failing(0, 20, REFUSED)}, "covers less than"),
        ({"events.json": listing(*outage(0, 700))}, "no kubelet log of worker-1"),
        (
            {"events.json": listing(*outage(0, 700)), "journal": chatter(2000, 3000)},
            "no kubelet log of worker-1",
        ),
    ],
    ids=["a short log", "an outage with no log", "a log that begins too late"],
)
def test_input_that_could_not_show_a_stall_is_not_clear(tmp_path, files, reason):
    result = check(run(tmp_path, files), RULE)
    assert result.status == "not_checked"
    assert reason in result.reason


@pytest.mark.parametrize(
    "said",
    [
        '"Failed to update lease optimistically, falling back to slow path" err="{}" lock="a/b"',
        '"Failed to update lease" err="{}"',
    ],
)
def test_the_lease_of_a_leader_is_no_heartbeat(tmp_path, said):
    error = f"Put {API}/apis/coordination.k8s.io/v1/namespaces/a/leases/b?timeout=10s: {TIMEOUT}"
    log = [klog(second, said.format(error), "E") for second in range(0, 200, 14)]
    case = load(tmp_path, {"worker-1/operator.log": log}, rules=[RULE, "node-not-ready"])
    assert [each.subject.kind for each in case.findings] == ["Process"]


@pytest.mark.parametrize("hours", [5.75, 8, -5, 5.5])
@pytest.mark.parametrize(
    "other",
    [
        {"events.json": listing(*outage(45, 940))},
        {
            "copy.log": [
                pod_log(s, klog(s, x.split("] ")[1]))
                for s, x in zip(range(10, 931, 10), failing(10, 930), strict=True)
            ]
        },
    ],
    ids=["events", "a copy in UTC"],
)
def test_one_stall_in_two_zones_is_one_finding(tmp_path, hours, other):
    shift = int(hours * 3600)
    files = {"journal": failing(shift + 10, shift + 930), **other}
    [stall] = found(run(tmp_path, files), RULE)
    assert (stall.confidence, stall.start, stall.end) == ("probable", at(0), at(930))


def test_an_error_that_a_pager_cut_off_is_not_clear(tmp_path):
    cut = [line[:180] + ">" for line in failing(500, 540, GAVE_UP)]
    case = run(tmp_path, {"journal": chatter(0, 490) + cut + chatter(550, 700)})
    assert check(case, RULE).status == "not_checked"


def test_two_stalls_in_two_files_stay_two(tmp_path):
    files = {"a.log": failing(0, 930), "b.log": failing(7500, 8430)}
    assert len(alarms(run(tmp_path, files), RULE)) == 2


def test_a_stall_does_not_begin_after_its_outage(tmp_path):
    files = {"journal": failing(80, 930), "events.json": listing(*outage(45, 940))}
    stall, symptom = load(tmp_path, files, rules=[RULE, "node-not-ready"]).findings
    assert stall.start <= symptom.start


@pytest.mark.parametrize(
    ("version", "ssh"), [("1.29.0", "ssh worker-1"), ("4.16.0", "ssh core@worker-1")]
)
def test_commands_fit_the_platform(tmp_path, version, ssh):
    [stall] = found(run(tmp_path, {"journal": failing(0, 930)}, cluster_version=version), RULE)
    assert all(step.command.startswith(f"{ssh} sudo ") for step in stall.advice.now)


def test_missing_input(tmp_path):
    assert check(run(tmp_path, ETCD_ONLY), RULE).status == "not_checked"


def failed_checks(start, end, message="dial tcp 192.0.2.10:6443: i/o timeout"):
    name = "network-check-source-worker-1-to-load-balancer-api-internal"
    outages = [{"start": iso(start), "end": iso(end), "startLogs": [{"message": message}]}]
    api, kind = "controlplane.operator.openshift.io/v1alpha1", "PodNetworkConnectivityCheck"
    return listing(resource(api, kind, name, "diagnostics", status={"outages": outages}))


@pytest.mark.parametrize(
    ("start", "end", "confidence", "note"),
    [
        (-30, 30, "probable", "and then worked again"),
        (-30, 500, "possible", "the path itself was down"),
        (-9000, -8940, "possible", None),
    ],
)
def test_connectivity_checks_tell_a_dead_connection_from_a_dead_path(
    tmp_path, start, end, confidence, note
):
    files = {"kubelet.log": failing(0, 500), "checks.json": failed_checks(start, end)}
    [stall] = found(run(tmp_path, {**files, **gather(500)}), RULE)
    paths = stall.evidence.filter(label="Path")["note"]
    assert stall.confidence == confidence
    assert [each.endswith(note) for each in paths] == ([True] if note else [])


@pytest.mark.parametrize(("message", "leads"), [("i/o timeout", 1), ("connection refused", 0)])
def test_a_long_failure_of_connectivity_checks_is_a_lead(tmp_path, message, leads):
    case = run(tmp_path, {"checks.json": failed_checks(0, 960, message)})
    assert [each.confidence for each in found(case, RULE)] == ["possible"] * leads


def test_a_stall_explains_a_pod_that_hangs_terminating_on_its_node(tmp_path):
    pods = [app_pod("api", on="worker-1"), app_pod("web", on="worker-2")]
    for pod in pods:
        pod["metadata"]["deletionTimestamp"] = iso(60)
    files = {"kubelet.log": failing(0, 900), **gather(900, *pods)}
    files["sockets.txt"] = sockets(socket())
    case = load(tmp_path, files, rules=[RULE, "deletion-stuck"])
    [stall] = alarms(case, RULE)
    causes = {each.subject.name: list(each.caused_by) for each in found(case, "deletion-stuck")}
    assert causes == {"api": [stall.id], "web": []}
