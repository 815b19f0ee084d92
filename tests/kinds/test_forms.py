"""YAML, JSON, `describe` and `get` fill the same tables, as far as each shows."""

import re
from functools import cache
from pathlib import Path

import pytest
import yaml
from parsing import as_json, listed, parse, parse_and_merge
from support import at

from analyzer import kinds
from analyzer.kinds import BUILT_IN, OBJECTS, DetailsTable, Kind
from analyzer.schema.objects import CONDITIONS, CONTAINERS, OBJECT_REFS, OBJECT_SEEN

HERE = Path(__file__).parent
TEXTS = {
    "yaml": (HERE / "examples.yaml").read_text(),
    "describe": (HERE / "described.txt").read_text(),
    "get": (HERE / "listed.txt").read_text(),
}
TEXTS["json"] = as_json(listed(*yaml.safe_load_all(TEXTS["yaml"])))
TEXTS["get without spacing"] = re.sub(" +", " ", TEXTS["get"])
OBJECT_COUNTS = {"json": 29, "describe": 23, "get": 24, "get without spacing": 24}
# A manifest does not have these, or has them in another form.
NOT_COMPARED = {*OBJECT_SEEN, "not_shown", "endpoints"}


@cache
def read(form):
    return parse_and_merge({"input": TEXTS[form]})


def key(row):
    return row.get("kind"), row.get("namespace"), row["name"]


@pytest.mark.parametrize("form", OBJECT_COUNTS)
def test_each_column_that_a_form_shows_has_the_value_of_the_yaml(form):
    assert (len(read(form)[OBJECTS]), read(form).problems) == (OBJECT_COUNTS[form], [])
    for table in (OBJECTS, *(each for each in BUILT_IN.tables() if isinstance(each, Kind))):
        stated = {key(row): row for row in read("yaml")[table].rows(named=True)}
        for row in read(form)[table].rows(named=True):
            truth = stated[key(row)]
            skipped = {*NOT_COMPARED, *row["not_shown"], *truth["not_shown"]}
            skipped |= {"phase"} if row["name"] == "report" else set()  # A job's STATUS cell.
            skipped |= {"group"} if row["name"] == "pool-a" else set()  # Two groups have the kind.
            shown = [name for name in row if name not in skipped]
            assert {name: row[name] for name in shown} == {name: truth[name] for name in shown}


@pytest.mark.parametrize("form", OBJECT_COUNTS)
def test_each_detail_that_a_form_shows_is_in_the_yaml(form):
    details = [each for each in BUILT_IN.tables() if isinstance(each, DetailsTable)]
    for table in (CONDITIONS, CONTAINERS, OBJECT_REFS, *details):
        stated = read("yaml")[table].rows(named=True)
        for row in read(form)[table].rows(named=True):
            shown = {k: v for k, v in row.items() if v is not None and k not in NOT_COMPARED}
            assert any(shown.items() <= each.items() for each in stated), (table.name, shown)


@pytest.mark.parametrize("form", TEXTS)
def test_no_environment_argument_annotation_or_data_is_kept(form):
    assert "PLANTED" not in repr([frame.rows() for frame in read(form).frames.values()])


