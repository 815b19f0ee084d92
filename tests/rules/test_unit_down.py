"""All inputs are synthetic, in the formats of systemd 219 to 255."""

import pytest
from host_inputs import restart_loop, systemd, unit_exit
from manifests import listing
from node_inputs import chatter, kubelet, node
from support import alarms, check, found, journal, load

RULE = "unit-down"
NO_CONFIG = "failed to load kubelet config file, error: open /var/lib/kubelet/config.yaml: no such file or directory"


def run(folder, files):
    return load(folder, files, rules=[RULE, "fatal-exit", "node-not-ready"])


def status(unit, active, lines=(), enabled="enabled", prompt="[root@worker-1 ~]# ", more=()):
    return [
        f"{prompt}systemctl status {unit}",
        f"● {unit}.service - Some Description",
        f"     Loaded: loaded (/usr/lib/systemd/system/{unit}.service; {enabled}; preset: disabled)",
        "    Drop-In: /usr/lib/systemd/system/some.service.d",
        "             └─10-some.conf",
        f"     Active: {active}",
        *more,
        "",
        *lines,
    ]


def since(state, ago):
    return f"{state} since Tue 2024-03-05 10:00:00 UTC; {ago} ago"


STOPPED = since("inactive (dead)", "12min")
RUNNING = since("active (running)", "2h 3min")


def notes(finding):
    return " | ".join(finding.evidence["note"])


def test_a_restart_loop_is_quoted_and_explains_the_exits(tmp_path):
    case = run(tmp_path, {"journal.log": restart_loop(0, 300)})
    first = case.findings[0]
    assert (first.rule, first.title) == (RULE, "kubelet on worker-1 keeps exiting")
    assert (first.severity, first.ongoing, first.facts["failures"]) == ("high", True, 30)
    assert "swap on is not supported" in notes(first)
    assert all(each.caused_by for each in found(case, "fatal-exit"))


def test_a_loop_that_ends_with_a_fresh_process_goes_on(tmp_path):
    case = run(tmp_path, {"journal.log": [*restart_loop(0, 300), kubelet(300, "Kubelet version")]})
    assert [each.ongoing for each in alarms(case, RULE)] == [True]


def test_a_loop_that_a_lasting_run_ended_is_low(tmp_path):
    case = run(tmp_path, {"journal.log": [*restart_loop(0, 100), *chatter(100, 900)]})
    assert [(each.severity, each.ongoing) for each in found(case, RULE)] == [("low", False)]


def test_one_exit_at_boot_is_clear(tmp_path):
    case = run(tmp_path, {"journal.log": [*restart_loop(0, 10), *chatter(10, 600)]})
    assert check(case, RULE).status == "clear"


@pytest.mark.parametrize(
    "active", ["activating (auto-restart) (Result: exit-code)", "active (running)"]
)
def test_a_status_shows_a_loop_at_either_moment(tmp_path, active):
    text = status("kubelet", since(active, "2s"), restart_loop(0, 30))
    (finding,) = alarms(run(tmp_path, {"paste.txt": text}), RULE)
    assert (finding.facts["state"], finding.subject.node) == ("restarting", "worker-1")
    assert "swap" in notes(finding)


def test_the_words_of_old_systemd(tmp_path):
    lines = [
        systemd(0, "kubelet.service: main process exited, code=exited, status=255/n/a"),
        systemd(0, "Unit kubelet.service entered failed state."),
        systemd(0, "kubelet.service holdoff time over, scheduling restart."),
        systemd(0, "start request repeated too quickly for kubelet.service"),
        systemd(0, "Unit kubelet.service entered failed state."),
    ]
    (finding,) = alarms(run(tmp_path, {"messages": lines}), RULE)
    assert finding.facts["state"] == "failed"
    assert "status=255" in notes(finding)


def test_a_missing_binary(tmp_path):
    spawn = (
        "kubelet.service: Failed at step EXEC spawning /usr/bin/kubelet: No such file or directory"
    )
    lines = [x for x in restart_loop(0, 50) if "systemd[1]" in x]
    lines.insert(-3, journal(40, spawn, tag="(kubelet)", pid=77))
    (finding,) = alarms(run(tmp_path, {"journal.log": lines}), RULE)
    assert "spawning /usr/bin/kubelet: No such file" in notes(finding)


@pytest.mark.parametrize("unit", ["kubelet", "crio", "containerd", "k3s-agent", "rke2-agent"])
def test_a_stopped_unit_explains_its_node(tmp_path, unit):
    files = {"status.txt": status(unit, STOPPED), "nodes.json": listing(node("Unknown", 45))}
    case = run(tmp_path, files)
    assert case.findings[0].title == f"{unit} on worker-1 has been stopped for 12m00s"
    assert found(case, "node-not-ready")[0].caused_by == (case.findings[0].id,)


def test_a_stop_in_the_journal_counts_when_the_host_goes_on(tmp_path):
    stop = [*chatter(0, 200), systemd(210, "kubelet.service: Deactivated successfully.")]
    later = [journal(900, "Accepted publickey", tag="sshd")]
    assert not alarms(run(tmp_path / "a", {"journal.log": stop}), RULE)
    assert not found(run(tmp_path / "b", {"journal.log": [*stop, *chatter(400, 900, pid=7)]}), RULE)
    (finding,) = alarms(run(tmp_path / "c", {"journal.log": [*stop, *later]}), RULE)
    assert finding.facts["state"] == "stopped"


def test_a_host_that_gets_its_name_late_is_one_host(tmp_path):
    lines = [*unit_exit(0, host="localhost"), *chatter(20, 400)]
    assert not found(run(tmp_path, {"journal.log": lines}), RULE)


