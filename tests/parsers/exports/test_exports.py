"""A log gives the same records however it was exported. All lines and layouts are synthetic."""

import csv
import html
import io
import json
import textwrap
from datetime import timedelta

import parsing
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SAMPLES, at, klog, load, write

import analyzer
from analyzer.parsers.exports import export as export_module
from analyzer.parsers.pipeline import read_case
from analyzer.schema.inputs import FILES, PROBLEMS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.sources.inputs import Inputs

SLOW = Message("slow", ("pump was slow",), fields={"pump": r"name\W+(\w+)", "end": "(the end)$"})
SECONDS = [0.25, 7.5, 7.75, 31.5, 64.125]
POD, HOST = "web-6d5f8-m2k7b", "worker-5"
TEST_HEADER = klog(9100, "", pid=4242)
LOG = [
    (at(second), klog(second, f'pump was slow, name="p{number}" {"é, " * number}the end'))
    for number, second in enumerate(SECONDS)
]


def read(folder, content):
    return read_case(Inputs([write(folder, {"export": content})]), [SLOW], year=2024)


def iso(time):
    return f"{time:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"


def nanoseconds(time):
    return f"{time.timestamp() * 1000:.0f}000000"


def prefixed(layout):
    return lambda log: [layout.format(t=t, iso=iso(t), pod=POD, host=HOST) + x for t, x in log]


def table(header, row, **options):
    def export(log):
        text = io.StringIO()
        csv.writer(text, **options).writerows([*header, *(row(t, x) for t, x in log)])
        return text.getvalue()

    return export


def json_lines(entry):
    return lambda log: [json.dumps(entry(t, x)) for t, x in log]


def document(entry, around=lambda entries: entries, **options):
    return lambda log: json.dumps(around([entry(t, x) for t, x in log]), **options)


def elastic(time, text):
    source = {
        "@timestamp": iso(time),
        "agent": {"hostname": "beat-x1", "name": "beat-x1"},
        "message": text,
        "event": {"original": f"{iso(time)} stderr F {text}"},
        "kubernetes": {"pod": {"name": POD}, "node": {"name": HOST}, "namespace": "shop"},
    }
    return {"_index": "logs", "_source": source, "sort": [1]}


def fluent_bit(time, text):
    return {"date": time.timestamp(), "log": text, "kubernetes": {"pod_name": POD, "host": HOST}}


def open_telemetry(log):
    names = {"k8s.pod.name": POD, "k8s.node.name": HOST}
    attributes = [{"key": key, "value": {"stringValue": name}} for key, name in names.items()]
    records = [{"timeUnixNano": nanoseconds(t), "body": {"stringValue": x}} for t, x in log]
    logs = {"resource": {"attributes": attributes}, "scopeLogs": [{"logRecords": records}]}
    return json.dumps({"resourceLogs": [logs]})


def loki(log):
    values = [[nanoseconds(t), x] for t, x in log]
    streams = [{"stream": {"pod": POD, "node_name": HOST}, "values": values}]
    return json.dumps({"status": "success", "data": {"result": streams}})


def ansible(log):
    lines = [text for _, text in log]
    result = {"changed": True, "stdout": "\n".join(lines), "stdout_lines": lines}
    return f"TASK [logs] ****\nok: [bastion] => {json.dumps(result, indent=4)}\n"


def ansible_yaml(width=80, **result):
    printed = yaml.dump(result, width=width, allow_unicode=True)
    return f"TASK [logs] ****\nok: [bastion] =>\n{textwrap.indent(printed, '  ')}\nPLAY RECAP\n"


def as_text(log):
    return "".join(f"{text}\n" for _, text in log)


def journal_entry(time, text):
    return {
        "__CURSOR": "s=1",
        "__REALTIME_TIMESTAMP": nanoseconds(time)[:-3],
        "_HOSTNAME": HOST,
        "SYSLOG_IDENTIFIER": "kubelet",
        "MESSAGE": text,
    }


def journal_export(log):
    entries = (journal_entry(*each).items() for each in log)
    return "\n".join("".join(f"{key}={value}\n" for key, value in each) for each in entries)


