"""The error digest, from log lines to the screen. All inputs are synthetic."""

import csv
import io
import json

import polars as pl
import pytest
from click.testing import CliRunner
from parsing import as_json, event, listed
from support import SAMPLES, at, iso, journal, klog, load, pod_log, write

import analyzer
from analyzer.cli.program import main
from analyzer.engine.error_coverage import overlaps
from analyzer.errors import NothingRecognisedError
from analyzer.parsers.logs import error_counts
from analyzer.signals.errors.benign import benign_messages
from analyzer.sources import limits

LEDGER = "ledger checksum does not match"


def log(errors, until=3600):
    """Return a pod's log: a routine line every 20 seconds, and `errors` by their second."""
    lines = {second + 0.5: klog(second, "tick") for second in range(0, until, 20)}
    lines |= {second: klog(second, message, "E", "sync.go:7") for second, message in errors.items()}
    return [pod_log(second, line) for second, line in sorted(lines.items())]


def repeated(message, start=0, end=3600, step=30):
    return {second: message.format(second) for second in range(start, end, step)}


def run(*words):
    return CliRunner().invoke(main, [*map(str, words)])


def test_a_lasting_error_is_a_lead_but_no_alarm(tmp_path):
    lines = log(repeated(f'sync "shop/order-{{}}": {LEDGER}'))
    case = load(tmp_path, {"app.log": lines}, fail_on="info")
    (error,) = case.errors.to_dicts()
    assert (error["count"], error["first_time"], error["last_time"]) == (120, at(0), at(3570))
    assert error["ongoing"] and error["lead"] and error["covered_by"] is None
    assert error["text"] in lines[error["line"] - 1]
    assert case.findings == [] and case.verdict.passed
    assert "but the input ends with errors" in case.render()
    for format in ("text", "json", "markdown", "html"):
        assert LEDGER in case.render(format)
    assert case.sql("select count from errors").item() == 120


def test_an_error_that_stopped_is_shown_but_is_no_lead(tmp_path):
    case = load(tmp_path, {"app.log": log(repeated(LEDGER, end=1800))})
    assert case.errors["ongoing", "lead"].rows() == [(False, False)]
    assert LEDGER in case.render() and "ends with errors" not in case.render()


def test_a_log_that_ends_early_leaves_the_present_unknown(tmp_path):
    files = {"a.log": log(repeated(LEDGER, end=1200), until=1200), "b.log": log({}, until=7200)}
    assert load(tmp_path, files).errors["ongoing", "lead"].rows() == [(None, False)]


