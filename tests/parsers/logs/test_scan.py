"""The log pass: records, folding, activity and copies. All lines are synthetic."""

import errno
import tempfile

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import at, journal, klog, pod_log, write

from analyzer.errors import WhystuckError
from analyzer.kinds import PODS
from analyzer.parsers.logs import contexts, spool
from analyzer.parsers.pipeline import read_case
from analyzer.schema.inputs import FILES, PROBLEMS
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.sources import limits
from analyzer.sources.inputs import Inputs

SLOW = Message(
    "slow", ("pump was slow",), fields={"pump": r"name=(\w+)"}, value=r"took=(\S+)", most_rows=50
)


def read(folder, files, message=SLOW):
    return read_case(Inputs([write(folder, files)]), [message], year=2024)


def slow(second, name="a", took="1s"):
    return klog(second, f"pump was slow name={name} took={took}")


def test_a_full_temporary_folder_is_named_as_the_cause(monkeypatch):
    def refuse(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool, "_FILE_IN_MEMORY_BYTES", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    with pytest.raises(WhystuckError, match="No space left on device; set TMPDIR"):
        spool.FrameStore().put(pl.DataFrame({"text": ["a"]}))


def test_rare_records_are_kept_whole_with_their_context(tmp_path):
    lines = [klog(0, "before"), slow(1, took="1m2s"), klog(2, "after")]
    (row,) = (
        read(tmp_path, {"a.log": lines, "b.log": [klog(3, "other file")]}).hits[SLOW].to_dicts()
    )

    assert (row["line"], row["time"], row["pump"], row["most"], row["count"]) == (
        2,
        at(1),
        "a",
        62,
        1,
    )
    assert (row["text"], row["context"]) == (lines[1], lines)


def test_past_the_limit_of_contexts_each_message_keeps_its_latest(tmp_path, monkeypatch):
    monkeypatch.setattr(contexts, "_MOST_CONTEXTS", 4)
    rare = Message("rare", ("valve stuck",))
    lines = [klog(0, "valve stuck"), *map(slow, range(1, 10))]
    hits = read_case(Inputs([write(tmp_path, {"a.log": lines})]), [SLOW, rare], year=2024).hits

    assert hits[rare]["context"].to_list() == [lines[:3]]
    assert hits[SLOW].drop_nulls("context")["line"].to_list() == [8, 9, 10]
    assert len(hits[SLOW]) == 9


@pytest.mark.parametrize("names", [["a_1"], ["pümpe"], ["a_1", "pümpe"]])
def test_a_pattern_means_the_same_whether_or_not_the_text_is_ascii(tmp_path, names):
    fields = {"pump": r"\bname=([\w.-]+)\s", "place": r"in (\\w\S*)|at (\d\W)"}
    message = Message("m", ("pump was",), fields=fields)
    lines = [klog(n, rf"pump was name={name} in \work") for n, name in enumerate(names)]
    rows = read(tmp_path, {"a.log": lines}, message).hits[message]
    assert rows.select("pump", "place").rows() == [(name, r"\work") for name in names]


def test_a_flood_is_folded_but_its_count_period_and_extremes_stay(tmp_path):
    rows = read(
        tmp_path, {"a.log": [slow(n, "ab"[n % 2], f"{n + 1}ms") for n in range(5000)]}
    ).hits[SLOW]

    assert len(rows) <= 50
    assert (rows["count"].sum(), rows["time"].min(), rows["last_time"].max()) == (
        5000,
        at(0),
        at(4999),
    )
    assert (rows["least"].min(), rows["most"].max(), set(rows["pump"])) == (0.001, 5, {"a", "b"})


def test_a_flood_of_distinct_records_spares_other_classes_and_is_reported(tmp_path):
    message = Message(
        "m",
        ("pump was",),
        fields={"pump": r"name=(\w+)", "id": r"took=(\d+)"},
        most_rows=20,
        budget_per="pump",
    )
    lines = [slow(n, "flood", f"{n}s") for n in range(200)] + [slow(300, "rare", "7s")]
    reading = read(tmp_path, {"a.log": lines}, message)

    assert reading.hits[message].select("id", "count").rows() == [(None, 200), ("7", 1)]
    assert "their details were not kept" in reading.frames[PROBLEMS]["message"].item()


@pytest.mark.parametrize("wrap", [lambda _, text: text, pod_log, journal])
def test_a_match_in_a_continuation_sees_its_whole_record(tmp_path, wrap):
    record = [
        klog(5, '"Failed" name=deep err=<'),
        "\tpump was slow",
        "\tpump was slow took=3s",
        " >",
        klog(9, "x"),
    ]
    rows = read(tmp_path, {"a.log": [wrap(5, line) for line in record]}).hits[SLOW]
    assert rows.select("line", "time", "pump", "most").rows() == [(2, at(5), "deep", 3)]


def test_a_merged_journal_has_activity_per_host_and_process(tmp_path):
    lines = [journal(n, "tick", "n1", pid=7 if n < 300 else 8) for n in (0, 50, 100, 400)]
    lines += [journal(n, "tick", "n2", tag="hyperkube") for n in range(0, 401, 20)]
    activity = read(tmp_path, {"j.log": sorted(lines)}).frames[ACTIVITY].sort("node", "time")

    assert activity.select("stream", "pid", "time", "last_time", "count").rows() == [
        ("n1/kubelet", 7, at(0), at(100), 3),
        ("n1/kubelet", 8, at(400), at(400), 1),
        ("n2/kubelet", 900, at(0), at(400), 21),
    ]


def test_sections_of_a_cluster_info_dump_belong_to_their_pods(tmp_path):
    def section(pod, line):
        mark = f"logs for container c of pod shop/{pod} ===="
        return [f"==== START {mark}", line, f"==== END {mark}"]

    text = [
        "{",
        '  "kind": "PodList", "apiVersion": "v1", "items": []',
        "}",
        *section("p1", slow(1)),
        *section("p2", slow(2)),
    ]
    assert read(tmp_path, {"dump.txt": text}).hits[SLOW].select("pod", "line").rows() == [
        ("p1", 5),
        ("p2", 8),
    ]


def test_copies_and_overlaps_count_once_but_two_hosts_count_twice(tmp_path):
    pod, lines = (
        "namespaces/shop/pods/p/c/c/logs/current.log",
        [pod_log(n, slow(n)) for n in range(20)],
    )
    files = {
        f"early/{pod}": lines[:12],
        f"late/{pod}": lines,
        "copy.txt": lines,
        "excerpt.txt": [slow(3), slow(99)],
    }
    files |= {f"worker-{n}/agent.log": [slow(500)] for n in (1, 2)}
    message = Message("slow", SLOW.literals)
    reading = read(tmp_path, files, message)

    assert reading.hits[message]["count"].sum() == 20 + 1 + 2
    assert reading.frames[FILES]["copy_of"].drop_nulls().to_list() == 2 * [f"{tmp_path}/late/{pod}"]


def test_logs_that_only_start_alike_are_not_copies(tmp_path):
    banner = [slow(n) for n in range(20)]
    files = {f"{name}.log": [*banner, slow(30, name)] for name in "abc"}
    copies = read(tmp_path, files | {"d.log": files["b.log"]}).frames[FILES].drop_nulls("copy_of")
    assert copies["path", "copy_of"].rows() == [(f"{tmp_path}/d.log", f"{tmp_path}/b.log")]


def test_the_prompt_of_a_paste_may_be_in_an_earlier_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 200)
    notes = [f"note {n} of the meeting" for n in range(80)]
    table = ["NAME    READY   STATUS    RESTARTS   AGE", "web-0   1/1     Running   0          5m"]
    files = {
        "a.txt": notes,
        "b.txt": [*notes, "$ kubectl -n shop get pods", *table],
        "c.txt": notes,
    }
    assert read(tmp_path, files).frames[PODS]["namespace", "name"].rows() == [("shop", "web-0")]


