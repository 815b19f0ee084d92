"""Output that someone marked, masked or put in markup. All input here is synthetic."""

import pytest
from parsing import parse
from support import load

from analyzer.kinds import MACHINES, NODES
from analyzer.schema.inputs import PROBLEMS
from analyzer.schema.objects import CONDITIONS, CONTAINERS

READY_NODE = "NAME   STATUS   ROLES    AGE   VERSION\nn1     Ready    worker   40d   v1.30.2\n"
DOWN = "   NotReady   worker   40d   v1.30.2"


@pytest.mark.parametrize("gap", ["", "\n", "[snip]\n"])
@pytest.mark.parametrize(
    ("row", "name"),
    [
        *((f"n2{DOWN}{mark}", "n2") for mark in ("  <---- this one", " <<<", " # down", "</pre>")),
        (f"n2{DOWN} (since Monday)", "n2"),
        (f"**n2{DOWN}**", "n2"),
        ("n2   *NotReady*   worker   40d   v1.30.2", "n2"),
        (f"--> n2{DOWN}", "n2"),
        *((name + DOWN, name) for name in ("<node-name>", "ip-10-XX-XX.ec2.internal", "n***")),
    ],
)
def test_a_row_that_someone_marked_or_masked_is_read(gap, row, name):
    parsed = parse(f"{READY_NODE}{gap}{row}\n")
    assert parsed.rows(NODES, "name ready") == [("n1", "True"), (name, "NotReady")]


def test_rows_behind_one_mask_are_different_objects():
    parsed = parse(f"{READY_NODE}ip-xx-xx{DOWN}\nip-xx-xx{DOWN.replace('Not', '')}\n")
    assert parsed.rows(NODES, "name ready")[1:] == [
        ("ip-xx-xx", "NotReady"),
        ("ip-xx-xx#2", "True"),
    ]


def test_a_last_row_with_any_other_edit_is_a_problem():
    assert parse(f"{READY_NODE}My Node{DOWN}\n").rows(PROBLEMS, "line") == [(3,)]


@pytest.mark.parametrize("marked", ["**{}**", "--> {}"])
def test_a_marked_condition_of_a_description_is_read(marked):
    date = "Tue, 05 Mar 2024 10:00:00 +0000"
    row = marked.format(f"Ready   Unknown   {date}   {date}   NodeStatusUnknown   Kubelet stopped.")
    text = f"Name:   n2\nRoles:  worker\nConditions:\n  {row}\n"
    assert parse(text).rows(CONDITIONS, "name type status") == [("n2", "Ready", "Unknown")]


def test_an_arrow_after_a_described_value_is_not_part_of_it():
    state = "    State:  Waiting\n      Reason:  CrashLoopBackOff   <<<<< here\n"
    parsed = parse(f"Name:  web-0\nStatus:  Running\nContainers:\n  web:\n{state}")
    assert parsed.rows(CONTAINERS, "name reason") == [("web", "CrashLoopBackOff")]


@pytest.mark.parametrize(
    "text",
    [
        "<pre>NAME   STATUS     ROLES    AGE   VERSION\nn2     NotReady   <none>   4d    v1.30.2</pre>",
        '<div><pre class="a"><code>NAME   STATUS     ROLES    AGE   VERSION\n'
        "n2     NotReady   &lt;none&gt;   4d    v1.30.2\n</code></pre></div>",
        "| NAME | STATUS | ROLES | AGE | VERSION |\n|---|:--|---|---|---|\n"
        "| `n2` | **NotReady** | \\<none\\> | 4d | v1.30.2 |\n\nThanks",
    ],
)  # fmt: skip
def test_a_table_in_html_or_markdown(tmp_path, text):
    case = load(tmp_path, {"note.txt": text.split("\n")}, rules=["node-not-ready"])
    assert case.nodes.select("name", "ready").rows() == [("n2", "NotReady")]
    assert not case.problems


def test_a_blank_cell_of_a_markdown_table_keeps_its_place():
    rows = ["NAME|PHASE|TYPE|REGION|ZONE|AGE", "-|-|-|-|-|-", "a-1|||||5m", "a-2|Running|m5|r|z|9d"]
    parsed = parse("".join(f"|{row}|\n" for row in rows))
    assert parsed.rows(MACHINES, "name phase line") == [("a-1", None, 3), ("a-2", "Running", 4)]


def test_descriptions_behind_one_mask_are_different_objects():
    date = "Tue, 05 Mar 2024 10:00:00 +0000"
    text = f"Name:  XXXX\nRoles:  worker\nConditions:\n  Ready   {{}}   {date}   {date}   Why   So.\n\n"
    parsed = parse(text.format("False") + text.format("True"))
    assert parsed.rows(CONDITIONS, "name status") == [("XXXX", "False"), ("XXXX#2", "True")]
