import codecs
import re

import pytest
from support import SAMPLES, klog, load, write

import analyzer
from analyzer.sources import limits


def each_line(prefix, suffix=""):
    return lambda text: "".join(f"{prefix}{line}{suffix}\n" for line in text.splitlines()).encode()


SAVED_AS = {
    "utf-8 with a mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian utf-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "lone cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "colour": each_line("\x1b[1;32m", "\x1b[0m"),
    "quoted twice": each_line("> > "),
    "indented": each_line("    "),
    "tabs as spaces": lambda text: text.replace("\t", "    ").encode(),
    "no-break spaces": lambda text: text.replace("  ", "\xa0 ").encode(),
    "nul padding": lambda text: bytes(9000) + text.encode(),
}


def essence(case):
    return [
        (f.rule, f.severity, f.confidence, f.start, f.facts, [e.line for e in f.citations])
        for f in case.findings
    ]


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("sample", ["serialized-drain", "http-stall"])
def test_a_file_saved_another_way_gives_the_same_findings(tmp_path, sample, form):
    folder = SAMPLES / sample
    files = {
        str(p.relative_to(folder)): SAVED_AS[form](p.read_text())
        for p in folder.rglob("*")
        if p.is_file()
    }
    clean = essence(analyzer.load(folder, rules=[sample]))

    assert clean
    assert essence(load(tmp_path, files, rules=[sample])) == clean


def test_invalid_bytes_cost_nothing_but_are_mentioned(tmp_path):
    case = load(
        tmp_path, {"a.log": f"{klog(0, 'caf')}".encode() + b"\xe9\n" + klog(1, "next").encode()}
    )

    assert case.logs.collect()["message"].to_list() == ["caf\ufffd", "next"]
    assert any("not UTF-8" in each.message for each in case.assumptions)


def test_an_overlong_line_is_cut_and_the_next_keeps_its_number(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(limits, "LINE_BYTES", 2000)
    case = load(tmp_path, {"a.log": [klog(0, "x" * 9000), klog(1, "next")]})
    lines = case.logs.collect()

    assert re.match("a line longer than 2 kB", case.problems[0].message)
    assert lines.select("line", "message").row(1) == (2, "next")
    assert len(lines["message"][0]) < 2000


def test_a_line_is_never_cut_inside_a_character(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(limits, "LINE_BYTES", 2000)
    case = load(tmp_path, {"a.log": [klog(0, "x" * n + "€" * 3000) for n in range(3)]})
    assert [text[-1] for text in case.logs.collect()["message"]] == ["€"] * 3


def test_text_that_looks_like_zlib_is_text(tmp_path):
    write(tmp_path, {"a.log": ["x^ starts this", klog(0, "x")]})
    assert analyzer.load(tmp_path).logs.collect()["message"].to_list() == ["x^ starts this", "x"]