def test_the_failed_dependency_is_named(tmp_path):
    lines = [
        journal(0, "ERROR: no default route found", tag="configure-ovs.sh"),
        systemd(1, "ovs-configuration.service: Failed with result 'exit-code'."),
        systemd(1, "kubelet.service: Job kubelet.service/start failed with result 'dependency'."),
        journal(500, "Accepted publickey", tag="sshd"),
    ]
    (finding,) = alarms(run(tmp_path, {"journal.log": lines}), RULE)
    assert (finding.facts["unit"], finding.facts["dependency"]) == ("kubelet", "ovs-configuration")
    assert "no default route" in notes(finding)


def test_a_kubelet_that_awaits_kubeadm_is_a_lead(tmp_path):
    (lead,) = found(run(tmp_path / "a", {"k.log": restart_loop(0, 300, error=NO_CONFIG)}), RULE)
    assert lead.confidence == "possible"
    joined = [*restart_loop(0, 3000, error=NO_CONFIG), *chatter(3000, 3400)]
    assert not found(run(tmp_path / "b", {"k.log": joined}), RULE)


@pytest.mark.parametrize(
    "text",
    [
        status("rke2-agent", "inactive (dead)", enabled="disabled"),
        status("kubelet", "inactive (dead)", more=["  Condition: start condition failed at Tue"]),
        status("ovs-configuration", STOPPED),
        status("kubelet", RUNNING),
        status("k3s", since("activating (start)", "20s")),
    ],
)
def test_states_that_are_no_fault(tmp_path, text):
    assert check(run(tmp_path, {"paste.txt": text}), RULE).status == "clear"


def test_a_runtime_that_the_node_does_not_use(tmp_path):
    nodes = listing(node("True", -900, containerRuntimeVersion="containerd://1.7.2"))
    assert not found(
        run(tmp_path / "a", {"s.txt": status("docker", STOPPED), "n.json": nodes}), RULE
    )
    both = [*status("docker", STOPPED), *status("crio", RUNNING)]
    assert not alarms(run(tmp_path / "b", {"s.txt": both}), RULE)


def test_a_unit_that_never_finishes_starting(tmp_path):
    case = run(tmp_path, {"s.txt": status("k3s-agent", since("activating (start)", "1 day 3h"))})
    assert alarms(case, RULE)[0].title == "k3s-agent on worker-1 has been starting for 27h00m"


def test_a_list_of_units_in_a_sosreport(tmp_path):
    rows = [
        "  UNIT            LOAD      ACTIVE     SUB          DESCRIPTION",
        "  kubelet.service loaded    activating auto-restart Kubernetes Kubelet",
        "● kdump.service   loaded    failed     failed       Crash recovery kernel arming",
        "● docker.service  not-found inactive   dead         docker.service",
    ]
    files = {
        "sos/sos_commands/systemd/systemctl_list-units": rows,
        "sos/sos_commands/logs/journalctl_--no-pager": [journal(0, "Accepted", tag="sshd")],
    }
    titles = [(each.severity, each.title) for each in found(run(tmp_path, files), RULE)]
    assert titles == [
        ("high", "kubelet on worker-1 keeps exiting"),
        ("low", "kdump on worker-1 has failed"),
    ]


def test_the_same_fault_on_several_nodes_is_one_finding(tmp_path):
    files = {f"{host}.log": restart_loop(0, 60, host=host) for host in ("worker-1", "worker-2")}
    (finding,) = found(run(tmp_path, files), RULE)
    assert finding.facts["nodes"] == ["worker-1", "worker-2"]


def test_a_kubelet_log_without_systemd_is_not_checked(tmp_path):
    assert check(run(tmp_path, {"kubelet.log": chatter(0, 900)}), RULE).status == "not_checked"


def test_systemds_counter_shows_a_loop_in_a_short_paste(tmp_path):
    lines = [line.replace("is at 7", "is at 412") for line in restart_loop(0, 10)]
    assert [each.facts["state"] for each in alarms(run(tmp_path, {"p.txt": lines}), RULE)] == [
        "restarting"
    ]


def test_scattered_failures_do_not_make_a_later_run_a_loop(tmp_path):
    lines = [*restart_loop(0, 20), *restart_loop(900, 910), *chatter(910, 1300)]
    assert not alarms(run(tmp_path, {"journal.log": lines}), RULE)


def test_a_copy_of_the_journal_and_an_old_loop_add_no_failures(tmp_path):
    loop = restart_loop(9000, 9100)
    files = {"kubelet.log": loop, "journal.log": [*restart_loop(0, 100), *loop]}
    (finding,) = alarms(run(tmp_path, files), RULE)
    assert finding.facts["failures"] == 10


@pytest.mark.parametrize(("ago", "confidence"), [("2min", "confirmed"), ("3h", "possible")])
def test_a_ready_node_casts_doubt_on_a_kubelet_that_stopped_long_ago(tmp_path, ago, confidence):
    stopped = status("kubelet", since("inactive (dead)", ago))
    case = run(tmp_path, {"s.txt": stopped, "n.json": listing(node("True", -900))})
    assert [each.confidence for each in found(case, RULE)] == [confidence]


def test_a_paste_that_ends_with_one_exit_of_a_long_loop(tmp_path):
    lines = [
        systemd(0, "kubelet.service: Scheduled restart job, restart counter is at 412."),
        systemd(0, "kubelet.service: Main process exited, code=exited, status=203/EXEC"),
    ]
    [finding] = alarms(run(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.facts["state"] == "restarting"


def test_a_few_seconds_of_journal_do_not_clear_it(tmp_path):
    case = run(tmp_path, {"paste.txt": unit_exit(0, unit="backup")})
    assert check(case, RULE).status == "not_checked"