def journal_verbose(log):
    fields = f"    _HOSTNAME={HOST}\n    _COMM=kubelet\n    MESSAGE="
    return [f"{t:%a %Y-%m-%d %H:%M:%S.%f} UTC [s=ab;i=1]\n{fields}{x}" for t, x in log]


def gcloud(log):
    resource = {"labels": {"pod_name": POD}}
    entries = [{"resource": resource, "textPayload": x, "timestamp": iso(t)} for t, x in log]
    return yaml.safe_dump_all(json.loads(json.dumps(entries)), explicit_start=True, width=50)


EXPORTS = {
    "stern": (prefixed("{pod} main "), POD, None),
    "stern, all namespaces": (prefixed("shop {pod} main {iso} "), POD, None),
    "kubetail": (prefixed("[{pod} main] "), POD, None),
    "kubectl --prefix": (prefixed("[pod/{pod}/main] {iso} "), POD, None),
    "docker compose": (prefixed("{pod}  | "), POD, None),
    "logcli": (prefixed('{iso} {{node_name="{host}", pod="{pod}"}} '), POD, HOST),
    "grep -rn": (prefixed("{host}/kubelet.log:12:"), None, HOST),
    "go test": (lambda log: ["=== RUN   TestA", *prefixed("    a_test.go:41: ")(log)], None, None),
    "a shortened copy": (
        json_lines(lambda t, x: {"short_message": x[:55], "full_message": x, "time": iso(t)}),
        None,
        None,
    ),
    "cat -n": (prefixed("    12\t"), None, None),
    "jenkins": (prefixed("[{iso}] "), None, None),
    "teamcity": (prefixed("[18:20:07] :\t [Step 2/3] "), None, None),
    "gitlab": (prefixed("2024-03-05T18:20:07.123456Z 01O "), None, None),
    "a ci stamp, months later": (prefixed("2024-11-01T09:03:00.1234567Z "), None, None),
    "a ci stamp before a pod's": (prefixed("2024-03-05T18:20:07.1234567Z {iso} "), None, None),
    "kibana's table": (prefixed("{t:%b %d, %Y @ %H:%M:%S}.000\t"), None, None),
    "german journal": (prefixed("Mär 05 {t:%H:%M:%S} {host} kubelet[7]: "), None, HOST),
    "japanese journal": (prefixed(" 3月 05 {t:%H:%M:%S} {host} kubelet[7]: "), None, HOST),
    "monotonic journal": (prefixed("[  120.000001] {host} kubelet[7]: "), None, HOST),
    "rfc 5424": (prefixed('<30>1 {iso} {host} kubelet 7 - [a b="c"] '), None, HOST),
    "logfmt": (lambda log: [f"host={HOST} log={json.dumps(x)} n=1" for _, x in log], None, HOST),
    "relayed by an installer": (
        lambda log: [f'time="{iso(at(9100))}" level=debug msg={json.dumps(x)}' for _, x in log],
        None,
        None,
    ),
    "in a field of logfmt": (
        lambda log: [
            f'time="{iso(at(9100))}" level=info msg=read line={json.dumps(x)} n=1' for _, x in log
        ],
        None,
        None,
    ),
    "in a field of klog": (
        lambda log: [f'{TEST_HEADER}"Read a line" try=1 line={json.dumps(x)}' for _, x in log],
        None,
        None,
    ),
    "in a field of zap": (
        json_lines(lambda _, x: {"level": "info", "ts": iso(at(9100)), "msg": "read", "line": x}),
        None,
        None,
    ),
    "one string without its quotes": (lambda log: json.dumps(as_text(log))[1:-1], None, None),
    "one string without its quotes, after a label": (
        lambda log: "output: " + as_text(log).replace("\n", "\\n"),
        None,
        None,
    ),
    "relayed by a test": (prefixed(TEST_HEADER), None, None),
    "relayed by a test, quoted": (
        lambda log: [f"{TEST_HEADER}stderr: {json.dumps(x)}" for _, x in log],
        None,
        None,
    ),
    "relayed by a test in a ci job": (prefixed(f"[{iso(at(9100))}] {TEST_HEADER}"), None, None),
    "one string in a test's record": (
        lambda log: f"{TEST_HEADER}stdout: {json.dumps(as_text(log))}",
        None,
        None,
    ),
    "one string in python's notation": (lambda log: repr({"out": as_text(log)}), None, None),
    "ansible's yaml": (lambda log: ansible_yaml(width=999, msg=[x for _, x in log]), None, None),
    "ansible's yaml, folded": (lambda log: ansible_yaml(msg=[x for _, x in log]), None, None),
    "ansible's yaml, with the lines twice": (
        lambda log: (
            f"ok: [bastion] =>\n  stdout: |-\n{textwrap.indent(as_text(log), '    ')}"
            + textwrap.indent(yaml.dump({"stdout_lines": [x for _, x in log]}), "  ")
        ),
        None,
        None,
    ),
    "fluent bit's stdout": (
        lambda log: [f'[0] a: [1.0, {{"log"=>"{x}", "stream"=>"stderr"}}]' for _, x in log],
        None,
        None,
    ),
    "markdown table": (lambda log: [f"| {iso(t)} | {x} |" for t, x in log], None, None),
    "xml": (lambda log: [f"<v>{html.escape(x)}</v>" for _, x in log], None, None),
    "datadog csv": (
        table([["Date", "Host", "Content"]], lambda t, x: [iso(t), HOST, x]),
        None,
        HOST,
    ),
    "csv with a title and semicolons": (
        table([["Logs"], [], ["Zeit", "Pod", "Text"]], lambda t, x: ["", POD, x], delimiter=";"),
        POD,
        None,
    ),
    "csv with blanks": (
        lambda log: [
            "host, message, time",
            *(f'{HOST}, "{x.replace(chr(34), 2 * chr(34))}", {iso(t)}' for t, x in log),
        ],
        None,
        HOST,
    ),
    "csv with no header": (table([], lambda t, x: [iso(t), x, "3"]), None, None),
    "json in csv": (
        table([["time", "_raw"]], lambda t, x: [iso(t), json.dumps(fluent_bit(t, x))]),
        POD,
        HOST,
    ),
    "docker": (json_lines(lambda t, x: {"log": x + "\n", "time": iso(t)}), None, None),
    "fluent bit": (json_lines(fluent_bit), POD, HOST),
    "fluentd's stdout": (
        lambda log: [f"{t:%F %T} +0000 kube.a: {json.dumps(fluent_bit(t, x))}" for t, x in log],
        POD,
        HOST,
    ),
    "elastic": (document(elastic, lambda hits: {"hits": {"hits": hits}}, indent=2), POD, HOST),
    "datadog": (
        document(lambda t, x: {"message": x, "host": HOST, "tags": [f"pod_name:{POD}"]}),
        POD,
        HOST,
    ),
    "json in json": (
        document(lambda t, x: {"message": json.dumps(fluent_bit(t, x))}, indent=1),
        POD,
        HOST,
    ),
    "cloudwatch insights": (
        document(
            lambda t, x: [{"field": "@message", "value": x}, {"field": "host", "value": HOST}]
        ),
        None,
        HOST,
    ),
    "rows of a query": (document(lambda t, x: [iso(t), "x", x], lambda r: {"rows": r}), None, None),
    "opentelemetry": (open_telemetry, POD, HOST),
    "loki": (loki, POD, HOST),
    "ansible": (ansible, None, None),
    "journal json": (json_lines(journal_entry), None, HOST),
    "journal json, as bytes": (
        json_lines(lambda t, x: journal_entry(t, [*x.encode()])),
        None,
        HOST,
    ),
    "journal export": (journal_export, None, HOST),
    "journal verbose": (journal_verbose, None, HOST),
    "gcloud yaml": (gcloud, POD, None),
}


