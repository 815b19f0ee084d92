"""`counting_rule`, tried as a rule pack would use it. All inputs are synthetic."""

from dataclasses import replace

import pytest
from manifests import condition, listing, operator, table, upgrade
from node_inputs import event
from support import at, check, found, journal, klog, load, write

import analyzer
from analyzer.rulekit import Detection, Message, Sheet, Step, Subject, Threshold, counting_rule

RULE = "pump-stall"
STALLED = Message("stalled", ("pump stalled",), value=r"stalled \((\d+)\)", unit="number")
SHORT = {"at_least": 3, "within_seconds": 60, "title": "The pump stalls", "now": "Oil it."}


def describe(episode, limits):
    return Detection(
        title=f"The pump stalled{episode.lasting()}",
        severity="high",
        confidence="confirmed",
        subject=Subject("Pump", node=episode["node"]),
        evidence=episode.evidence("it stalls", "the longest stall"),
        facts={"count": episode.count, "seconds": episode.seconds, "nodes": episode.nodes},
    )


def is_fault(episode, limits):
    return episode.seconds >= 100


def run(folder, files, limits=None, **options):
    thresholds = {
        name: Threshold(value=value, unit="seconds", reason="test")
        for name, value in {"gap_seconds": 300, **(limits or {})}.items()
    }
    sheet = Sheet(summary="s", lacks="no pump log", thresholds=thresholds, now=(Step(text="n"),))
    defaults = {"describe": describe, "is_fault": is_fault, "logged_by": "^kubelet$"}
    rule = replace(counting_rule(RULE, STALLED, **(defaults | options)), sheet=sheet)
    return load(folder, files, rule_packs=[rule], rules=[RULE], year=2024)


def log(*stalls, until=None, said="pump stalled"):
    """A log with a routine line every 10 s up to `until`, or else one of nothing but stalls."""
    routine = [(second, "pumping") for second in range(0, until + 1, 10)] if until else []
    return [klog(*each) for each in sorted([*routine, *((second, said) for second in stalls)])]


def verdicts(case):
    return [(each.severity, each.confidence, each.ongoing) for each in found(case, RULE)]


def test_each_fault_is_reported_and_brief_episodes_beside_it_are_not(tmp_path):
    case = run(tmp_path, {"kubelet.log": log(0, 60, 120, 1000, 2000, 2100, 2200, until=2210)})
    assert [
        (each.start, each.end, each.ongoing)
        for each in sorted(found(case, RULE), key=lambda x: x.start)
    ] == [
        (at(0), at(120), False),
        (at(2000), at(2200), True),
    ]


def test_with_no_fault_only_the_longest_episode_is_noted(tmp_path):
    [finding] = found(run(tmp_path, {"kubelet.log": log(0, 1000, 1050, 2000, until=3000)}), RULE)
    assert (finding.severity, finding.start) == ("low", at(1000))


@pytest.mark.parametrize(
    ("stalls", "ongoing"), [(range(0, 601, 10), False), (range(0, 601, 200), True)]
)
def test_an_end_needs_a_silence_longer_than_the_next_retry(tmp_path, stalls, ongoing):
    case = run(tmp_path, {"kubelet.log": log(*stalls, until=800)})
    assert verdicts(case) == [("high", "confirmed", ongoing)]


def test_a_log_that_stops_early_does_not_show_an_end(tmp_path):
    case = run(tmp_path, {"kubelet.log": log(0, 200, until=200), "b.log": log(until=5000)})
    assert verdicts(case) == [("high", "confirmed", None)]


@pytest.mark.parametrize("lines", [log(0, 1, 2), ["error: pump stalled"]], ids=["dated", "undated"])
def test_an_excerpt_is_a_lead(tmp_path, lines):
    [finding] = found(run(tmp_path, {"b.log": log(until=20), "paste.txt": lines}), RULE)
    assert (finding.severity, finding.confidence) == ("high", "possible")


def test_the_same_lines_in_a_whole_log_are_not(tmp_path):
    case = run(tmp_path, {"kubelet.log": log(600, 601, 602, until=600)})
    assert verdicts(case) == [("low", "confirmed", True)]


def test_nor_is_one_old_line(tmp_path):
    case = run(tmp_path, {"errors.log": log(0), "kubelet.log": log(until=2000)})
    assert verdicts(case) == [("low", "confirmed", None)]


def test_an_excerpt_adds_nothing_to_a_fault_that_goes_on(tmp_path):
    files = {"kubelet.log": log(0, 200, until=200), "paste.txt": ["error: pump stalled"]}
    assert verdicts(run(tmp_path, files, by=())) == [("high", "confirmed", True)]


@pytest.mark.parametrize(("value_is", "start", "end"), [("elapsed", 380, 500), ("wait", 500, 620)])
def test_a_stated_length_counts(tmp_path, value_is, start, end):
    lines = log(500, said="pump stalled (120)")
    [finding] = found(run(tmp_path, {"kubelet.log": lines}, value_is=value_is), RULE)
    assert (finding.is_alarm, finding.start, finding.end) == (True, at(start), at(end))
    assert finding.citations[0].time == at(500)


@pytest.mark.parametrize(
    ("said", "value_is"),
    [("pump stalled (57)", "count"), ("message repeated 57 times: [ pump stalled]", None)],
)
def test_a_stated_count_counts(tmp_path, said, value_is):
    [finding] = found(run(tmp_path, {"syslog": [journal(0, said)]}, value_is=value_is), RULE)
    assert finding.facts["count"] == 57


