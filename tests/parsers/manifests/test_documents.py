"""Finding documents, damage, limits and secrets. All input here is synthetic."""

import textwrap

import pytest
from parsing import (
    FORMATS,
    PLANTED,
    as_json,
    as_minified,
    as_yaml,
    event,
    listed,
    machine,
    node,
    parse,
    pod,
    resource,
    secret,
    source,
)
from support import klog

from analyzer.kinds import MACHINES, NODES, PODS
from analyzer.parsers.manifests import cursor, is_document, json_stream
from analyzer.schema.objects import CONDITIONS, EVENTS

THREE = listed(event(1, "First"), event(2, "Second"), event(3, "Third"))
KUBECONFIG = {"clusters": [{"name": "a"}], "users": [{"user": {"token": PLANTED}}]}


@pytest.mark.parametrize(
    "text",
    [
        '{"level":"warn","ts":"2024-03-05T10:00:00Z","msg":"x","kind":"Pod"}',
        '{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata"}',
        '{"apiVersion":"audit.k8s.io/v1","kind":"Event"}',
        '{ "__CURSOR" : "s=1", "MESSAGE" : "x" }',
        '{"log":"x\\n","stream":"stderr"}',
        "[WARNING] 256/093647 (16) : Server is DOWN",
        "Name:  worker-1\nRoles:  worker",
        "error: the server could not find it",
        klog(0, "Writing:") + "\n" + as_yaml(pod()),
    ],
)
def test_logs_and_prose_are_not_documents(text):
    assert not is_document(source(text))


@pytest.mark.parametrize("write", [as_yaml, as_json])
def test_line_is_where_each_object_starts(write):
    text = "# a comment\n\n" + write(THREE)
    starts = [n for n, line in enumerate(text.split("\n"), 1) if line in ("- apiVersion: v1", "        {")]  # fmt: skip
    assert parse(text)[EVENTS]["line"].to_list() == starts
    assert len(starts) == 3


@pytest.mark.parametrize("dash", ["-\n  ", "\n- ", "# next\n- ", "\n  \n- "])
@pytest.mark.parametrize("odd", range(5))
def test_an_item_that_is_laid_out_differently_costs_no_other_its_line(dash, odd):
    items = [as_yaml([event(number)]) for number in range(5)]
    items[odd] = dash + items[odd].removeprefix("- ")
    text = f"apiVersion: v1\nitems:\n{''.join(items)}kind: List\n"
    starts = [n for n, line in enumerate(text.split("\n"), 1) if line.startswith("-")]
    assert parse(text).rows(EVENTS, "line uid") == [(n, f"uid-{i}") for i, n in enumerate(starts)]


def test_yaml_whose_json_is_much_longer():
    flow = "spec:\n  x: [" + "a," * 5000 + "]\n"
    parsed = parse(f"apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n{flow}")
    assert (parsed.rows(NODES, "name"), parsed.problems) == ([("a",)], [])


def test_indented_items():
    items = textwrap.indent(as_yaml(THREE["items"]), "  ")
    parsed = parse(f"apiVersion: v1\nitems:\n{items}kind: List\n")
    assert (len(parsed[EVENTS]), parsed.problems) == (3, [])


@pytest.mark.parametrize(
    "between", ["", "---\n", "\n# oc get node b -o yaml\n", "```\nAnd:\n```yaml\n"]
)
def test_documents_one_after_another(between):
    parsed = parse(as_yaml(node("a")) + between + as_yaml(node("b")))
    assert (parsed.rows(NODES, "name"), parsed.problems) == ([("a",), ("b",)], [])


def test_one_file_dump_hands_back_its_logs_even_if_they_hold_json():
    section = [
        "==== START logs for container c of pod shop/web-1 ====",
        *as_json(node("in-a-log")).splitlines(),
        "no line end==== END logs for container c of pod shop/web-1 ====",
    ]
    before = as_json(listed(node()))
    text = before + "\n".join(section) + "\n" + as_json(listed(pod()))
    parsed = parse(text, namespace="shop")
    assert parsed.rest == list(enumerate(section, before.count("\n") + 1))
    assert len(parsed[PODS]) == 1