@pytest.mark.parametrize("order", [1, -1], ids=["oldest first", "newest first"])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_records_of_the_plain_log(tmp_path, name, order):
    export, pod, host = EXPORTS[name]
    reading = read(tmp_path, export(LOG[::order]))
    hits = reading.hits[SLOW]

    assert hits.select("time", "pump", "end", "pod", "node").rows() == [
        (time, f"p{number}", "the end", pod, host) for number, (time, _) in enumerate(LOG)
    ]
    lines = (tmp_path / "export").read_text().split("\n")
    if "bytes" not in name:
        for line, time in hits.select("line", "time").rows():
            assert f"{time:%H:%M:%S.%f}" in lines[line - 1]
    assert reading.frames[ACTIVITY]["count"].sum() == len(LOG)
    assert reading.frames[PROBLEMS].is_empty()


@pytest.mark.parametrize(
    "name", ["stern", "datadog csv", "elastic", "journal export", "gcloud yaml"]
)
def test_the_size_of_a_part_changes_nothing(tmp_path, monkeypatch, name):
    whole = read(tmp_path, EXPORTS[name][0](LOG)).hits[SLOW].drop("context")
    monkeypatch.setattr(export_module, "PART_BYTES", 250)
    assert read(tmp_path, EXPORTS[name][0](LOG)).hits[SLOW].drop("context").equals(whole)


