"""Collect from a real etcd, API server and controller manager with the real kubectl."""

import json
import os
import shutil
import tarfile

import pytest
from gating import whystuck
from support import alarms, check

import analyzer
from tools.faultlab.loopback import PROGRAMS, control_plane

PRIVATE = "hunter2-must-stay-in-the-cluster"
SETUP = f"""
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: databases.example.com}}
spec:
  group: example.com
  scope: Namespaced
  names: {{kind: Database, plural: databases}}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}
---
{{apiVersion: v1, kind: Namespace, metadata: {{name: retired}}}}
---
{{apiVersion: v1, kind: Namespace, metadata: {{name: shop}}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{name: developers, namespace: shop}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}
subjects: [{{apiGroup: rbac.authorization.k8s.io, kind: Group, name: developers}}]
---
apiVersion: v1
kind: Secret
metadata: {{name: login, namespace: shop}}
stringData: {{password: {PRIVATE}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {{name: settings, namespace: shop}}
data: {{password: {PRIVATE}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: web, namespace: shop}}
spec:
  selector: {{matchLabels: {{app: web}}}}
  template:
    metadata: {{labels: {{app: web}}}}
    spec:
      serviceAccountName: checkout
      containers:
      - name: web
        image: web.invalid/web:1
        args: [--password={PRIVATE}]
        env: [{{name: PASSWORD, value: {PRIVATE}}}]
"""
DATABASE = f"""
apiVersion: example.com/v1
kind: Database
metadata: {{name: orders, namespace: retired, finalizers: [example.com/backup]}}
spec: {{password: {PRIVATE}}}
"""
# The faults are seconds old, and by default a rule waits longer before it reports one.
NO_GRACE = """
version = 1
[thresholds.deletion-stuck]
grace_seconds = 0
cleanup_seconds = 0
[thresholds.pods-not-created]
grace_seconds = 0
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if missing := [each for each in PROGRAMS if not shutil.which(each)]:
        stop = pytest.fail if os.environ.get("WHYSTUCK_REQUIRE_CLUSTER") else pytest.skip
        stop(f"needs {', '.join(missing)} on PATH; see docs/collect.md")
    with control_plane(tmp_path_factory.mktemp("cluster")) as plane:
        plane.kubectl("apply", "-f-", stdin=SETUP)
        plane.kubectl("wait", "--for=condition=Established", "crd/databases.example.com")
        plane.kubectl("apply", "-f-", stdin=DATABASE)
        maps = [{"metadata": {"name": f"page-{n}", "namespace": "shop"}} for n in range(60)]
        pages = {"apiVersion": "v1", "kind": "ConfigMapList", "items": maps}
        plane.kubectl("create", "--validate=false", "-f-", stdin=json.dumps(pages))
        plane.kubectl("delete", "namespace/retired", "--wait=false")
        plane.wait_for("databases.example.com has 1", "get", "namespace/retired", "-ojson")
        plane.wait_for("FailedCreate", "get", "deployment/web", "-nshop", "-ojson")
        yield plane


def collected(cluster, folder, *options):
    """Return the output of `whystuck collect`, and the case in its archive."""
    path, config = folder / "case.tar.gz", folder / "whystuck.toml"
    result = whystuck(
        "collect", path, "--client=kubectl", "--kubeconfig", cluster.kubeconfig, *options
    )
    assert result.exit_code == 0, result.output
    with tarfile.open(path) as tar:
        content = b"".join(tar.extractfile(each).read() for each in tar)
    assert b'"PASSWORD"' in content
    assert PRIVATE.encode() not in content
    assert b"last-applied-configuration" not in content
    config.write_text(NO_GRACE)
    return result, analyzer.load(path, config=config)


def test_an_administrator_gets_the_cause(cluster, tmp_path):
    result, case = collected(cluster, tmp_path)

    assert "reading https://127.0.0.1:" in result.stderr
    assert (list(case.problems), case.to_dict()["cluster"]["kubernetes_version"][:2]) == ([], "1.")
    [deletion] = alarms(case, "deletion-stuck")
    assert deletion.facts["cause"] == "finalizer"
    assert [(x.kind, x.name) for x in deletion.chain] == [
        ("Namespace", "retired"),
        ("Database", "orders"),
    ]
    [creation] = alarms(case, "pods-not-created")
    assert creation.facts["cause"] == "service-account"
    assert case.objects["name"].str.starts_with("page-").sum() == 60
    assert case.objects.filter(kind="Secret").is_empty()
    whole = case.sql("select kind from object_lists where certain and namespace is null")["kind"]
    assert {"ConfigMap", "PersistentVolumeClaim", "ServiceAccount"} <= {*whole}


def test_a_user_with_few_rights_gets_the_cause_and_what_was_refused(cluster, tmp_path):
    result, case = collected(cluster, tmp_path, "--context=developer", "-n", "shop", "--node", "n1")

    assert "(context developer)" in result.stderr
    assert "refused: " in result.stderr
    [creation] = alarms(case, "pods-not-created")
    assert creation.facts["cause"] == "service-account"
    assert creation.chain[0].name == "web"
    for rule, resource in (
        ("api-service-unavailable", "apiservices"),
        ("throttled-lock", "nodes"),
    ):
        assert check(case, rule).status == "not_checked"
        assert "was refused" in check(case, rule).reason
        assert 'User "developer" cannot' in check(case, rule).reason
        assert f'resource "{resource}' in check(case, rule).reason
    audit = [json.loads(x) for x in (cluster.folder / "audit.log").read_text().splitlines()]
    assert {each["verb"] for each in audit} == {"get", "list"}
    assert [each for each in audit if "secrets" in each["requestURI"]] == []


def test_a_login_that_is_not_accepted_writes_nothing(cluster, tmp_path):
    config = json.loads(cluster.kubeconfig.read_text())
    config["users"][0]["user"]["token"] = "expired"
    (kubeconfig := cluster.folder / "expired").write_text(json.dumps(config))

    result = whystuck("collect", tmp_path / "x", "--client=kubectl", "--kubeconfig", kubeconfig)

    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert "You must be logged in" in result.stderr