def test_prose_and_a_table_around_a_document_are_handed_back():
    document = as_yaml(node())
    parsed = parse(f"$ oc get node -o yaml\n{document}NAME  PHASE\nThat is all.\n")
    after = document.count("\n") + 2
    assert parsed.rest == [(1, "$ oc get node -o yaml"), (after, "NAME  PHASE"), (after + 1, "That is all.")]  # fmt: skip


def test_two_lists_of_a_file_are_two_listings_unless_it_is_in_a_bundle():
    text = as_yaml(listed(machine())) * 2
    assert parse(text)[MACHINES]["listing"].n_unique() == 2
    assert parse(text, gather="bundle").rows(MACHINES, "listing") == [("bundle",)] * 2


@pytest.mark.parametrize("write", FORMATS)
def test_cut_list_gives_the_items_before_the_cut(write):
    text = write(THREE)
    parsed = parse(text[: text.index("now: Third")])
    assert parsed.rows(EVENTS, "reason") == [("First",), ("Second",)]
    assert [message for _, message in parsed.problems] == ["cut off inside a list; 2 items read"]


@pytest.mark.parametrize("write", FORMATS)
def test_machine_that_lost_its_status_does_not_seem_to_have_no_phase(write):
    text = write(listed(machine("a-1"), machine("a-2")))
    parsed = parse(text[: text.rindex("status") - 3])
    assert parsed.rows(MACHINES, "name phase") == [("a-1", "Running")]
    assert len(parsed.problems) == 1


def test_cut_node_keeps_its_conditions():
    text = as_json(node(ready="Unknown"))
    parsed = parse(text[: text.index("image-1")])
    assert parsed.rows(NODES, "name ready") == [("worker-1", "Unknown")]
    assert parsed.problems == [(1, "the object here is cut off; its valid part was read")]


def test_broken_node_keeps_its_conditions():
    parsed = parse(as_yaml(node()).replace("registry.example/image-1", '"unclosed'))
    assert parsed.rows(CONDITIONS, "type status") == [("Ready", "True")]
    assert parsed.problems == [(1, "the object here is not valid YAML; its valid part was read")]


@pytest.mark.parametrize(
    ("write", "sound", "broken"),
    [
        (as_yaml, "reason: Second", 'reason: "Second'),
        (as_yaml, "reason: Second", "reason: a: b"),
        (as_yaml, "reason: Second", "reason: Sec\nond"),
        (as_yaml, "  reason: Second", "\treason: Second"),
        (as_json, '"reason": "Second"', '"reason": "Second'),
        (as_json, '"reason": "Second"', '"reason": {[,'),
        (as_minified, '"reason":"Second"', '"reason":Second'),
    ],
)
def test_one_bad_item_costs_only_itself(write, sound, broken, capfd):
    parsed = parse(write(THREE).replace(sound, broken))
    assert parsed.rows(EVENTS, "reason") == [("First",), ("Third",)]
    assert len(parsed.problems) == 1
    assert "is not valid" in parsed.problems[0][1]
    assert capfd.readouterr().err == ""


def test_many_bad_items_are_summed_up():
    parsed = parse(as_yaml(listed(*map(event, range(25)))).replace("type: Normal", "type: a: b"))
    assert len(parsed.problems) == 11
    assert parsed.problems[-1] == (None, "15 more objects could not be read")


@pytest.mark.parametrize("value", [node(), THREE])
@pytest.mark.parametrize("margin", ["", " "])
def test_yaml_that_lost_its_indentation_says_so(value, margin):
    lines = as_yaml(value).splitlines()
    parsed = parse("\n".join(margin + each.strip() if each[0] == " " else each for each in lines))
    assert any("lost its indentation" in message for _, message in parsed.problems)
    assert parsed[NODES].is_empty() and parsed[EVENTS].is_empty()


BOMB = "a0: &a0 [x]\n" + "".join(
    f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 30)
)


