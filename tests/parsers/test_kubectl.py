"""What a command line asks for."""

import pytest

from analyzer.parsers.kubectl import parse_command


@pytest.mark.parametrize(
    ("line", "types", "names", "namespace", "lists_all"),
    [
        ("kubectl get pods -n shop -o wide", ("pods",), (), "shop", True),
        ("oc -nshop --context prod get pvc,pv", ("pvc", "pv"), (), "shop", True),
        ("date; k describe --namespace='shop' pod web-1", ("pod",), ("web-1",), "shop", False),
        ("kubectl get pod/a svc/b", ("pod", "svc"), ("a", "b"), None, False),
        ("kubectl get pods -l 'tier in (a, b)' -n shop", ("pods",), (), "shop", False),
        ("kubectl get pods --field-selector=status.phase=Pending", ("pods",), (), None, False),
        ("kubectl get pods | grep -n web", ("pods",), (), None, False),
        ("kubectl get pods > pods.txt", ("pods",), (), None, True),
        ("kubectl get pods -n team-$N", ("pods",), (), None, True),
        ("kubectl get pods -n shop; kubectl get nodes", (), (), "shop", False),
        ("kubectl logs web-1 -n shop", (), (), "shop", False),
        ("`kubectl get` prints this", (), (), None, False),
        ("kubectl get shows the following:", (), (), None, False),
        ("ls -n shop", (), (), None, False),
    ],
)
def test_command(line, types, names, namespace, lists_all):
    asked = parse_command(line)
    assert (asked.types, asked.names, asked.namespace, asked.lists_all) == (types, names, namespace, lists_all)  # fmt: skip


@pytest.mark.parametrize("rest", ["<pod>", "$POD", "shows:", "a b"])
def test_a_placeholder_or_prose_is_no_name(rest):
    assert parse_command(f"kubectl describe pod {rest}").only_name is None
