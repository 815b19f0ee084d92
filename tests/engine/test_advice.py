"""Commands fit the platform that the input shows."""

import pytest
from made_up_rules import detection, made_up, run
from support import journal, klog

from analyzer.rulekit import Step
from analyzer.rulekit.sheet import Fix, Release

STEPS = (
    Step(text="Look.", command="kubectl get pods", openshift_command="oc adm inspect ns/x"),
    Step(text="Restart it.", command="{ssh} systemctl restart {runtime}"),
    Step(text="List.", command="{on_node} ss -tn"),
    Step(text="Open a support case.", when="openshift"),
)
PLAIN = ["kubectl get pods", "ssh n1 sudo systemctl restart RUNTIME", "ssh n1 sudo ss -tn"]
OPENSHIFT = [
    "oc adm inspect ns/x",
    "ssh core@n1 sudo systemctl restart crio",
    "oc debug node/n1 -- chroot /host ss -tn",
    None,
]
STARTED = '"Container runtime initialized" containerRuntime="containerd" version="v1.7.2"'


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        ({}, PLAIN),
        ({"cluster_version": "1.30.2"}, PLAIN),
        ({"cluster_version": "4.16.1"}, OPENSHIFT),
        ({"cluster_version": "3.11.0"}, ["oc get pods", *PLAIN[1:], None]),
        (
            {"files": {"namespaces/openshift-dns/pods/p/c/c/logs/current.log": [klog(0, "y")]}},
            OPENSHIFT,
        ),
        (
            {"files": {"node.log": [journal(0, klog(0, STARTED))]}},
            [each.replace("RUNTIME", "containerd") for each in PLAIN],
        ),
    ],
)
def test_commands_fit_the_platform_and_the_runtime(tmp_path, options, commands):
    case = run(tmp_path, made_up("one", detection("one", node="n1"), now=STEPS), **options)
    assert [each.command for each in case.findings[0].advice.now] == commands


@pytest.mark.parametrize(
    ("role", "version", "unit"),
    [
        ("<none>", "v1.31.4+k3s1", "k3s-agent"),
        ("control-plane,master", "v1.31.4+k3s1", "k3s"),
        ("etcd", "v1.31.4+rke2r1", "rke2-server"),
        ("worker", "v1.31.4+rke2r1", "rke2-agent"),
    ],
)
def test_k3s_and_rke2_have_one_unit_for_kubelet_and_runtime(tmp_path, role, version, unit):
    commands = ("systemctl restart {runtime}", "journalctl -u kubelet -u {runtime} -n 5")
    rule = made_up(
        "one", detection("one", node="n1"), now=[Step(text="Do.", command=x) for x in commands]
    )
    nodes = ["NAME   STATUS   ROLES   AGE   VERSION", f"n1   Ready   {role}   4d   {version}"]
    [finding] = run(tmp_path, rule, files={"nodes.txt": nodes}).findings
    expected = [f"systemctl restart {unit}", f"journalctl -u {unit} -n 5"]
    assert [each.command for each in finding.advice.now] == expected


def test_every_fix_is_not_claimed_while_one_is_unknown(tmp_path):
    release = Release(product="Kubernetes", version="1.20.0")
    fixes = (
        Fix(id="kubernetes-pr-1", url="https://example.com/1", summary="", fixed_in=(release,)),
        Fix(id="library-pr-2", url="https://example.com/2", summary=""),
    )
    case = run(tmp_path, made_up("one", detection("one"), fixes=fixes), cluster_version="1.30.0")
    assert case.findings[0].advice.fix_status == "unknown"
    assert "has kubernetes#1. Whether it has library#2 is unknown." in case.render()


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        ("n1", ["talosctl -n n1 logs kubelet > k.log", None, "kubectl get pods"]),
        ("n2", ["ssh n2 sudo journalctl -u kubelet > k.log", "ssh n2 sudo ss", "kubectl get pods"]),
    ],
)
def test_a_talos_node_has_no_ssh(tmp_path, node, expected):
    commands = ("{ssh} journalctl -u kubelet > k.log", "{on_node} ss", "kubectl get pods")
    rule = made_up(
        "one", detection("one", node=node), now=[Step(text="Do.", command=x) for x in commands]
    )
    nodes = [
        "NAME   STATUS   ROLES    AGE   VERSION   OS-IMAGE",
        "n1     Ready    <none>   4d    v1.32.0   Talos (v1.9.1)",
        "n2     Ready    <none>   4d    v1.32.0   Ubuntu 24.04 LTS",
    ]
    [finding] = run(tmp_path, rule, files={"nodes.txt": nodes}).findings
    assert [each.command for each in finding.advice.now] == expected