def test_a_stamp_made_with_the_record_gives_its_year_and_zone(tmp_path):
    lines = [f"[{iso(time - timedelta(hours=8))}] {text}" for time, text in LOG]
    case = load(tmp_path, {"export": lines})
    assert case.logs.collect()["time"].to_list() == [t - timedelta(hours=8) for t, _ in LOG]
    assert not case.assumptions


def test_a_later_stamp_gives_only_the_year(tmp_path):
    case = load(tmp_path, {"export": [f"2025-01-02T09:03:00.1234567Z {x}" for _, x in LOG]})
    assert case.logs.collect()["time"].to_list() == [time for time, _ in LOG]


def test_a_log_that_a_job_printed_later_keeps_its_times_beside_a_live_one(tmp_path):
    live = [f"{iso(at(9000 + n))} {klog(9000 + n, 'live')}" for n in range(9)]
    printed = [f"{iso(at(9100))} {text}" for _, text in LOG]
    assert read(tmp_path, live + printed).hits[SLOW]["time"].to_list() == [time for time, _ in LOG]


def test_a_log_far_into_a_ci_job_is_found(tmp_path):
    noise = [f"{iso(at(9000))} compiling package {n}" for n in range(3000)]
    printed = [f"{iso(at(9100))} {text}" for _, text in LOG]
    hits = read(tmp_path, noise + printed).hits[SLOW]
    assert hits.select("line", "time").rows() == [(n, t) for n, (t, _) in enumerate(LOG, 3001)]


def test_a_restart_shows_in_an_export_of_a_hosts_log(tmp_path):
    lines = [f"[{iso(at(n))}] {klog(n, 'x', pid=7 if n < 2 else 8)}" for n in range(4)]
    activity = read(tmp_path, lines).frames[ACTIVITY]
    assert activity.select("pid", "time").rows() == [(7, at(0)), (8, at(2))]


@pytest.mark.parametrize("text", ["time,message\n,\n", '{"log": [], "time": 1}', "log:\ntime: \n"])
def test_an_export_with_no_records_is_no_log(tmp_path, text):
    assert read(tmp_path, text).frames[FILES]["log_lines"].to_list() == [0]


def test_interleaved_pods_keep_their_own_records_of_several_lines(tmp_path):
    lines = [
        f"web-1 main {klog(0, 'start')}",
        f"web-1 main {klog(1, 'name=a err=<')}",
        f"web-2 main {klog(2, 'name=b err=<')}",
        "web-1 main \tpump was slow",
        "web-2 main \tfine",
    ]
    hits = read(tmp_path, lines).hits[SLOW]
    assert hits.select("line", "pod", "pump", "time").rows() == [(4, "web-1", "a", at(1))]


def test_records_with_no_header_take_the_wrappers_time(tmp_path):
    entries = [{"timestamp": iso(time), "message": "pump was slow"} for time, _ in LOG]
    hits = read(tmp_path, json.dumps({"events": entries}, indent=2)).hits[SLOW]
    assert hits["time"].to_list() == [time for time, _ in LOG]


