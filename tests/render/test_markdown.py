import pytest
from findings import finding, result, saturated
from markdown_it import MarkdownIt
from support import SAMPLES

import analyzer
from analyzer.engine.result import Check
from analyzer.render.markdown import render_markdown


def tokens(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    return [each for block in blocks for each in (block, *(block.children or ()))]


def structure(markdown):
    return [each.type for each in tokens(markdown) if each.type not in ("text", "code_inline")]


def words(markdown):
    return "".join(
        each.content for each in tokens(markdown) if each.type in ("text", "code_inline")
    )


def test_a_ticket_has_the_finding_its_evidence_and_its_fix():
    case = analyzer.load(SAMPLES / "revision-storm", rules=["revision-storm"])
    (storm,) = case.findings
    markdown = case.render("markdown")
    assert f"## {storm.severity.upper()}: {storm.title}\n" in markdown
    assert f"`{storm.citations[0].path}:{storm.citations[0].line}`" in markdown
    assert "RHSA-2022:5069" in markdown
    links = [each.attrs["href"] for each in tokens(markdown) if each.type == "link_open"]
    assert links == [fix.url for fix in storm.advice.fixes]


@pytest.mark.parametrize(
    "text",
    [
        "<b>x</b> &amp; <!-- y",
        "![a](b) [c](d) [^1]",
        "*a* __b__ ~~c~~ $d$ e|f \\",
        "`a` ``` b",
        "# a",
        "- a",
        "1. a",
        "> a",
        "---",
        "a\n\n# b\r```",
        "a_b `@c` https://d/*e*",
    ],
)
def test_text_from_the_input_stays_text(text):
    markdown = render_markdown(saturated(text))
    assert structure(markdown) == structure(render_markdown(saturated("plain")))
    assert text.replace("\n\n", " ").replace("\r", "\\r") in words(markdown)


def test_nothing_from_the_input_becomes_a_link_or_a_mention():
    title = "@admins see #12, www.example.com or https://example.com :fire:"
    shown = tokens(render_markdown(result(finding(title=title))))
    quoted = {each.content for each in shown if each.type == "code_inline"}
    assert set(title.split()) - quoted == {"see", "or"}


def test_ordinary_text_needs_no_escapes():
    assert "\\" not in render_markdown(result(finding(title="tcp_retries2 ran out (15m02s)")))


def test_with_no_finding_it_says_what_was_and_was_not_checked():
    checks = (
        Check("a", "clear", partial=True),
        Check("b", "not_checked", reason="no dump", collect="get it"),
    )
    markdown = render_markdown(result(checks=checks))
    assert "No alarm from the 1 check that could run" in markdown
    assert "**Clear:** a (on incomplete input)" in markdown
    assert "**Not checked:** b: no dump. Collect: `get it`" in markdown