@pytest.mark.parametrize("value_is", ["elapsed", "wait", "count"])
def test_an_absurd_number_does_not_stop_the_rule(tmp_path, value_is):
    lines = log(500, said=f"pump stalled ({'9' * 30})")
    assert len(found(run(tmp_path, {"kubelet.log": lines}, value_is=value_is), RULE)) == 1


def test_an_event_counts(tmp_path):
    events = listing(event("Failed", 900, first=0, count=40, message="pump stalled"))
    [finding] = found(run(tmp_path, {"events.json": events}), RULE)
    assert (finding.is_alarm, finding.facts["count"], finding.facts["seconds"]) == (True, 40, 900)


@pytest.mark.parametrize(("until", "ongoing"), [(1200, True), (2000, False)])
def test_a_repeating_event_is_written_only_now_and_then(tmp_path, until, ongoing):
    events = listing(event("Failed", 900, first=0, count=40, message="pump stalled"))
    case = run(tmp_path, {"events.json": events, "kubelet.log": log(until=until)})
    assert verdicts(case) == [("high", "confirmed", ongoing)]


def test_a_pasted_event_states_its_length(tmp_path):
    rows = table(
        ("LAST SEEN", "TYPE", "REASON", "OBJECT", "MESSAGE"),
        ("2m (x40 over 20m)", "Warning", "Failed", "pod/web", "pump stalled"),
    )
    [finding] = found(run(tmp_path, {"paste.txt": rows}), RULE)
    assert (finding.is_alarm, finding.facts["count"], finding.facts["seconds"]) == (True, 40, 1080)


def test_a_condition_goes_on_however_long_the_logs_are_quiet(tmp_path):
    degraded = operator("pump", condition("Degraded", "True", 0, "pump stalled"))
    files = {"co.json": listing(degraded), "kubelet.log": log(until=2000)}
    assert verdicts(run(tmp_path, files)) == [("high", "possible", True)]


@pytest.mark.parametrize(
    ("limits", "until", "severity"),
    [
        pytest.param({"planned_seconds": 600}, 2000, "low", id="ended"),
        pytest.param({"planned_seconds": 600}, 200, "high", id="goes on"),
        pytest.param({"planned_seconds": 150}, 2000, "high", id="too long"),
        pytest.param({}, 2000, "high", id="never usual"),
    ],
)
def test_a_fault_within_an_upgrade(tmp_path, limits, until, severity):
    files = {"kubelet.log": log(0, 100, 200, until=until), "v.json": listing(upgrade(-600, 3600))}
    [finding] = found(run(tmp_path, files, limits), RULE)
    assert finding.severity == severity
    assert ("It ended by itself during" in (finding.why or "")) == (severity == "low")


def test_faults_that_begin_together_are_one_finding(tmp_path):
    files = {
        f"{host}.log": [journal(start + second, "pump stalled", host) for second in (0, length)]
        for host, start, length in (("w1", 0, 100), ("w2", 30, 200), ("w3", 5000, 100))
    }
    case = run(tmp_path, files, {"together_seconds": 60}, by=("node",))
    assert {each.subject.node: each.facts["nodes"] for each in found(case, RULE)} == {
        "w2": ["w1", "w2"],
        "w3": ["w3"],
    }


def test_of_many_sets_of_faults_the_longest_is_shown_by_itself(tmp_path):
    stalls = [1000 * number + second for number in range(8) for second in (0, 100 + number)]
    case = run(tmp_path, {"kubelet.log": log(*stalls, until=9000)}, {"together_seconds": 60})
    assert 107 in [each.facts.get("seconds") for each in found(case, RULE)]


@pytest.mark.parametrize(
    ("name", "until", "status", "reason"),
    [
        ("kubelet.log", 600, "clear", None),
        (
            "kubelet.log",
            110,
            "not_checked",
            "the logs that could show it cover less than 2m00s or 10 lines",
        ),
        ("etcd.log", 600, "not_checked", "no pump log"),
    ],
)
def test_clear_needs_a_log_that_could_have_shown_it(tmp_path, name, until, status, reason):
    result = check(run(tmp_path, {name: log(until=until)}), RULE)
    assert (result.status, result.reason) == (status, reason)


def test_a_few_lines_clear_nothing_however_far_apart(tmp_path):
    picked_out = [klog(0, "pumping"), klog(1260, "pumping")]
    assert check(run(tmp_path, {"kubelet.log": picked_out}), RULE).status == "not_checked"


@pytest.mark.parametrize(
    ("stalls", "status"), [((), "not_checked"), ((0, 40, 80), "clear"), ((0, 30, 60), "found")]
)
def test_the_short_form(tmp_path, stalls, status):
    rule = counting_rule(RULE, "pump stalled", **SHORT)
    case = load(tmp_path, {"etcd.log": log(*stalls, until=600)}, rule_packs=[rule], rules=[RULE])
    assert check(case, RULE).status == status


def test_a_toml_file_adds_to_the_short_form(tmp_path):
    files = {
        "pack/pump.py": [
            "from analyzer.rulekit import counting_rule",
            f"RULE = counting_rule({RULE!r}, 'pump stalled', **{SHORT})",
        ],
        "pack/pump.toml": 'thresholds.planned_seconds = {value = 99, unit = "s", reason = "r"}',
        "case/a.log": log(0, 30, 60, until=600),
        "case/v.json": listing(upgrade(-600, 3600)),
    }
    write(tmp_path, files)
    case = analyzer.load(tmp_path / "case", rule_packs=[tmp_path / "pack"], rules=[RULE], year=2024)
    [finding] = found(case, RULE)
    assert (finding.severity, finding.advice.now[0].text) == ("low", "Oil it.")


def test_an_incomplete_call_is_refused():
    with pytest.raises(TypeError, match="give `describe`"):
        counting_rule(RULE, "pump stalled", at_least=3)
