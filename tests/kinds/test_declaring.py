"""A kind from a rule pack needs only its declaration."""

import pytest
from parsing import as_yaml, resource, source

from analyzer.engine.query import plan_query
from analyzer.errors import UsageError
from analyzer.kinds import BUILT_IN, Column, Kind, Ref, public_tables
from analyzer.parsers.cli_output import read_paste
from analyzer.parsers.manifests import merge_copies, read_documents
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.table import TEXT
from analyzer.sources.source import Origin

CERTIFICATES = Kind(
    "Certificate",
    "The certificates of cert-manager.",
    groups=["cert-manager.io"],
    short=["cert"],
    columns={"secret": Column(TEXT, "Where it is stored", "spec.secretName", get="SECRET")},
    refs=[Ref("stores", "Secret", "secret")],
)
KINDS = BUILT_IN.extended([CERTIFICATES])
PASTE = """\
$ kubectl get cert -n shop
NAME   READY   SECRET   AGE
b      False   b-tls    5m
$ kubectl describe cert c -n shop
Name:         c
Namespace:    shop
API Version:  cert-manager.io/v1
Kind:         Certificate
Spec:
  Secret Name:  c-tls
"""


def test_parsing_merging_and_sql_follow_from_the_declaration():
    builder = TableBuilder()
    stated = resource(
        "cert-manager.io/v1", "Certificate", "a", "shop", spec={"secretName": "a-tls"}
    )
    for path in ("a.yaml", "copy.yaml"):
        list(read_documents(source(as_yaml(stated), path), builder, KINDS))
    read_paste("paste", Origin(), list(enumerate(PASTE.splitlines(), 1)), builder, KINDS)
    frames = merge_copies(builder.frames())

    def sql(query):
        return plan_query(query, frames.get, KINDS).collect().rows()

    assert sql("select form, secret from certificates") == [("object", "a-tls"), ("table", "b-tls"), ("describe", "c-tls")]  # fmt: skip
    assert sql("select to_namespace, to_name from object_refs where name = 'b'") == [("shop", "b-tls")]  # fmt: skip
    assert sql("select name, type, status from conditions") == [("b", "Ready", "False")]


def test_mistakes_in_a_declaration_are_named():
    with pytest.raises(ValueError, match="no column 'secret'"):
        Kind("Widget", refs=[Ref("stores", "Secret", "secret")])
    with pytest.raises(UsageError, match="Pod is declared twice"):
        BUILT_IN.extended([Kind("Pod")])
    with pytest.raises(UsageError, match="two tables are named probes"):
        public_tables(BUILT_IN.extended([Kind("Probe", columns=CERTIFICATES.own_columns)]))


@pytest.mark.parametrize(
    ("word", "kind"),
    [
        ("pvc", "PersistentVolumeClaim"),
        ("deployments.v1.apps", "Deployment"),
        ("storageclasses", "StorageClass"),
        ("ep", "Endpoints"),
        ("nodes.longhorn.io", "Node.longhorn.io"),
        ("policies", "Policy"),
        ("buckets.example.com", "Bucket"),
    ],
)
def test_names_as_kubectl_takes_them(word, kind):
    assert BUILT_IN.named(word).kind == kind
