"""All inputs are synthetic, except those from `captured` and `SAMPLES`."""

import pytest
from etcd_lines import (
    ADDRESSES,
    IDS,
    REFUSED,
    UNRELATED,
    audit,
    campaigns,
    cannot_resolve,
    captured,
    dials,
    elected,
    etcd_servers,
    event,
    fact,
    health,
    heartbeats_time_out,
    misses,
    serving,
    started,
    survivor,
    text,
    timeouts,
    zap,
)
from manifests import install
from support import SAMPLES, alarms, at, check, found, klog, load

import analyzer

RULE = "etcd-member-hang"
SAMPLE = SAMPLES / RULE
VICTIM = {"name": "etcd-0", "address": "10.0.22.11", "id": "c8edf1607c569767"}


def hangs(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


def hung(**changes):
    return {"a.log": survivor(*misses("c", 5, 400)), "api.log": timeouts(60, 360)} | changes


def fixes(finding):
    return {fix.id: fix.status for fix in finding.advice.fixes}


def advice(finding):
    return " ".join(step.text for step in finding.advice.now)


def dump(count, innermost, minutes=0, call="kVClient).Range"):
    age = f", {minutes} minutes" if minutes else ""
    return "".join(
        f"goroutine {100 + index} [select{age}]:\n"
        f"google.golang.org/grpc{innermost}(0xc000100000)\n\t/src/grpc/stream.go:1 +0x1\n"
        f"go.etcd.io/etcd/etcdserver/etcdserverpb.(*{call}(0xc000200000)\n\t/src/etcd/rpc.pb.go:1 +0x1\n"
        "go.etcd.io/etcd/clientv3.(*kv).Do(0xc000300000)\n\t/src/etcd/kv.go:1 +0x1\n\n"
        for index in range(count)
    )


def sockets(*queues):
    header = "Proto Recv-Q Send-Q Local Address           Foreign Address         State"
    return [header] + [
        f"tcp        0 {queue:6} 198.51.100.1:{40000 + port}      {ADDRESSES[peer]}:2379      ESTABLISHED"
        for port, (peer, queue) in enumerate(queues)
    ]


SENT = "/internal/transport.(*Stream).waitOnHeader"


def test_hit_in_the_captured_sample():
    case = analyzer.load(SAMPLE)
    hang = case.findings[0]
    assert (hang.rule, hang.confidence) == (RULE, "confirmed")
    assert hang.facts["member"] == VICTIM
    assert hang.facts["quorum"] == "intact"
    assert hang.facts["duration_seconds"] == pytest.approx(939, abs=15)
    assert [each.caused_by for each in found(case, "lease-lost")] == [(hang.id,)]
    assert not found(case, "etcd-member-lost") + found(case, "etcd-quorum-lost")


@pytest.mark.parametrize(
    "source",
    ["etcd-1", "etcd-2", "etcdctl/endpoint-health.txt", "master-0/ss-tino-20261225T060016Z.txt"],
)
def test_hit_with_any_one_source_of_the_member(source):
    case = analyzer.load(SAMPLE / "master-0/kube-apiserver.log", SAMPLE / source, rules=[RULE])
    [hang] = alarms(case, RULE)
    assert hang.facts["member"]["address"] == VICTIM["address"]


def test_the_victims_own_log_blames_nobody_else():
    case = analyzer.load(SAMPLE / "master-0/kube-apiserver.log", SAMPLE / "etcd-0", rules=[RULE])
    assert not alarms(case, RULE)


def test_hit_from_json_logs(tmp_path):
    probe = {
        "remote_peer_id": IDS["c"],
        "error": f"dial tcp {ADDRESSES['c']}:2380: connect: no route to host",
    }
    lines = [
        zap(second, "prober detected unhealthy status", **probe) for second in range(5, 400, 5)
    ]
    [hang] = hangs(tmp_path, hung(**{"a.log": lines}))
    assert hang.facts["member"] == fact("c") | {"name": None}
    assert hang.facts["duration_seconds"] == 300


def test_hit_from_the_audit_log_counts_from_when_calls_were_sent(tmp_path):
    calls = [audit(second, 60) for second in range(0, 200, 10)]
    [hang] = hangs(tmp_path, hung(**{"api.log": calls}))
    assert hang.facts["duration_seconds"] == 250


def test_hit_from_clients_and_the_operator_alone(tmp_path):
    relayed = f"sync failed: rpc error: code = Unavailable desc = error reading from server: read tcp 198.51.100.11:5000->{ADDRESSES['d']}:2379: read: connection timed out"
    operator = [
        klog(-90, f"pod said: {IDS['d']}, started, cp-d, https://{ADDRESSES['d']}:2380, https://{ADDRESSES['d']}:2379, false"),
        klog(100, "health check for member (cp-d) failed: err(context deadline exceeded)"),
        klog(101, "cluster is unhealthy: 3 of 4 members are available, cp-d is unhealthy"),
    ]  # fmt: skip
    files = {
        "one.log": heartbeats_time_out("worker-1", 10, 300),
        "two.log": heartbeats_time_out("worker-2", 13, 300),
        "storage.log": [klog(40, relayed, "E"), klog(41, "retrying")],
        "operator.log": operator,
        "version.json": install(-1200, 1200),
    }
    [hang] = hangs(tmp_path, files)
    assert hang.is_alarm
    assert (hang.facts["member"], hang.facts["quorum"]) == (fact("d"), "intact")


def test_hit_from_a_dump_and_sockets(tmp_path):
    files = {"dump.txt": dump(8, SENT, 9), "net.txt": sockets(("c", 900), ("c", 70), ("a", 0))}
    [hang] = hangs(tmp_path, files)
    assert hang.is_alarm
    assert hang.facts["member"]["address"] == ADDRESSES["c"]
    assert (hang.facts["duration_seconds"], hang.facts["quorum"]) == (540, "unknown")


def test_hit_from_two_dumps_that_wait_for_a_connection(tmp_path):
    waiting = dump(8, ".(*pickerWrapper).pick")
    files = {
        "goroutines-20240305T100100Z.txt": waiting,
        "goroutines-20240305T100300Z.txt": waiting + dump(1, SENT).replace("100 ", "900 "),
        "health.txt": health("ab", "c"),
    }
    [hang] = hangs(tmp_path, files)
    assert hang.facts["duration_seconds"] == 120


def test_hit_when_a_lone_caller_fails_once_a_minute(tmp_path):
    [hang] = hangs(tmp_path, hung(**{"api.log": timeouts(62, 400, every=63)}))
    assert hang.facts["duration_seconds"] == 315


def test_hit_on_a_frozen_member(tmp_path):
    lines = misses("c", 5, 400, probe="read tcp 198.51.100.11:4000->")
    [hang] = hangs(tmp_path, hung(**{"a.log": survivor(*lines)}))
    assert hang.facts["manner"] == "frozen"


def test_a_restart_that_ends_it_is_cited(tmp_path):
    lines = [*timeouts(60, 360), klog(380, "Serving securely on [::]:6443"), klog(900, "ok")]
    [hang] = hangs(tmp_path, hung(**{"api.log": lines}))
    assert "Restart" in hang.evidence["label"]
    assert hang.ongoing is False


def test_the_target_of_a_failed_call_is_not_the_member(tmp_path):
    error = "rpc error: code = DeadlineExceeded desc = context deadline exceeded"
    target = f"etcd-endpoints://0xc000/{ADDRESSES['a']}:2379"
    retry = zap(100, "retrying of unary invoker failed", target=target, error=error)
    api = [*timeouts(60, 100), retry, *timeouts(105, 360)]
    [hang] = hangs(tmp_path, hung(**{"api.log": api}))
    assert hang.facts["member"] == fact("c")
    assert "Storage" in hang.evidence["label"]


def test_a_keepalive_that_fired_shows_that_fix(tmp_path):
    error = "unable to sync kubernetes service: keepalive ping failed to receive ACK within timeout"
    api = [*timeouts(60, 100), klog(101, error, "E"), *timeouts(105, 360)]
    [hang] = hangs(tmp_path, hung(**{"api.log": api}))
    assert fixes(hang)["kubernetes-pr-58008"] == "present"


def test_do_not_restore_needs_evidence_of_quorum(tmp_path):
    api = sorted([*timeouts(60, 360), *dials("c", 30, 360)], key=lambda line: line[1:])
    [unknown] = hangs(tmp_path / "1", {"api.log": api})
    [intact] = hangs(tmp_path / "2", {"api.log": api, "health.txt": health("ab", "c")})
    assert (unknown.facts["quorum"], intact.facts["quorum"]) == ("unknown", "intact")
    assert advice(unknown).startswith("Check that the other members have a leader")
    assert "Do not restore etcd" in advice(intact)


def test_an_election_among_the_others_shows_quorum(tmp_path):
    [hang] = hangs(
        tmp_path, hung(**{"a.log": survivor(elected(2, "a", "b", 3), *misses("c", 5, 400))})
    )
    assert "the others elected cp-b in term 3" in hang.evidence["note"]


def test_a_single_endpoint_gets_advice_and_no_patch(tmp_path):
    flag = etcd_servers("c")
    [hang] = hangs(tmp_path, hung(**{"api.log": [flag, *timeouts(60, 360)]}))
    assert advice(hang).startswith("List every member")
    assert not fixes(hang)


@pytest.mark.parametrize(("last", "reported"), [(120, False), (125, True)])
def test_near_miss_a_failover_takes_up_to_a_minute(tmp_path, last, reported):
    assert bool(hangs(tmp_path, hung(**{"api.log": timeouts(60, last)}))) == reported


def test_near_miss_errors_at_the_loss_and_at_the_return(tmp_path):
    files = {
        "a.log": survivor(*misses("c", 5, 55, back=True)),
        "api.log": [*timeouts(5, 40), *timeouts(56, 75)],
    }
    assert not hangs(tmp_path / "1", files)
    api = [*timeouts(5, 15), *dials("c", 30, 70), *timeouts(75, 85)]
    assert not hangs(tmp_path / "2", {"api.log": api})


def test_near_miss_only_the_calls_in_flight_hung(tmp_path):
    [hang] = hangs(tmp_path, hung(**{"api.log": [audit(second, 60) for second in (0, 5, 15)]}))
    assert hang.confidence == "possible"


def test_near_miss_a_captured_failover():
    assert not found(captured("etcd-power-cut", rules=[RULE]), RULE)


@pytest.mark.parametrize("parts", [(), ("control-1",), ("control-1/kube-apiserver.log", "infra-c")])
def test_lost_quorum_is_no_hang(parts):
    assert not found(captured("etcd-quorum-lost", *parts, rules=[RULE]), RULE)


def test_a_stopped_member_is_no_hang(tmp_path):
    assert not hangs(tmp_path, hung(**{"a.log": survivor(*misses("c", 5, 400, REFUSED))}))


def test_a_shutdown_line_marks_a_clean_stop(tmp_path):
    own = [*started("c"), text(0, "received terminated signal, shutting down...", "pkg/osutil")]
    assert not hangs(tmp_path, hung(**{"c.log": own}))


def test_a_removed_member_is_not_blamed(tmp_path):
    files = {
        "api.log": sorted([*timeouts(60, 200), *dials("d", 30, 400)], key=lambda line: line[1:]),
        "event.json": event("MemberRemove", 'removing member "etcd-bootstrap"', 0),
    }
    assert not hangs(tmp_path, files)


def test_the_member_that_was_cut_off_is_not_trusted(tmp_path):
    own = survivor(*campaigns("c", 1, 400), *misses("a", 5, 400), *misses("b", 5, 400), name="c")
    [hang] = hangs(tmp_path, hung(**{"c.log": own}))
    assert hang.facts["member"] == fact("c")


def test_an_outage_long_after_the_loss_has_another_cause(tmp_path):
    files = {"a.log": survivor(*misses("c", 5, 2000)), "api.log": timeouts(1500, 1900)}
    assert not hangs(tmp_path, files)


def test_timeouts_that_began_long_before_the_loss_leave_doubt(tmp_path):
    [hang] = hangs(tmp_path, hung(**{"api.log": timeouts(-500, 360)}))
    assert hang.confidence == "possible"


def test_quick_failures_health_checks_and_watches_are_no_outage(tmp_path):
    lines = [
        line
        for second in range(0, 300, 5)
        for line in (
            audit(second, 0),
            audit(second, 9, uri="/readyz"),
            audit(second, 90, verb="watch"),
        )
    ]
    assert not hangs(tmp_path, hung(**{"api.log": lines}))


def test_one_kubelet_that_times_out_is_no_outage(tmp_path):
    assert not hangs(tmp_path, hung(**{"api.log": heartbeats_time_out("worker-1", 10, 300)}))


@pytest.mark.parametrize(
    "stacks", [dump(1, SENT, 13), dump(30, SENT), dump(30, SENT, 50, "watchWatchClient).Recv")]
)
def test_a_stray_call_young_calls_and_watches_are_no_hang(tmp_path, stacks):
    assert not hangs(tmp_path, {"dump.txt": stacks, "net.txt": sockets(("c", 900), ("c", 70))})


def test_a_short_hang_in_an_install_is_low(tmp_path):
    files = {
        "a.log": survivor(*misses("c", 5, 150, back=True)),
        "api.log": timeouts(60, 145),
        "version.json": install(-1200, 1200),
    }
    [hang] = hangs(tmp_path, files)
    assert hang.severity == "low"


def test_timeouts_alone_are_only_a_lead(tmp_path):
    [lead] = hangs(tmp_path, {"api.log": timeouts(60, 360)})
    assert (lead.confidence, lead.facts["member"]) == ("possible", None)


def test_healthy_members_clear_it_despite_timeouts(tmp_path):
    case = load(tmp_path, hung(**{"a.log": survivor(until=900)}), rules=[RULE])
    assert check(case, RULE).status == "clear"


@pytest.mark.parametrize(
    ("version", "keepalive", "overall"),
    [
        ("3.9.0", "missing", "missing"),
        ("3.10.0", "present", "partial"),
        ("4.16.3", "present", "unknown"),
    ],
)
def test_fixed_version_still_reports_the_symptom(tmp_path, version, keepalive, overall):
    [hang] = hangs(tmp_path, hung(), cluster_version=version)
    assert hang.is_alarm
    assert (fixes(hang)["kubernetes-pr-58008"], hang.advice.fix_status) == (keepalive, overall)
    assert fixes(hang)["bugzilla-1498456"] == "unknown"


def test_the_v2_client_has_a_fix_of_its_own(tmp_path):
    error = "client: etcd cluster is unavailable or misconfigured"
    [hang] = hangs(tmp_path, hung(**{"api.log": [klog(s, error, "E") for s in range(10, 300, 10)]}))
    assert set(fixes(hang)) == {"etcd-pr-8519", "bugzilla-1498456"}


def test_missing_input(tmp_path):
    assert check(load(tmp_path / "1", UNRELATED, rules=[RULE]), RULE).status == "not_checked"
    only_peers = {"etcd.log": survivor(*misses("c", 5, 400))}
    assert check(load(tmp_path / "2", only_peers, rules=[RULE]), RULE).status == "not_checked"


def test_hit_when_every_log_begins_in_the_middle_of_the_fault(tmp_path):
    files = {
        "a.log": misses("c", 0, 400)[2:],
        "c.log": sorted([*campaigns("c", 0, 400), *misses("a", 0, 400), *misses("b", 0, 400)]),
        "api.log": sorted([*timeouts(60, 360), *dials("c", 20, 360)]),
    }
    case = load(tmp_path, files)
    [hang] = alarms(case, RULE)
    assert hang.facts["member"] == fact("c") | {"name": None}
    assert not found(case, "etcd-quorum-lost")


def test_hit_when_the_victims_log_is_pasted_below_a_survivors(tmp_path):
    victim = sorted([*campaigns("c", 0, 400), *misses("a", 5, 400), *misses("b", 5, 400)])
    case = load(tmp_path, {"paste.txt": [*misses("c", 5, 400), *victim, *timeouts(60, 360)]})
    [hang] = alarms(case, RULE)
    assert hang.facts["member"]["id"] == IDS["c"]
    assert not found(case, "etcd-quorum-lost")


@pytest.mark.parametrize(
    "error",
    ["x509: certificate has expired or is not yet valid", "remote error: tls: bad certificate"],
)
def test_a_peer_that_fails_the_handshake_is_not_lost(tmp_path, error):
    refusal = f"health check for peer {IDS['c']} could not connect: {error}"
    case = load(tmp_path, hung(**{"a.log": [text(s, refusal) for s in range(5, 400, 5)]}))
    assert not alarms(case, RULE) + found(case, "etcd-member-lost")


def test_timeouts_that_a_live_member_answered_are_only_a_hint(tmp_path):
    error = (
        "apiserver received an error that is not an metav1.Status: etcdserver: request timed out"
    )
    calls = [klog(second, error, "E") for second in range(60, 360, 5)]
    [hang] = hangs(tmp_path, hung(**{"api.log": calls}))
    assert hang.confidence == "possible"


@pytest.mark.parametrize(
    "said",
    [
        "GET /api/v1/pods: (1m0.0002s) 504 [[oc/v1.6.1] 198.51.100.9:5122]",
        '"HTTP" verb="GET" URI="/api/v1/pods" latency="1m0.0002s" userAgent="oc" resp=504',
        "sync failed: the server cannot complete the requested operation at this time, try again later",
    ],
)
def test_hit_from_the_access_log_and_old_clients(tmp_path, said):
    [hang] = hangs(tmp_path, hung(**{"api.log": [klog(s, said) for s in range(65, 360, 10)]}))
    assert hang.is_alarm


@pytest.mark.parametrize(
    "said",
    [
        '"HTTP" verb="LIST" URI="/api/v1/pods" latency="3.0002s" userAgent="oc" resp=504',
        'Trace[1]: "Create" url:/api/v1/pods (total time: 30002ms):\nTrace[1]: ---"Call mutating webhook" 30001ms',
    ],
)
def test_failed_calls_that_did_not_wait_for_etcd(tmp_path, said):
    assert not hangs(tmp_path, hung(**{"api.log": [klog(s, said) for s in range(65, 360, 10)]}))


@pytest.mark.parametrize(("last", "lengths"), [(900, [840]), (420, [])])
def test_a_thinned_log_needs_more_failures(tmp_path, last, lengths):
    files = {"a.log": survivor(*misses("c", 5, 950)), "api.log": timeouts(60, last, every=120)}
    assert [hang.facts["duration_seconds"] for hang in hangs(tmp_path, files)] == lengths


def test_hit_with_component_statuses(tmp_path):
    target = f"{ADDRESSES['c']}:2379"
    paste = [
        'etcd-0   Healthy     {"health": "true"}',
        f"etcd-1   Unhealthy   Get https://{target}/health: dial tcp {target}: i/o timeout",
        "etcd-2   Unhealthy   HTTP probe failed with statuscode: 503",
    ]
    [hang] = hangs(tmp_path, {"paste.txt": paste, "api.log": timeouts(60, 360)})
    assert hang.facts["member"] == {"name": None, "address": ADDRESSES["c"], "id": None}
    assert (hang.is_alarm, hang.facts["quorum"]) == (True, "intact")


def test_a_host_that_refuses_as_it_boots_again_was_still_lost_silently(tmp_path):
    probes = misses("c", 0, 370)[2:] + misses("c", 370, 400, REFUSED)[2:]
    [hang] = hangs(tmp_path, hung(**{"a.log": probes}))
    assert hang.facts["manner"] == "silent"


@pytest.mark.parametrize("uri", ["/readyz", "/apis/packages.example.com/v1"])
def test_timeouts_of_requests_that_read_nothing(tmp_path, uri):
    said = f'timeout or abort while handling: method=GET URI="{uri}" audit-ID="1"'
    assert not hangs(tmp_path, hung(**{"api.log": [klog(s, said) for s in range(65, 360, 10)]}))


def test_a_stale_endpoint_beside_hours_of_stray_timeouts_is_only_a_hint(tmp_path):
    log = sorted([*dials("d", 0, 7200), *timeouts(30, 7200, every=70)])
    assert [hang.confidence for hang in hangs(tmp_path, {"api.log": log})] == ["possible"]


def test_kubelets_may_have_waited_on_the_lost_hosts_api_server(tmp_path):
    files = {f"{n}.log": heartbeats_time_out(f"worker-{n}", 10 + n, 300) for n in (1, 2)}
    files["a.log"] = survivor(*misses("c", 5, 400))
    assert [hang.confidence for hang in hangs(tmp_path, files)] == ["possible"]


PROXY = "198.51.100.99"


def proxy_started(seconds, address=f"{PROXY}:2379"):
    return text(seconds, f"listening for grpc-proxy client requests on {address}", "etcdmain")


@pytest.mark.parametrize(
    "files",
    [
        {"api.log": [etcd_servers(PROXY), *timeouts(60, 360)]},
        {"proxy.log": [proxy_started(-500)]},
        {
            "api.log": [etcd_servers("127.0.0.1"), *timeouts(60, 360)],
            "proxy.log": [
                zap(-500, "listening for gRPC proxy client requests", address="127.0.0.1:2379")
            ],
        },
        {
            "ss.txt": [
                "State Recv-Q Send-Q Local Address:Port  Peer Address:Port Process",
                f'ESTAB 0      376    {PROXY}:32920  {ADDRESSES["c"]}:2379 users:(("haproxy",pid=7,fd=9)) timer:(on,55sec,11)',
            ]
        },
    ],
    ids=["flag", "proxy's log", "local proxy", "socket"],
)
def test_a_proxy_that_held_the_connection_is_named_and_no_client_fix_is(tmp_path, files):
    [hang] = hangs(tmp_path, hung(**files))
    assert "Proxy" in hang.evidence["label"]
    assert advice(hang).startswith("Restart the proxy")
    assert not fixes(hang)


@pytest.mark.parametrize(
    "files",
    [
        {"metrics.log": [proxy_started(-500, "0.0.0.0:9977")]},
        {"api.log": [etcd_servers(*"abc"), *timeouts(60, 360)], "proxy.log": [proxy_started(-500)]},
        {"api.log": [etcd_servers("127.0.0.1"), *timeouts(60, 360)]},
        {"api.log": [etcd_servers("etcd.example"), *timeouts(60, 360)]},
    ],
    ids=["for metrics", "unused", "local member", "name of a member"],
)
def test_near_miss_no_proxy_is_claimed(tmp_path, files):
    [hang] = hangs(tmp_path, hung(**files))
    assert "Proxy" not in hang.evidence["label"]


def test_a_proxy_restart_while_the_member_is_cut_off_does_not_hide_the_hang(tmp_path):
    files = hung(
        **{
            "c.log": survivor(*campaigns("c", 1, 400), name="c"),
            "api.log": [*timeouts(60, 360), *dials(PROXY, 361, 361, REFUSED)],
            "proxy.log": [proxy_started(-500), proxy_started(362)],
        }
    )
    case = load(tmp_path, files, rules=[RULE, "etcd-quorum-lost"])
    [hang] = case.findings
    assert (hang.rule, hang.is_alarm) == (RULE, True)
    assert "the timeouts ended when the proxy restarted" in hang.evidence["note"]


def test_a_brief_loss_of_quorum_does_not_explain_a_long_hang(tmp_path):
    def log(name):
        election = [*campaigns(name, 400, 420), elected(420, name, "a", 3)]
        return survivor(*election, *misses("c", 5, 900), name=name)

    files = {"a.log": log("a"), "b.log": log("b"), "api.log": timeouts(10, 890)}
    assert [hang.facts["duration_seconds"] for hang in hangs(tmp_path, files)] == [880]


def test_a_failed_dns_lookup_beside_timeouts_is_only_a_lead(tmp_path):
    [lead] = hangs(tmp_path, hung(**{"a.log": survivor(*cannot_resolve("c", 5, 400))}))
    assert (lead.confidence, lead.facts["member"]) == ("possible", fact("c"))


def test_a_hang_is_not_dated_before_the_loss(tmp_path):
    [hang] = hangs(tmp_path, hung(**{"api.log": [audit(s, 60) for s in range(-10, 200, 10)]}))
    assert hang.start == at(0)


def test_a_clients_timeout_dates_its_call(tmp_path):
    files = {f"{n}.log": heartbeats_time_out(f"worker-{n}", 20, 300) for n in (1, 2)}
    [hang] = hangs(tmp_path, files | {"a.log": survivor(*misses("c", 5, 400))})
    assert hang.start == at(10)


@pytest.mark.parametrize("removed", [True, False])
def test_nobody_is_told_to_bring_back_a_member_that_was_removed(tmp_path, removed):
    removal = event("MemberRemove", f"removed member with ID: {int(IDS['c'], 16)}", 410)
    [hang] = hangs(tmp_path, hung(**({"event.json": removal} if removed else {})))
    assert ("Make sure that cp-c is back" in advice(hang)) != removed


def test_an_excerpt_of_a_few_timeouts_is_a_lead(tmp_path):
    assert [each.confidence for each in hangs(tmp_path, {"paste.txt": timeouts(0, 10)})] == [
        "possible"
    ]


@pytest.mark.parametrize(
    ("files", "status"),
    [
        ({"kube-apiserver.log": serving(0, 300)}, "clear"),
        ({"kube-apiserver.log": serving(0, 30)}, "not_checked"),
        ({"kube-apiserver.log": [*timeouts(0, 100), *serving(101, 400)]}, "not_checked"),
        (
            {"kube-apiserver.log": serving(900, 1200), "a.log": survivor(*misses("c", 5, 400))},
            "not_checked",
        ),
        (hung(**{"a.log": survivor(*campaigns("a", 0, 400))}), "not_checked"),
    ],
    ids=["calm", "too short", "unexplained timeouts", "begins after the loss", "in doubt"],
)
def test_an_api_servers_log_clears_it_only_for_the_time_that_matters(tmp_path, files, status):
    assert check(load(tmp_path, files, rules=[RULE]), RULE).status == status
