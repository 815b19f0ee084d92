import json
import re
from functools import cache

import pytest
import shop
from click.testing import CliRunner
from cluster_objects import pool_node
from manifests import condition, event, gather, resource, table
from support import ROOT, SAMPLES, iso, load, write

import analyzer
from analyzer.cli.program import main

SAMPLE = SAMPLES / "stuck-rollout"
NOW = 7200


@cache
def rollout():
    return analyzer.load(SAMPLE)


def run(*arguments, code=0):
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == code, result.output
    return result


def database(name, status="False", *, owners=(), namespace="shop", message="", type="Ready"):
    api = "db.example.com/v1"
    references = [{"apiVersion": api, "kind": "Database", "name": each} for each in owners]
    conditions = {"conditions": [condition(type, status, 0, message)]}
    return resource(
        api, "Database", name, namespace, 0, {"ownerReferences": references}, status=conditions
    )


def test_the_tree_runs_from_the_object_to_its_root():
    why = rollout().why("deploy/web")
    assert why.status == "stuck"
    assert [(each.kind, each.end) for each in why.tree.walk()] == [
        ("Deployment", None),
        ("ReplicaSet", None),
        ("ValidatingWebhookConfiguration", None),
        ("Service", None),
        ("Pod", None),
        ("PersistentVolumeClaim", "root"),
        ("StorageClass", None),
    ]
    [finding] = why.findings
    assert (finding.id, finding.facts["cause"]) == ("claim-unbound-1", "no-storage-class")
    assert [each.reason for each in why.tree.waits_for[0].events] == ["FailedCreate"]
    assert "Deployment shop/web" in rollout().why("pvc/rules-policy-0").holds_up


def test_the_manual_shows_the_tree_that_is_printed():
    printed = " ".join(run("why", "deploy/web", SAMPLE).stdout.split())
    shown = re.findall(r"└─ .*", (ROOT / "docs" / "stuck-objects.md").read_text())
    assert len(shown) == 6
    assert [each for each in shown if each not in printed] == []


def test_the_command_prints_what_the_api_returns():
    document = json.loads(run("why", "deploy/web", "-n", "shop", SAMPLE, "--format", "json").stdout)
    assert document == rollout().why("deploy/web").to_dict()
    assert [*document] == ["schema", "status", "summary", "tree", "holds_up", "findings"]
    assert [*document["tree"]] == [
        *("kind", "namespace", "name", "state", "seconds", "end", "command"),
        *("evidence", "events", "alike", "waits_for", "left_out"),
    ]
    assert document["findings"] == rollout().to_dict()["findings"]


@pytest.mark.parametrize("kind", ["deploy", "Deployment", "deployments", "deployments.v1.apps"])
def test_kinds_are_named_as_for_kubectl(kind):
    assert rollout().why(f"{kind}/web").tree.kind == "Deployment"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["deploy/wbe"], "deployment/web -n shop"),
        (["pod/policy"], "pod/policy-0 -n policy-system"),
        (["deploy/web", "-n", "other"], "deployment/web -n shop"),
        (["job/web"], "no object of the kind 'job'"),
        (["web"], "KIND/NAME"),
    ],
)
def test_a_wrong_name_gets_the_nearest(arguments, words):
    assert words in run("why", *arguments, SAMPLE, code=2).stderr


def test_a_name_in_two_namespaces_needs_one(tmp_path):
    case = load(tmp_path, gather(NOW, database("a"), database("a", "True", namespace="pay")))
    with pytest.raises(analyzer.UsageError, match="pay and shop"):
        case.why("database/a")
    assert case.why("databases.db.example.com/a", namespace="pay").status == "not-stuck"
    assert case.why("databases/a", namespace="shop").status == "stuck"


def test_no_sign_of_health_is_unknown_and_its_conditions_are_quoted(tmp_path):
    why = load(tmp_path, gather(NOW, database("a", type="Sealed"))).why("database/a")
    assert (why.status, why.tree.end) == ("unknown", None)
    assert why.tree.evidence[-1].note == "Sealed=False"


def test_a_table_that_shows_too_little_gets_the_command_for_the_rest(tmp_path):
    rows = table(["NAME", "AGE"], ["a", "4d"])
    why = load(tmp_path, {"paste.txt": ["$ kubectl get databases -n shop", *rows]}).why(
        "database/a"
    )
    assert (why.status, why.tree.command) == ("unknown", "kubectl -n shop get database/a -o yaml")


def test_a_finished_pod_is_not_stuck_though_it_is_not_ready(tmp_path):
    status = {"phase": "Succeeded", "conditions": [condition("Ready", "False", 9)]}
    case = load(tmp_path, gather(NOW, resource("v1", "Pod", "a", "shop", 0, status=status)))
    assert case.why("po/a").status == "not-stuck"


@pytest.mark.parametrize(
    ("reference", "state"),
    [
        ("deploy/web", "1 of 1 ready"),
        ("deploy/idle", "scaled to zero"),
        (f"pod/web-{shop.HASH}-x7k2p", "ready"),
        ("svc/web", "has endpoints"),
        ("svc/front", "selects a ready pod"),
        ("secret/key", "exists, and has no status to wait for"),
        ("node/worker-1", "Ready, and cordoned"),
    ],
)
def test_a_healthy_object_shows_its_sign_of_health(tmp_path, reference, state):
    case = shop.case_of(
        tmp_path,
        *shop.deployment("web", status=shop.counts(1)),
        *shop.deployment("idle", 0),
        *shop.service("web", endpoints=1),
        *shop.service("front", {"app": "web"}),
        shop.app_pod("web"),
        resource("v1", "Secret", "key", "shop", 0),
        pool_node("worker-1", cordoned=True),
    )
    answer = case.why(reference)
    assert (answer.status, answer.tree.state) == ("not-stuck", state)