def test_a_json_record_that_a_shipper_parsed_is_put_together_again(tmp_path):
    payload = {"level": "warn", "msg": "pump was slow", "about": {"name": "a"}}
    text = json.dumps([{"jsonPayload": payload, "timestamp": iso(at(3))}], indent=2)
    hits = read(tmp_path, text).hits[SLOW]
    assert hits.select("time", "pump", "text").rows() == [(at(3), "a", '"msg": "pump was slow",')]


def test_the_parts_of_a_long_docker_line_are_joined(tmp_path):
    parts = ["pump was ", "slow name=a\n"]
    lines = [json.dumps({"log": part, "time": iso(at(0))}) for part in parts]
    assert read(tmp_path, lines).hits[SLOW].select("line", "pump").rows() == [(1, "a")]


def test_a_docker_log_gives_the_same_records_in_a_nodes_layout_as_outside_it(tmp_path):
    def line(time, text):
        record = {"log": text, "stream": "stderr", "time": iso(time)}
        return json.dumps(record, separators=(",", ":"))

    lines = [line(time, text + "\r\n") for time, text in LOG]
    lines += [line(at(70), klog(70, "pump was ")), line(at(70), "slow \x1b[1mname=long\x1b[0m\n")]
    lines += ["not JSON", line(at(71), klog(71, "pump was slow name=last\n"))]
    in_layout = write(tmp_path / "node", {f"pods/shop_{POD}_0a1b/web/0.log": lines})
    hits = read_case(Inputs([in_layout]), [SLOW]).hits[SLOW]
    columns = ("line", "time", "text", "pump", "end")

    assert hits["pump"][-2:].to_list() == ["long", "last"]
    assert hits[columns].rows() == read(tmp_path / "other", lines).hits[SLOW][columns].rows()


def test_each_line_of_a_csv_cell_has_its_own_number(tmp_path):
    log = [(at(0), klog(0, "name=a err=<\n\tpump was slow\n >")), LOG[1]]
    hits = read(tmp_path, EXPORTS["datadog csv"][0](log)).hits[SLOW]
    assert hits.select("line", "pump").rows() == [(3, "a"), (5, "p1")]


def test_a_cut_off_json_export_gives_its_records_and_a_problem(tmp_path):
    reading = read(tmp_path, loki(LOG)[:-30])
    assert len(reading.hits[SLOW]) == len(LOG) - 1
    assert reading.frames[PROBLEMS]["message"].item().startswith("cut off")


def test_a_journal_in_reverse_keeps_the_order_within_a_second(tmp_path):
    lines = [f"{time:%b %d %H:%M:%S} n1 kubelet[7]: {text}" for time, text in LOG[::-1]]
    assert read(tmp_path, lines).hits[SLOW]["line"].to_list() == [5, 4, 3, 2, 1]


@pytest.mark.parametrize("stamp", ["2025-03-05T10:00:00.1234567Z ", "[2025-03-05T10:00:00.123Z] "])
@pytest.mark.parametrize("sample", ["serialized-drain/terminal.txt", "http-stall/node.yaml"])
def test_stamped_command_output_is_still_read(tmp_path, sample, stamp):
    lines = [stamp + line for line in (SAMPLES / sample).read_text().splitlines()]
    clean, stamped = analyzer.load(SAMPLES / sample), load(tmp_path, {"job.txt": lines})

    assert len(clean.machines) + len(clean.nodes) > 0
    for name in ("machines", "nodes"):
        assert getattr(stamped, name)["name", "line"].equals(getattr(clean, name)["name", "line"])
    assert stamped.logs.collect().is_empty()


def test_a_dump_behind_a_prefix_is_read(tmp_path):
    dump = SAMPLES / "throttled-lock" / "kubelet-goroutines.txt"
    lines = [text for _, text in LOG] + dump.read_text().splitlines()
    case = load(tmp_path, {"export": [f"{POD} main {line}".rstrip(" ") for line in lines]})
    assert (case.goroutines["line"] - len(LOG)).equals(analyzer.load(dump).goroutines["line"])


