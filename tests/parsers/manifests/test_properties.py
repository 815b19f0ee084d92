"""Whatever is done to a document, it gives no traceback, no invention and no secret."""

from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st
from parsing import (
    FORMATS,
    PLANTED,
    as_json,
    as_yaml,
    event,
    listed,
    machine,
    node,
    parse,
    parse_and_merge,
    pod,
    secret,
    source,
)

from analyzer.kinds import BUILT_IN, MACHINES, PODS
from analyzer.parsers import object_batches
from analyzer.parsers.manifests import SmallFiles, merge_copies, read_documents
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.objects import EVENTS

ITEMS = [event(1), node(), secret(), machine("a-1"), pod(), machine("a-2"), event(2)]
TEXTS = st.sampled_from([write(listed(*ITEMS)) for write in FORMATS])
seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


@seeded
@given(TEXTS, st.integers(30, 9000))
def test_truncation_gives_whole_items_only(text, cut):
    parsed, whole = parse(text[:cut]), parse(text)
    for table in (EVENTS, MACHINES):
        assert parsed[table].equals(whole[table].head(len(parsed[table])))
    assert parsed.problems or len(parsed[EVENTS]) == 2
    assert PLANTED not in parsed.everything()


@seeded
@given(
    TEXTS, st.integers(40, 3500), st.integers(0, 3), st.text("\"'{}[]:,-&*#\\ \nx\x1bé", max_size=3)
)
def test_mutation_leaves_secrets_out_of_the_tables(text, at, removed, added):
    parsed = parse(text[:at] + added + text[at + removed :])
    assert PLANTED not in repr([frame.rows() for frame in merge_copies(parsed.frames).values()])


@settings(seeded, max_examples=30)
@given(TEXTS, TEXTS, st.integers(0, 3000), st.integers(1, 40))
def test_block_size_changes_nothing(first, second, cut, lines):
    prose = "".join(f"Line {number} of prose.\n" for number in range(4000))
    text = first + prose + second[:cut] + "\n" + prose + second
    assert parse(text, lines_per_block=lines).everything() == parse(text).everything()


def _read(text, *, in_batches):
    builder, file, rest = TableBuilder(), source(text, "pod.yaml"), []
    batch = SmallFiles(builder, BUILT_IN)
    if in_batches and batch.take(file):
        batch.flush()
    else:
        rest = list(read_documents(file, builder))
    return rest, builder.kinds, {table: rows.rows() for table, rows in builder.frames().items()}


DAMAGE = [
    "",
    "\n",
    "\n\n",
    "\t",
    "'",
    "```\n",
    "---\n",
    "# note\n",
    "- a\n",
    "kind: Pod\n",
    "items:\n",
]


@settings(seeded, max_examples=200)
@given(st.sampled_from(ITEMS), st.integers(0, 60), st.sampled_from(DAMAGE), st.booleans())
def test_a_batch_of_small_files_changes_nothing(item, line, damage, replaces):
    lines = as_yaml(item).splitlines(keepends=True)
    text = "".join([*lines[:line], damage, *lines[line + replaces :]]).removesuffix("\n") + "\n"
    assert _read(text, in_batches=True) == _read(text, in_batches=False)


def test_a_small_file_waits_for_its_batch():
    builder = TableBuilder()
    batch = SmallFiles(builder, BUILT_IN)
    assert batch.take(source("---\n" + as_yaml(pod()), "pod.yaml"))
    assert not builder.frames()
    batch.flush()
    assert builder.frames()[PODS]["line"].to_list() == [2]


def test_a_small_file_with_a_dump_is_left_to_the_other_parsers():
    crashed = pod()
    crashed["status"]["message"] = "goroutine 1 [running]:"
    assert not SmallFiles(TableBuilder(), BUILT_IN).take(source(as_yaml(crashed)))


def test_objects_give_the_same_rows_alone_as_together(monkeypatch):
    examples = (Path(__file__).parents[2] / "kinds" / "examples.yaml").read_text()
    unlike = [pod("web-2"), {**pod("web-3"), "status": None}, node("worker-2"), machine(phase=None)]
    files = {"a.yaml": examples, "b.yaml": as_yaml(listed(*ITEMS, *unlike))}
    together = parse_and_merge(files).frames
    monkeypatch.setattr(object_batches, "_MOST_CHARS", 0)
    alone = parse_and_merge(files).frames
    assert len(together[PODS]) > 3
    assert {table: rows.rows() for table, rows in alone.items()} == {
        table: rows.rows() for table, rows in together.items()
    }


WRONG = st.sampled_from([None, True, -1, 2**70, 1.5, "", "x", "\ud800", "9" * 30, [], [[]], [{}], {}, {"name": []}])  # fmt: skip


def _places(value):
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield value, key
            yield from _places(child)


@seeded
@given(
    st.sampled_from([event, node, machine, pod]),
    st.sampled_from(["Event", *(kind.kind for kind in BUILT_IN)]),
    WRONG,
    st.data(),
)
def test_a_field_of_the_wrong_type_costs_at_most_its_object(build, other_kind, wrong, data):
    value = build()
    holder, key = data.draw(st.sampled_from(list(_places(value))))
    holder[key] = wrong
    disguised = {**value, "kind": other_kind, "apiVersion": None}
    parsed = parse(as_json(listed(value, disguised, event(9))))
    assert "uid-9" in merge_copies(parsed.frames)[EVENTS]["uid"]