@pytest.mark.parametrize(
    ("write", "sound", "hostile", "cause"),
    [
        (
            as_yaml,
            "reason: Second",
            "reason: " + "[" * 100_000 + "]" * 100_000,
            "deeper than the limit of 64",
        ),
        (as_yaml, "reason: Second", "reason:\n  " + "- " * 5_000 + "x", "deeper than the limit"),
        (as_yaml, "reason: Second\n", BOMB, "more than the limit of 100 aliases"),
        (as_yaml, "reason: Second", "reason: *elsewhere", "alias that is defined outside"),
        (as_json, '"Second"', "[" * 100_000, "nested too deeply"),
        (as_json, '"Second"', "9" * 10_000, "thousands of digits"),
    ],
    ids=["flow", "block", "bomb", "alias", "json", "digits"],
)
def test_limits_refuse_one_item_quietly(write, sound, hostile, cause, capfd):
    parsed = parse(write(THREE).replace(sound, hostile))
    assert parsed.rows(EVENTS, "reason") == [("First",), ("Third",)]
    assert cause in parsed.problems[0][1]
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("write", FORMATS)
def test_oversized_item_is_refused(write, monkeypatch):
    for module in (cursor, json_stream):
        monkeypatch.setattr(module, "MAX_OBJECT_CHARS", 100_000)
    parsed = parse(write(listed(event(1), event(2, message="x" * 200_000), event(3))))
    assert parsed.rows(EVENTS, "uid") == [("uid-1",), ("uid-3",)]
    assert "larger than the limit" in parsed.problems[0][1]


def test_object_that_is_oversized_by_its_many_keys_is_refused(monkeypatch):
    monkeypatch.setattr(json_stream, "MAX_OBJECT_CHARS", 100_000)
    parsed = parse(as_json({f"key-{number}": "x" * 1000 for number in range(200)}))
    assert "larger than the limit" in parsed.problems[0][1]


def test_an_alias_inside_an_object_is_resolved():
    text = as_yaml(event()).replace("  name: worker-1\n", "  name: &n worker-1\n")
    parsed = parse(text.replace("reason: NodeNotReady", "reason: *n"))
    assert parsed.rows(EVENTS, "name reason") == [("worker-1", "worker-1")]


def test_object_with_no_name_is_a_problem():
    parsed = parse(as_json({**node(), "metadata": []}))
    assert parsed.problems == [(1, "the object here has no name; it was left out")]


@pytest.mark.parametrize("write", FORMATS)
@pytest.mark.parametrize(
    "value",
    [
        secret(),
        listed(event(), secret(), pod()),
        {"apiVersion": "v1", **KUBECONFIG, "kind": "Config"},
    ],
)
def test_secrets_are_recognised_and_go_nowhere(write, value):
    parsed = parse("Here it is:\n" + write(value))
    assert "secret" in parsed.kinds
    assert PLANTED not in parsed.everything()


def test_wrapped_secret_is_not_handed_back_as_text():
    wrapped = as_yaml(listed(secret(), event())).replace(PLANTED, "\n".join([PLANTED] * 9))
    parsed = parse(wrapped)
    assert len(parsed[EVENTS]) == 1
    assert PLANTED not in parsed.everything()


@pytest.mark.parametrize("write", FORMATS)
def test_config_map_data_stays_out(write):
    maps = [resource("v1", "ConfigMap", name, data={"key": PLANTED}) for name in ("a", "revision-status-1")]  # fmt: skip
    assert PLANTED not in parse(write(listed(*maps))).everything()


def test_broken_object_of_any_kind_is_a_problem():
    parsed = parse("apiVersion: apps/v1\nkind: Deployment\nspec:\n  not: valid: yaml\n")
    assert parsed.problems == [(1, "the object here is not valid YAML; it was left out")]


def test_unknown_json_is_not_recognised():
    assert parse(as_json({"colour": "blue"})).kinds == set()


def test_code_fence_on_the_last_line():
    parsed = parse(f"```yaml\n{as_yaml(machine()).rstrip()}```\nAny idea?")
    assert (parsed.rows(MACHINES, "phase"), parsed.problems) == ([("Running",)], [])