def test_an_object_that_is_only_waited_for_names_what_waits():
    why = rollout().why("sc/fast-ssd")
    assert why.summary == "StorageClass fast-ssd does not exist."
    assert [each.rule for each in why.findings] == ["claim-unbound"]


def test_an_open_end_has_the_command_that_fetches_it(tmp_path):
    message = "Some resources are remaining: secrets. has 2 resource instances"
    status = {"conditions": [condition("NamespaceContentRemaining", "True", 0, message)]}
    metadata = {"deletionTimestamp": iso(0)}
    stuck = resource("v1", "Namespace", "shop", None, 0, metadata, status=status)
    case = load(tmp_path, gather(NOW, stuck))
    [left] = case.why("ns/shop").tree.waits_for
    assert (left.end, left.command) == ("open", "kubectl -n shop get secret")


def test_a_cycle_is_shown_as_one(tmp_path):
    case = load(tmp_path, gather(NOW, database("a", owners="b"), database("b", owners="a")))
    why = case.why("database/b")
    assert [(x.name, x.end) for x in why.tree.walk()] == [
        ("b", None),
        ("a", "root"),
        ("b", "cycle"),
    ]
    assert "stuck in a cycle" in why.summary


def test_siblings_are_folded_and_a_long_chain_is_cut(tmp_path):
    line = [database(f"n{n}", owners=[f"n{n - 1}"]) for n in range(40)]
    wide = [database("top"), *(database(f"c{n}", owners=["top"]) for n in range(9))]
    case = load(tmp_path, gather(NOW, *line, *wide))
    [first] = case.why("database/top").tree.waits_for
    assert len(first.alike) == 8
    deep = case.why("database/n0")
    assert [*deep.tree.walk()][-1].left_out == 1
    assert (deep.status, deep.findings[0].subject.name) == ("stuck", "n39")


def test_a_finding_that_is_summed_up_is_given_in_full(tmp_path):
    case = load(tmp_path, gather(NOW, *(database(name) for name in "abcdefgh")))
    [finding] = case.why("database/h").findings
    assert finding.id == next(each.id for each in case.findings if each.folded)
    assert finding.advice.confirm[0].command.endswith("database.db.example.com h")


def test_text_from_the_input_stays_text_and_can_be_redacted(tmp_path):
    message = "<script>\x1b[31m cannot reach 10.1.2.3"
    case = load(tmp_path, gather(NOW, database("a", message=message)))
    why = case.why("database/a")
    assert "&lt;script&gt;" in why._repr_html_()
    assert "<script>" not in why._repr_html_()
    assert "\x1b" not in str(why)
    assert "10.1.2.3" in str(why)
    assert "10.1.2.3" not in json.dumps(case.why("database/a", redact=True).to_dict())


def test_the_chain_is_drawn_and_the_lanes_carry_titles():
    def texts(figure):
        return [text.get_text() for axes in figure.axes for text in axes.texts]

    [finding] = rollout().findings
    assert {each.kind for each in finding.chain} <= {*texts(finding.plot())}
    assert finding.title in texts(rollout().plot())
    assert ">waits for</text>" in rollout().render("html")


def test_the_timeline_of_an_object_follows_its_chain():
    def names(**options):
        return set(rollout().timeline(sources=["event"], **options)["name"])

    assert names(object="deploy/web") == {"web", "web-7c9d5b6f48", "policy-0", "rules-policy-0"}
    assert (
        names(object="sts/policy")
        == names(namespace="policy-system")
        == {"policy-0", "rules-policy-0"}
    )


def test_the_timeline_folds_repeats_and_shows_their_message(tmp_path):
    def failed(seconds, pod):
        message = f'MountVolume.SetUp failed for volume "{pod}" : ' + "and so on, " * 12 + "the end"
        return {**event(seconds, "FailedMount", message, f"Pod/{pod}", count=2), "type": "Warning"}

    status = {"conditions": [condition("Initialized", "True", 5)]}
    started = resource("v1", "Pod", "web", "default", 0, status=status)
    case = load(tmp_path, gather(NOW, failed(0, "a"), failed(60, "b"), failed(3000, "c"), started))
    text = " ".join(run("timeline", tmp_path).stdout.split())
    assert "[60 s] FailedMount Pod/a and 1 other (x4)" in text
    assert "FailedMount Pod/c (x2)" in text
    assert text.count("the end") == 2
    assert "condition" not in case.timeline()["source"]
    assert "condition" in case.timeline(object="pod/web")["source"]


PACK_RULE = '''"""A rule that only brings its kind."""
from analyzer.rulekit import Kind, object_rule

DATABASES = Kind("Database", groups=["db.example.com"], short=["db"])
RULE = object_rule("database-check", DATABASES, lambda each, limits: None)
'''


def test_a_rule_packs_short_names_work(tmp_path):
    sheet = 'summary = "Databases"\nlacks = "no Database"\n[[now]]\ntext = "Look."\n'
    pack = write(tmp_path / "pack", {"database_check.py": PACK_RULE, "database_check.toml": sheet})
    case = load(tmp_path / "case", gather(NOW, database("a")), rule_packs=[pack])
    assert case.why("db/a").status == "stuck"
