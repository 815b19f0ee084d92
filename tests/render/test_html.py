import hashlib
import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from findings import finding, result, saturated
from support import SAMPLES, at

import analyzer
from analyzer.engine.result import Check, Coverage, Gate, Problem
from analyzer.render.html.cards import case_card, finding_card
from analyzer.render.html.report import render_html
from analyzer.schema.detection import Evidence
from analyzer.schema.findings import TIMELINE
from analyzer.schema.picture import Lanes, Span

SECTIONS = ["verdict", "timeline", "findings", "remediation", "errors", "coverage", "provenance"]
MARKUP = "</title></pre><i id=planted>\"' planted=1 {{ 7*7 }}"
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser")
needs_browser = pytest.mark.skipif(not BROWSER, reason="chromium is not on PATH")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)
        self.text = re.sub(r"\s+", " ", self.text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def values(self, *names):
        return [each[name] for _, each in self.elements for name in names if name in each]


def page_of(shown, rows=()):
    return render_html(shown, TIMELINE.frame(rows))


@pytest.fixture(scope="module")
def report():
    return analyzer.load(SAMPLES / "http-stall").render("html")


def test_it_has_its_sections_and_every_link_within_it_leads_somewhere(report):
    page = Page(report)
    ids = page.values("id")
    assert [each["id"] for tag, each in page.elements if tag == "section"] == SECTIONS
    assert len(ids) == len(set(ids))
    links = page.values("href", "xlink:href")
    assert {each[1:] for each in links if each.startswith("#")} <= set(ids)
    assert set(re.findall(r"url\(#(.*?)\)", report)) <= set(ids)
    assert "http-stall-1" in ids


def test_it_runs_and_fetches_nothing(report):
    page = Page(report)
    assert not {tag for tag, _ in page.elements} & {"script", "link", "img", "iframe", "object"}
    assert all(each.startswith(("#", "data:")) for each in page.values("src", "xlink:href"))
    assert not re.search(r"url\((?!#)|@import", report)


def test_the_same_input_gives_the_same_bytes(report):
    assert analyzer.load(SAMPLES / "http-stall").render("html") == report


def test_provenance_has_the_command_and_the_hash_of_a_file():
    paste = SAMPLES / "serialized-drain" / "terminal.txt"
    text = Page(analyzer.load(paste, cluster_version="4.10.3").render("html")).text
    assert hashlib.sha256(paste.read_bytes()).hexdigest() in text
    assert re.search(r"whystuck analyze .*terminal.txt'? --cluster-version 4.10.3", text)
    assert "Affected This cluster lacks the fix." in text


def test_a_step_is_marked_as_inferred_and_its_line_stands_out_from_its_context():
    line = "cited " + "x" * 300
    steps = (
        Evidence(
            "Holder", "past the lock", "a.log", 7, None, line, ("up", line[:240], "down"), True
        ),
    )
    source = page_of(result(finding(citations=steps)))
    assert "Holder inferred past the lock a.log:7" in Page(source).text
    assert f"<span>up</span><mark>{line}</mark><span>down</span>" in source


def test_the_timeline_opens_on_the_incident():
    week = (Coverage("kubelet", "worker-1", at(-600_000), at(1000)),)
    rows = [
        {"time": at(s), "source": "restart", "summary": f"at {s}!", "warning": False}
        for s in (-9000, 5)
    ]
    text = Page(page_of(result(finding(), coverage=week), rows)).text
    assert text.index("The incident: 2024-03-05 09:55:00 to 10:20:00") < text.index(
        "The whole case"
    )
    assert "at 5!" in text
    assert "at -9000!" not in text


def test_silence_is_not_shown_as_health():
    checks = (Check("stall", "not_checked", reason="no log", collect="oc adm node-logs NODE"),)
    text = Page(page_of(result(checks=checks, coverage=()))).text
    assert "says nothing about the cluster's health" in text
    assert "stall not checked no log oc adm node-logs NODE" in text


def test_a_gate_that_failed_says_why():
    text = Page(page_of(result(finding(), gate=Gate(fail_on="high")))).text
    assert "The gate failed. stall-1 is high" in text


@pytest.mark.parametrize(
    "render", [page_of, case_card, lambda shown: finding_card(shown.findings[1])]
)
def test_text_from_the_input_stays_text(render):
    source = render(saturated(MARKUP + "\x1b\u202e"))
    page = Page(source)
    assert "planted" not in page.values("id")
    assert not page.values("planted")
    assert MARKUP + "\\x1b\\u202e" in page.text
    assert not re.search("[\x1b\u202e]", source)


def test_a_huge_result_makes_a_file_that_can_be_attached():
    spans = (Span(f"node-{n % 300}", at(n), at(n + 9), "down", "fault") for n in range(6000))
    steps = (Evidence("Line", "seen", "a.log", 1, None, "x" * 1000, ("y" * 240,) * 5),) * 50
    many = [finding(id=f"stall-{n}", citations=steps) for n in range(1, 400)]
    problems = (Problem("a.log", 1, "cut off"),) * 5000
    source = page_of(result(finding(id="s", picture=Lanes(tuple(spans))), *many, problems=problems))
    assert len(source.encode()) < 5_000_000
    assert "340 more are in the JSON report" in source
    assert "4900 more are in the JSON report" in source


def test_cards_show_the_findings():
    case = analyzer.load(SAMPLES / "revision-storm", rules=["revision-storm"])
    (storm,) = case.findings
    assert f"[0]{storm.severity.upper()} {storm.title}" in Page(case._repr_html_()).text
    card = Page(storm._repr_html_()).text
    assert storm.citations[0].note in card
    assert "Bugzilla 2052056" in card


def browse(page, *flags):
    quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={page.parent / 'profile'}"
    command = [BROWSER, "--headless", *quiet.split(), *as_root, profile, *flags, page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=180).stdout


MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    sections: [...page.querySelectorAll("section")].filter(s => s.offsetHeight).map(s => s.id),
    pictures: [...page.querySelectorAll("svg")].map(s => s.getBoundingClientRect().width),
    planted: page.querySelectorAll("#planted, [planted]").length,
  })))</script>"""


@needs_browser
def test_in_a_browser_with_scripts_off_it_fits_wide_and_narrow(report, tmp_path):
    frames = (
        f'<iframe sandbox="allow-same-origin" width="{width}" srcdoc="{html.escape(source)}"></iframe>'
        for source in (report, page_of(saturated(MARKUP + "w" * 300)))
        for width in (1280, 360)
    )
    page = tmp_path / "frames.html"
    page.write_text('<meta charset="utf-8">' + MEASURE + "".join(frames), encoding="utf-8")
    views = json.loads(re.search("<body>(.*)</body>", browse(page, "--dump-dom"))[1])
    assert len(views) == 4
    for view in views:
        assert (view["overflow"], view["planted"], view["sections"]) == (0, 0, SECTIONS)
        assert len(view["pictures"]) >= 2
        assert min(view["pictures"]) >= 720


@needs_browser
def test_it_prints(report, tmp_path):
    page, printed = tmp_path / "case.html", tmp_path / "case.pdf"
    page.write_text(report, encoding="utf-8")
    browse(page, f"--print-to-pdf={printed}")
    assert 3 <= len(re.findall(rb"/Type /Page\b", printed.read_bytes())) <= 15
