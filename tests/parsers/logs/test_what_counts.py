"""Which lines are evidence, and whose they are. All lines are synthetic."""

import json

import polars as pl
import pytest
from support import SAMPLES, at, klog, load, write

import analyzer
from analyzer.parsers.logs.klog_json import as_klog_text
from analyzer.parsers.logs.lines import parse_lines
from analyzer.parsers.pipeline import read_case
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.sources.inputs import Inputs

FULL = "mvcc: database space exceeded"
ERRORS = Message("errors", (FULL, "violate the pod's", "x509: cert", "too many requests"))


def read(folder, files, message=ERRORS):
    return read_case(Inputs([write(folder, files)]), [message], year=2024)


PROSE = [
    f"- etcdserver: {FULL}",
    f"  * {FULL}",
    f"2. Error from server: etcdserver: {FULL}",
    "3) x509: certificate has expired or is not yet valid",
    f'We checked and did NOT see "etcdserver: {FULL}" anywhere.',
    f"If you see etcdserver: {FULL}, defragment.",
    f"- no sign of `{FULL}`",
    f"$ grep -c '{FULL}' etcd.log",
    f"The alert fires on etcdserver: {FULL} errors.",
    f"Could it be {FULL}?",
    f"bob: I searched for {FULL} and found nothing",
    f"Es gab kein „{FULL}“ im Log.",
    f'"{FULL}" was not seen',
    f"{FULL} means that the quota is reached.",
    f'    if strings.Contains(err.Error(), "{FULL}") {{',
    f"Last month the cluster had etcdserver: {FULL} and it was repaired.",
    "There were too many requests last week.",
    f'\tErrNoSpace = errors.New("etcdserver: {FULL}")',
    f'\treturn false, fmt.Errorf("{FULL}: %v", err)',
    f'\tklog.ErrorS(err, "{FULL}", "member", id)',
]
OUTPUT = [
    f"\t* etcdserver: {FULL}",
    f"        * etcdserver: {FULL}",
    f'* secrets "db" was refused: etcdserver: {FULL}',
    '- Get "https://a:6443/api": x509: certificate is valid for b, not a',
    f"- {klog(0, FULL)}",
    f"etcdserver: {FULL}",
    f"Error from server: etcdserver: {FULL}",
    f'Error from server: error when creating "my app.yaml": etcdserver: {FULL}',
    f'err="rpc error: code = Unknown desc = etcdserver: {FULL}"',
    f'"Failed to update" err="etcdserver: {FULL}"',
    'error when evicting pods/"a" -n "b" (will retry after 5s): Cannot evict pod as it would violate the pod\'s disruption budget.',
    "Cannot evict pod as it would violate the pod's disruption budget.",
    "Unable to connect to the server: x509: certificate has expired or is not yet valid",
    'Get "https://a:6443/api": x509: certificate is valid for b, not a',
    "Error from server (TooManyRequests): the server has received too many requests and has asked us to try again later",
    f"We saw this in the log: {klog(0, FULL)}",
    f"Mar 05 10:00:18.000 I ns/a pod/b reason/Failed {FULL}",
    klog(0, f'we did not see "{FULL}"'),
]


@pytest.mark.parametrize("line", OUTPUT)
def test_a_pasted_error_is_evidence(tmp_path, line):
    note = ["# Upgrade", "", "It stopped on Tuesday.", "", "```", line, "```", "", "Thanks"]
    assert len(read(tmp_path, {"note.md": note}).hits[ERRORS]) == 1


def test_prose_is_no_evidence_even_beside_a_real_line(tmp_path):
    hits = read(tmp_path, {"note.md": [*PROSE, klog(0, FULL)]}).hits[ERRORS]
    assert hits["text"].to_list() == [klog(0, FULL)]


@pytest.mark.parametrize("in_any_file", [False, True])
def test_a_file_that_is_no_log_matches_only_a_message_that_asks_for_it(tmp_path, in_any_file):
    message = Message("m", ("pump.speed",), in_any_file=in_any_file)
    settings = [f"other.setting_{n} = 1" for n in range(20)] + ["pump.speed = 3"]
    assert len(read(tmp_path, {"sos_commands/a": settings}, message).hits[message]) == in_any_file


def test_an_alerting_rule_is_no_note(tmp_path):
    rule = ["groups:", "- name: etcd", "  rules:", "  - alert: Full", "    annotations:"]
    assert read(tmp_path, {"a": [*rule, f"      description: {FULL}"]}).hits[ERRORS].is_empty()