LINES = st.lists(
    st.tuples(
        st.integers(0, 90),
        st.sampled_from(
            ["idle", "pump was slow name=a took=2s", "x=<", "\tpump was slow name=b", ""]
        ),
    ),
    min_size=1,
    max_size=150,
)


@settings(
    max_examples=12,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(LINES, st.sampled_from([lambda _, text: text, pod_log, journal]), st.integers(400, 3000))
def test_block_size_never_changes_a_result(tmp_path, steps, wrap, block_bytes):
    times = pl.Series([step for step, _ in steps]).cum_sum()
    lines = [
        wrap(t, text if text[:1] in "\t" else klog(t, text))
        for t, (_, text) in zip(times, steps, strict=True)
    ]
    message = Message("slow", SLOW.literals, fields=SLOW.fields, value=SLOW.value, most_rows=8)
    whole = read(tmp_path, {"a.log": lines * 3}, message)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BLOCK_BYTES", block_bytes)
        patch.setattr(spool, "_WAITING_BYTES", 3000)
        patch.setattr(spool, "_PART_BYTES", 1000)
        patch.setattr(spool, "_FILE_IN_MEMORY_BYTES", 1)
        cut = read(tmp_path, {}, message)

    assert cut.hits[message].rows() == whole.hits[message].rows()
    assert cut.frames[ACTIVITY].rows() == whole.frames[ACTIVITY].rows()