@pytest.mark.parametrize("form", ["yaml", "describe"])
@pytest.mark.parametrize(
    ("table", "columns", "rows"),
    [
        (kinds.PODS, "requests tolerations node_selector ready_count", [(["cpu=2", "memory=1048576"], ["team:NoSchedule"], ["disk=ssd"], 0)]),
        (kinds.NODES, "runtime os_image taints allocatable desired_config", [("containerd://1.7.2", "Some Linux 9", ["team=ml:NoSchedule"], ["cpu=3500m", "pods=110"], "rendered-2")]),
        (CONTAINERS, "name init message", [("migrate", True, None), ("web", False, None), ("web", False, "Traceback:\nFile main.py\nKeyError: url")]),
        (kinds.CONTAINER_SPECS, "kind limits env_from", [("Pod", [], []), ("Pod", ["memory=80Mi"], ["ConfigMap/settings", "Secret/db"]), ("Deployment", [], [])]),
        (kinds.CONTAINER_PORTS, "port port_name host_port", [(8080, "http", 80)]),
        (kinds.PROBES, "probe action port url_path delay_seconds", [("liveness", "exec", None, None, 0), ("readiness", "https", "http", "/ready", 5)]),
        (kinds.VOLUMES, "claim secret", [("data", None), (None, "tls")]),
        (kinds.TOPOLOGY_SPREADS, "topology_key max_skew required selector", [("zone", 1, True, ["app=web"])]),
        (kinds.DEPLOYMENTS, "desired updated available revision selector", [(2, 1, 0, 4, ["app=web", "tier in (a,b)"])]),
        (kinds.SERVICE_PORTS, "port target_port", [(80, "http")]),
        (kinds.ENDPOINT_SLICES, "service ready_addresses not_ready_addresses pods", [("web", [], ["192.0.2.9"], ["web-1"])]),
        (kinds.PERSISTENT_VOLUMES, "claim node_affinity", [("shop/old", ["zone in (a,b),disk"])]),
        (kinds.QUOTA_RESOURCES, "resource used hard", [("limits.memory", "80Mi", "1Gi"), ("pods", "4", "4")]),
        (kinds.LIMITS, "resource min max default_limit", [("memory", None, "1Gi", "512Mi")]),
        (kinds.WEBHOOKS, "webhook service port resources namespace_selector", [("a.example.com", "shop/web", 443, ["pods"], ["env notin (dev,test)"]), ("b.example.com", None, None, [], [])]),
    ],
    ids=lambda value: getattr(value, "name", ""),
)  # fmt: skip
def test_values(form, table, columns, rows):
    assert read(form).rows(table, columns) == rows


def test_what_only_one_form_shows():
    stated, described = read("yaml"), read("describe")
    assert stated.rows(kinds.PODS, "node_affinity") == [(["zone in (a,b),!spot"],)]
    assert stated.rows(kinds.POD_AFFINITIES, "anti topology_key") == [(True, "zone")]
    assert stated.rows(kinds.VOLUME_ATTACHMENTS, "attach_error") == [("too many requests",)]
    assert stated.rows(kinds.CONNECTIVITY_OUTAGES, "start end reason") == [(at(0), None, "TCPConnectError")]  # fmt: skip
    assert described.rows(kinds.NODES, "requested pod_count") == [(["cpu=2"], 1)]
    assert described.rows(kinds.SERVICE_PORTS, "endpoints") == [(5,)]


def test_an_empty_field_is_told_from_one_that_is_not_shown():
    (stated,) = read("yaml").rows(kinds.PODS, "scheduling_gates not_shown")
    (described,) = read("describe").rows(kinds.PODS, "scheduling_gates not_shown")
    assert stated[0] == [] and "scheduling_gates" not in stated[1]
    assert described[0] is None and {"scheduling_gates", "pod_affinities"} <= set(described[1])
    ((volume, not_shown),) = read("get").rows(kinds.CLAIMS, "volume not_shown")
    assert volume is None and "volume" not in not_shown and "access_modes" in not_shown


def test_references():
    references = read("yaml").rows(OBJECT_REFS, "kind relation to_kind to_namespace to_name")
    assert set(references) >= {
        ("Pod", "owner", "ReplicaSet", "shop", "web-5d"),
        ("Pod", "node", "Node", None, "worker-1"),
        ("Pod", "claim", "PersistentVolumeClaim", "shop", "data"),
        ("Pod", "environment", "Secret", "shop", "db"),
        ("PersistentVolumeClaim", "storage-class", "StorageClass", None, "fast"),
        ("VolumeAttachment", "volume", "PersistentVolume", None, "pv-1"),
        ("Service", "selects", "Pod", "shop", "web-1"),
        ("PodDisruptionBudget", "selects", "Pod", "shop", "web-1"),
        ("ValidatingWebhookConfiguration", "backend", "Service", "shop", "web"),
        ("ClusterOperator", "related", "Namespace", None, "shop"),
        ("ClusterOperator", "related", "WidgetPolicy", "shop", None),
        ("WidgetPolicy", "owner", "Node.longhorn.io", "shop", "disk-1"),
    }


def test_a_sidecar_adds_to_the_requests_of_what_starts_after_it():
    def container(cpu, **more):
        return {"resources": {"requests": {"cpu": cpu}}, **more}

    init = [container("100m", restartPolicy="Always"), container("1")]
    spec = {"initContainers": init, "containers": [container("200m")], "overhead": {"cpu": "10m"}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": spec}
    assert parse(as_json(pod)).rows(kinds.PODS, "form requests") == [("manifest", ["cpu=1.11"])]