@pytest.fixture(scope="module")
def sample():
    return analyzer.load(SAMPLES / "etcd-member-hang", SAMPLES / "serialized-drain")


@pytest.mark.parametrize("format", ["text", "json", "markdown", "junit", "html"])
def test_our_own_report_is_no_evidence(tmp_path, sample, format):
    report = sample.render(format, all=True)
    anything = Message("anything", ("e",))
    assert read(tmp_path, {"saved": report}, anything).hits[anything].is_empty()


def test_our_screen_in_a_ci_job_is_no_evidence(tmp_path, sample):
    lines = [*sample.render(all=True).splitlines(), klog(0, "the end")]
    anything = Message("anything", (".go:", "etcd", "drain"))
    job = [f"2024-03-05T18:20:07.1234567Z {line}" for line in lines]
    assert read(tmp_path, {"job": job}, anything).hits[anything]["line"].to_list() == [len(lines)]


def test_a_log_pasted_after_our_screen_is_still_read(tmp_path, sample):
    text = f"$ whystuck analyze .\n{sample.render(all=True)}\n$ oc logs a\n{klog(0, 'the end')}\n"
    anything = Message("anything", (".go:", "etcd", "drain"))
    hits = read(tmp_path, {"ticket.txt": text}, anything).hits[anything]
    assert hits["line"].to_list() == [text.count("\n")]


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        (
            {
                "msg": "Synced",
                "v": 0,
                "pod": {"name": "a", "namespace": "b"},
                "node": {"name": "n"},
            },
            'I0305 10:00:00.250000       0 a.go:1] "Synced" pod="b/a" node="n"',
        ),
        (
            {"msg": "HTTP", "v": 3, "resp": 429, "ids": [1, {"a": ',"b":'}], "ok": True},
            'I0305 10:00:00.250000       0 a.go:1] "HTTP" resp=429 ids=[1,{"a":",\\"b\\":"}] ok=true',
        ),
        (
            {"msg": "Failed", "lock": "a/b", "err": 'Put "c": EOF'},
            'E0305 10:00:00.250000       0 a.go:1] "Failed" err="Put \\"c\\": EOF" lock="a/b"',
        ),
        (
            {"msg": 'drain failed for "a"\n', "v": 0},
            'I0305 10:00:00.250000       0 a.go:1] drain failed for "a"',
        ),
    ],
)
def test_a_json_record_of_klog_reads_as_its_text_form(fields, text):
    record = {"ts": at(0.25).timestamp() * 1000, "caller": "app/a.go:1", **fields}
    line = json.dumps(record, separators=(",", ":"))
    assert as_klog_text(pl.Series([line, "other"])).to_list() == [text, "other"]
    level = parse_lines(pl.DataFrame({"raw": [line]}))["level"].item()
    assert level == {"I": "info", "E": "error"}[text[0]]


def test_a_json_record_matches_a_text_pattern_and_is_quoted_as_written(tmp_path):
    line = '{"ts":1709632800000.0,"caller":"kubelet/kubelet.go:1","msg":"HTTP","v":3,"resp":429}'
    message = Message("m", ("resp=429",), fields={"said": r'\] "(\w+)"'})
    hits = read(tmp_path, {"a.log": [line]}, message).hits[message]
    assert hits.select("time", "said", "text", "component").rows() == [
        (at(0), "HTTP", line, "kubelet")
    ]


def test_kernel_lines_have_a_level_and_a_must_gather_gives_their_node(tmp_path):
    levels = {
        "Linux version 5.14.0": "info",
        "java invoked oom-killer: order=0": "warning",
        "EXT4-fs error (device sda1): bad entry": "error",
        "Kernel panic - not syncing": "fatal",
    }
    case = load(tmp_path, {"nodes/app01/dmesg": [f"[ 9000.100000] {text}" for text in levels]})
    rows = case.logs.collect().select("level", "node", "component").rows()
    assert rows == [(level, "app01", "kernel") for level in levels.values()]


@pytest.mark.parametrize(
    ("name", "source", "component"),
    [
        ("paste.txt", "main.go:1", None),
        ("paste.txt", "kubelet_node_status.go:1", "kubelet"),
        ("kube-scheduler.log.1", "main.go:1", "kube-scheduler"),
        ("dns-operator.txt", "main.go:1", "dns-operator"),
    ],
)
def test_a_file_name_is_a_component_only_if_it_is_a_programs(tmp_path, name, source, component):
    activity = read(tmp_path, {name: [klog(0, "x", source=source)]}).frames[ACTIVITY]
    assert activity["component"].to_list() == [component]
