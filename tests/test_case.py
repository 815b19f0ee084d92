import json

import polars as pl
import pytest
from support import DATA, SAMPLES, klog, load

import analyzer
from analyzer.kinds import BUILT_IN, public_tables

PROMISED = json.loads((DATA / "formats/columns-v1.json").read_text())


@pytest.fixture(scope="module")
def case():
    return analyzer.load(SAMPLES / "etcd-member-hang")


@pytest.mark.parametrize("name", ["healthy", "throttled-lock", "http-stall"])
def test_every_table_has_its_promised_columns_whether_or_not_it_has_rows(name):
    case = analyzer.load(SAMPLES / name)
    for table in public_tables(BUILT_IN):
        assert case.sql(f"select * from {table.name}").schema == table.schema
    described = {
        table.name: {column: kind for column, kind, _ in table.described()}
        for table in public_tables(BUILT_IN)
    }
    for table, columns in PROMISED.items():
        assert described[table].items() >= columns.items()


def test_the_public_names_are_there():
    promised = {
        "Case",
        "Finding",
        "Fleet",
        "NothingRecognisedError",
        "UsageError",
        "Verdict",
        "WhystuckError",
    }
    promised |= {"compare", "explain", "list_rules", "load", "scan", "show"}
    assert {name for name in analyzer.__all__ if getattr(analyzer, name)} >= promised


def test_logs_are_lazy_and_hold_every_line(case):
    assert isinstance(case.logs, pl.LazyFrame)
    assert case.logs.select(pl.len()).collect().item() == case.counts.log_lines
    assert len(case.logs.head(3).collect()) == 3
    everything, is_error = case.logs.collect(), pl.col("level") == "error"
    assert case.logs.filter(is_error).head(2).collect().equals(everything.filter(is_error).head(2))


def test_evidence_is_a_frame(case):
    evidence = case.findings[0].evidence
    assert evidence.select("path", "line").rows() == [
        (each.path, each.line) for each in case.findings[0].citations
    ]


def test_the_timeline_joins_sources_and_a_hosts_names(case):
    entries = case.timeline()
    assert entries["time"].is_sorted()
    assert {"election", "member", "api", "finding", "coverage"} <= set(entries["source"])
    by_name = case.timeline(nodes=["etcd-0"], sources=["member"])
    assert len(by_name) == 1
    assert case.timeline(nodes=["10.0.22.11"], sources=["member"]).equals(by_name)
    assert case.timeline(
        since="2026-12-25T06:00:00Z", until="2026-12-25T06:00:01Z", sources=["member"]
    ).equals(by_name)
    assert case.timeline(until="2026-12-25T05:00:00Z").is_empty()


def test_load_raises_only_its_own_exceptions(tmp_path):
    with pytest.raises(analyzer.UsageError, match="no such file"):
        analyzer.load(tmp_path / "absent")
    with pytest.raises(analyzer.NothingRecognisedError, match="must-gathers"):
        load(
            tmp_path,
            {
                "timestamp": ["2024-03-05 10:00:00.1 +0000 UTC m=+1"],
                "empty.log": "",
                "notes": "Hello.\n",
            },
        )


def test_a_file_of_no_known_kind_is_counted_and_listed(tmp_path):
    case = load(tmp_path, {"a.log": [klog(0, "x")], "photo.png": bytes(range(256))})
    assert "1 not recognised" in case.render()
    assert f"{tmp_path}/photo.png" in case.render(all=True)