def test_errors_merge_by_their_innermost_cause(tmp_path):
    messages = [
        f"save order: {LEDGER}",
        f'"Could not refund" err="read page 7: {LEDGER}" order="a"',
        "query: dial tcp 10.0.0.1:5432: connect: connection refused",
        "ping the database: dial tcp 10.0.0.2:5432: connect: connection refused",
        "query: dial tcp 10.0.0.1:6379: connect: connection refused",
        "query: dial tcp 10.0.0.1:5432: i/o timeout",
        "load the key: open /a/b: no such file or directory",
        "rotate the journal: open /c/d: no such file or directory",
    ]
    case = load(tmp_path, {"app.log": log({60 * n: x for n, x in enumerate(messages)})})
    assert sorted(case.errors["count"]) == [1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize(
    ("line", "level"),
    [
        (f'{{"level":"error","ts":"{iso(0)}","msg":"sync","error":"{LEDGER}"}}', "error"),
        (f'time="{iso(0)}" level=error msg="sync" error="{LEDGER}"', "error"),
        (f'{iso(0)}\tERROR\tReconciler error\t{{"name": "a", "error": "{LEDGER}"}}', "error"),
        (f"2024-03-05 10:00:00,123 [main] ERROR com.example.Shop - {LEDGER}", "error"),
        (f"2024/03/05 10:00:00 [error] 7#7: *1 {LEDGER}", "error"),
        (f'{{"level":50,"time":1709632800000,"msg":"{LEDGER}"}}', "error"),
        (f"ValueError: {LEDGER}", "error"),
        (f"Error from server (InternalError): {LEDGER}", "error"),
        (f"save the order failed: {LEDGER}", "error"),
        (f"[ERROR] the {LEDGER}", "error"),
        (f"FATAL:  {LEDGER}", "fatal"),
        (klog(0, f"sync failed: {LEDGER}", "W"), "warning"),
        (f"2024/03/05 10:00:00 sync failed: {LEDGER}", "warning"),
        (pod_log(0, klog(0, '"Sync" err=<', "E")) + "\n" + pod_log(0, f"\t{LEDGER}"), "error"),
    ],
)
def test_the_error_forms_of_any_program(tmp_path, line, level):
    (error,) = load(tmp_path, {"paste.txt": [line]}).errors.to_dicts()
    assert error["level"] == level and error["message"].endswith(LEDGER)


def test_lines_that_only_mention_errors_are_none(tmp_path):
    lines = [
        journal(0, klog(0, "retry failed: will try later")),
        journal(1, klog(1, "flag is deprecated", "W")),
        journal(2, "INFO finished with 0 errors, 1 ERROR ignored", tag="backup"),
        journal(3, "\t" + klog(3, "a line that the kubelet quotes", "F")),
    ]
    assert load(tmp_path, {"journal.log": lines}).errors.is_empty()


def test_a_short_paste_of_unknown_errors_is_analysed(tmp_path):
    write(tmp_path, {"paste.txt": [f"error: sync order {n}: {LEDGER}" for n in range(3)]})
    done = run("analyze", tmp_path)
    assert done.exit_code == 0 and "Lead: 3 errors" in done.stdout and LEDGER in done.stdout
    assert run("analyze", tmp_path, "--fail-on", "low").exit_code == 3


@pytest.mark.parametrize(
    "text",
    [
        "We saw ERROR lines in the log yesterday.\nThe upgrade failed, and I cannot say why.\n",
        "ERROR HANDLING\nThis chapter is short.\n",
        "import os\nERROR = 3\n",
        "# Deploying\n\nIf you see this error:\n\nError: cannot re-use a name\n\nPick another.\n",
        "Run the script. If it fails with\nError: no such table\nthen migrate first.\n",
        "# How to log in\n```\nerror: the token has expired\n```\nGet a new one.\n",
        "Hello,\nFailed to follow the guide: it is too long.\n",
        "<html>\n<body>\n<pre>\nerror: no such page\n</pre>\n<p>Home</p>\n</body>\n</html>\n",
    ],
)
def test_prose_and_web_pages_are_not_evidence(tmp_path, text):
    with pytest.raises(NothingRecognisedError):
        load(tmp_path, {"note.txt": text})


def test_a_failed_ansible_task_gives_the_commands_error(tmp_path):
    result = '{"cmd": "etcdctl member list | grep -q up", "msg": "non-zero return code", "stderr": "cluster is unavailable"}'
    case = load(
        tmp_path, {"play.txt": ["TASK [Check etcd] ***", f"fatal: [cp-1]: FAILED! => {result}"]}
    )
    assert case.errors["message"].to_list() == ["non-zero return code: cluster is unavailable"]
    assert case.findings[0].title.endswith("cluster is unavailable")


def test_a_question_that_quotes_an_error_is_no_guide(tmp_path):
    note = ["# How to fix this?", "I ran the import and got:", f"Error: {LEDGER}"]
    assert len(load(tmp_path, {"note.md": note}).errors) == 1


def test_errors_that_end_alike_take_one_place_on_the_screen(tmp_path):
    cause = "open /etc/shop/serving-certificates/tls.crt: no such file or directory"
    lines = [
        klog(0, f"sync failed with : {cause}", "E"),
        klog(1, f"cannot watch {cause}", "E", "b.go:2"),
    ]
    case = load(tmp_path, {"app.log": lines})
    assert (len(case.errors), case.render().count("tls.crt")) == (2, 1)


@pytest.mark.parametrize("command", ["analyze", "errors"])
def test_our_own_screen_is_not_evidence(tmp_path, command):
    write(tmp_path, {"app.log": [f"error: {LEDGER}", klog(0, f"save: {LEDGER}", "E")]})
    with pytest.raises(NothingRecognisedError):
        load(tmp_path / "again", {"screen.txt": run(command, tmp_path).stdout})


def test_benign_messages_are_listed_but_never_lead(tmp_path):
    errors = repeated(f"update: {benign_messages()[0].phrases[0]}")
    case = load(tmp_path, {"app.log": log(errors)})
    assert case.errors["lead", "benign"].rows() == [(False, benign_messages()[0].reason)]
    assert "no rule explains" not in case.render()


def test_warning_events_count_with_their_repeats(tmp_path):
    rows = [
        "LAST SEEN           TYPE      REASON       OBJECT       MESSAGE",
        f"20s (x40 over 1h)   Warning   SyncFailed   widget/one   {LEDGER}",
        f"50m                 Warning   SyncFailed   widget/two   {LEDGER}",
        "10s                 Normal    Synced       widget/six   all is well",
    ]
    errors = load(tmp_path, {"events.txt": rows}).errors
    assert errors["level", "count", "ongoing", "lead"].rows() == [("event", 41, True, False)]


def test_a_finding_covers_only_the_errors_that_it_is_about(tmp_path):
    lines = log(repeated(LEDGER, end=600), until=600)
    lines += [pod_log(601, klog(601, "open the store: header is of a newer format", "F"))]
    case = load(tmp_path, {"app.log": lines})
    covered = dict(case.errors["level", "covered_by"].rows())
    assert covered == {"fatal": case.findings[0].id, "error": None}


def test_an_event_cited_from_json_covers_the_events_with_its_cause(tmp_path):
    said = "0/3 nodes are available: 3 Insufficient cpu."
    events = [
        event(
            number,
            "FailedScheduling",
            last=600,
            count=9,
            type="Warning",
            message=said,
            involvedObject={"kind": "Pod", "namespace": "shop", "name": f"app{number}"},
        )
        for number in range(20)
    ]
    case = load(tmp_path, {"events.json": as_json(listed(*events))})
    assert case.errors["count", "covered_by"].rows() == [(180, case.findings[0].id)]


def test_hosts_are_listed_and_a_repeated_journal_counts_once(tmp_path):
    lines = [journal(n, klog(n, LEDGER, "E"), host=f"worker-{n % 3 // 2}") for n in range(9)]
    files = {"kubelet.log": lines, "all.log": [*lines, journal(9, "Started.", tag="systemd")]}
    assert load(tmp_path, files).errors["count", "hosts"].rows() == [(9, ["worker-0", "worker-1"])]


def test_the_period_limits_the_errors(tmp_path):
    case = load(tmp_path, {"app.log": log(repeated(LEDGER, end=600))}, since=iso(1200))
    assert case.errors.is_empty()


def test_a_period_without_ends_matches_every_row_of_a_large_table():
    rows = pl.DataFrame({"time": [at(0)] * 30_000}).with_columns(last_time="time")
    assert len(rows.filter(overlaps(None, None))) == len(rows)


def test_the_result_does_not_depend_on_batches(tmp_path, monkeypatch):
    whole = load(tmp_path, {"app.log": log(repeated(f"order {{}}: {LEDGER}", step=7))}).errors
    monkeypatch.setattr(limits, "BLOCK_BYTES", 16 << 10)
    monkeypatch.setattr(error_counts, "_CANDIDATES_PER_PARSE", 10)
    monkeypatch.setattr(error_counts, "_ERRORS_PER_MERGE", 10)
    assert analyzer.load(tmp_path).errors.equals(whole)


def test_memory_is_bounded_by_keeping_the_commonest_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(error_counts, "MOST_ERRORS", 3)
    monkeypatch.setattr(error_counts, "_MOST_ROWS", 10)
    rare = {n * 60 + 1: f"the word {'x' * (n + 2)} is odd" for n in range(9)}
    case = load(tmp_path, {"app.log": log(repeated(LEDGER) | rare)})
    assert case.errors["count"].to_list() == [120, 1, 1]
    assert any("rarest errors" in each.message for each in case.assumptions)


@pytest.mark.parametrize("format", ["text", "json", "csv"])
def test_the_command_masks_credentials_and_redacts(tmp_path, format):
    message = f"\x1b[2Jopen postgres://shop:s3cretpass@10.1.2.3/db: {LEDGER}"
    write(tmp_path, {"j.log": [journal(0, klog(0, message, "E"), host="till-7")]})
    shown = run("errors", tmp_path, "--format", format).stdout
    assert LEDGER in shown and "till-7" in shown
    assert "s3cretpass" not in shown and "\x1b" not in shown
    done = run("errors", tmp_path, "--format", format, "--redact")
    assert LEDGER in done.stdout
    assert not any(name in done.output for name in ("till-7", "10.1.2.3", str(tmp_path)))


def test_json_and_csv_have_the_columns_of_the_table(tmp_path):
    columns = load(tmp_path, {"app.log": log({5: LEDGER})}).errors.columns
    (entry,) = json.loads(run("errors", tmp_path, "--format", "json").stdout)["errors"]
    (row,) = csv.DictReader(io.StringIO(run("errors", tmp_path, "--format", "csv").stdout))
    assert list(entry) == list(row) == columns


@pytest.mark.parametrize(("step", "is_shown"), [(15, True), (240, False)])
def test_beside_an_alarm_only_a_frequent_error_is_shown(tmp_path, step, is_shown):
    errors = repeated(LEDGER, start=3600 - 14 * step, step=step)
    dump = SAMPLES / "throttled-lock"
    case = analyzer.load(dump, write(tmp_path, {"app.log": log(errors)}), year=2023)
    (error,) = case.errors.filter(message=LEDGER).to_dicts()
    assert error["ongoing"] and not error["lead"]
    assert any(each.is_alarm for each in case.findings)
    assert (LEDGER in case.render()) == is_shown


def test_a_newest_first_log_quotes_its_errors(tmp_path):
    lines = [journal(second, klog(second, LEDGER, "E")) for second in range(0, 600, 20)]
    case = load(tmp_path, {"journal.log": lines[::-1]})
    assert case.errors["message", "count", "line"].rows() == [(LEDGER, 30, 1)]
    assert run("errors", tmp_path).exit_code == 0