def test_a_record_quoted_in_an_object_or_a_table_leaves_them_whole(tmp_path):
    events = [
        "LAST SEEN   TYPE      REASON   OBJECT      MESSAGE",
        *(f"{n}m          Warning   Failed   pod/web-{n}   {LOG[n][1]}" for n in range(3)),
    ]
    case = load(tmp_path, {"paste.txt": [f"{POD} main {LOG[0][1]}", "", *events]})
    assert case.events["message"].sort().to_list() == [text for _, text in LOG[:3]]


def test_a_record_that_quotes_a_log_stays_whole(tmp_path):
    quoting = klog(99, f"Container failed output={json.dumps(as_text(LOG))}")
    reading = read(tmp_path, [f"{POD} main {quoting}"])
    assert reading.hits[SLOW]["time"].to_list() == [at(99)]


@pytest.mark.parametrize("layout", [parsing.as_json, parsing.as_minified])
def test_a_termination_message_leaves_a_pasted_pod_whole(tmp_path, layout):
    pod = parsing.pod()
    pod["status"]["containerStatuses"][0]["lastState"]["terminated"]["message"] = as_text(LOG)
    case = load(tmp_path, {"ticket.txt": f"The pod fails:\n{layout(pod)}"})
    assert (len(case.pods), len(case.problems)) == (1, 0)
    assert case.logs.collect().is_empty()


def test_a_line_end_inside_a_quoted_record_does_not_shift_later_citations(tmp_path):
    first = json.dumps(klog(0, "start\nof two lines"))
    lines = [f"host={HOST} log={first}", f"host={HOST} log={json.dumps(LOG[1][1])}", "the end"]
    assert read(tmp_path, lines).hits[SLOW]["line"].to_list() == [2]


def test_numbers_in_the_text_around_json_are_not_records(tmp_path):
    lines = ["attempt 2 of 3: pump was slow", json.dumps([text for _, text in LOG])]
    assert read(tmp_path, lines).hits[SLOW]["line"].sort().to_list() == [1] + [2] * len(LOG)


@pytest.mark.parametrize(
    ("name", "data", "remedy"),
    [
        ("system.journal", b"LPKSHHRH" + bytes(range(256)), "journalctl --file"),
        ("gather.tar.gz.ab", bytes(range(256)), "cat PARTS"),
        ("gather.tar.gz.part-00", b"\x1f\x8b\x08\0\0\0\0\0\0\3", "cat PARTS"),
        ("gather.z01", bytes(range(256)), "zip -s 0"),
    ],
)
def test_what_cannot_be_read_names_its_remedy(tmp_path, name, data, remedy):
    case = load(tmp_path, {name: data, "kubelet.log": [klog(0, "x")]})

    assert remedy in case.problems[0].message
    assert all(each.partial for each in case.checks if each.status == "clear")


NOISE = [
    "",
    "\n",
    '"',
    "{",
    "}",
    "[",
    "]",
    ",",
    "\\",
    "\\ud800",
    "\t",
    "9" * 25,
    "é",
    "02-31",
    ": ",
]


@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    st.sampled_from(sorted(EXPORTS)),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 300), st.sampled_from(NOISE)), max_size=6),
)
def test_a_damaged_export_cites_only_lines_that_it_has(tmp_path, name, edits):
    exported = EXPORTS[name][0](LOG)
    text = exported if isinstance(exported, str) else "\n".join(exported)
    for share, length, noise in edits:
        start = int(len(text) * share)
        text = text[:start] + noise + text[start + length :]
    assert read(tmp_path, text).hits[SLOW]["line"].is_between(1, text.count("\n") + 1).all()


def test_json_that_is_not_a_log_is_not_made_one(tmp_path):
    text = json.dumps({"rules": [{"message": "pump was slow", "for": 60}]}, indent=2)
    assert read(tmp_path, text).frames[FILES]["log_lines"].to_list() == [0]


def test_a_record_that_quotes_a_log_without_quotes_stays_whole(tmp_path):
    quoting = klog(99, f"Container failed: {json.dumps(as_text(LOG))[1:-1]}")
    assert read(tmp_path, [quoting]).hits[SLOW]["time"].to_list() == [at(99)]
