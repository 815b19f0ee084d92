"""All inputs are synthetic."""

import pytest
from etcd_lines import IDS, UNRELATED, alert, survivor, text, zap
from support import check, found, load

RULE = "clock-drift"


def drift(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


def against(peer, by="4.5s", rounds=4):
    message = f"the clock difference against peer {IDS[peer]} is too high [{by} > 1s]"
    return [text(30 * index, message) for index in range(rounds)]


def probes(by, rtt):
    fields = {"remote_peer_id": IDS["c"], "clock_drift": by, "rtt": rtt}
    return [zap(30 * index, "prober found high clock drift", **fields) for index in range(4)]


def test_hit_names_the_host_that_differs_from_two_others(tmp_path):
    files = {
        "a.log": survivor(*against("c")),
        "c.log": survivor(*against("a"), *against("b"), name="c"),
    }
    [finding] = drift(tmp_path, files)
    assert (finding.subject.name, finding.facts["drift_seconds"]) == ("cp-c", 4.5)


def test_hit_on_one_pair_blames_neither(tmp_path):
    [finding] = drift(tmp_path, {"a.log": survivor(*against("c"))})
    assert (finding.subject.name, finding.facts["nodes"]) == (None, ["cp-a", "cp-c"])


def test_hit_in_json_by_minutes_is_high(tmp_path):
    [finding] = drift(tmp_path, {"etcd.log": probes("2m3.5s", "1.2ms")})
    assert (finding.severity, finding.facts["drift_seconds"]) == ("high", 123.5)


def test_hit_from_an_alert(tmp_path):
    assert drift(tmp_path, {"alerts.json": alert("NodeClockNotSynchronising")})[0].is_alarm


def test_near_miss_a_single_report(tmp_path):
    assert not drift(tmp_path, {"a.log": survivor(*against("c", "40s", rounds=1))})


def test_a_slow_probe_is_no_drift(tmp_path):
    assert not drift(tmp_path, {"etcd.log": probes("1.6s", "2.9s")})


def test_healthy(tmp_path):
    assert check(load(tmp_path, {"etcd.log": survivor()}, rules=[RULE]), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


def test_an_excerpt_of_one_report_is_a_lead_with_the_stated_drift(tmp_path):
    [lead] = drift(tmp_path, {"paste.txt": against("c", "40s", rounds=1)})
    assert (lead.confidence, lead.facts["drift_seconds"]) == ("possible", 40)


def test_a_single_member_compares_no_clocks(tmp_path):
    case = load(tmp_path, {"etcd.log": survivor(members="a")}, rules=[RULE])
    assert check(case, RULE).status == "not_checked"


@pytest.mark.parametrize(("until", "command"), [(100, "timedatectl"), (900, "journalctl")])
def test_the_advice_knows_whether_the_clocks_agree_again(tmp_path, until, command):
    [finding] = drift(tmp_path, {"a.log": survivor(*against("c"), until=until)})
    assert finding.advice.now[0].command.startswith(f"ssh NODE sudo {command}")
