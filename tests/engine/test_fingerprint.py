import re

import pytest
from support import SAMPLES, write

import analyzer
from analyzer.engine.fingerprint import fingerprint
from analyzer.schema.detection import Detection, Subject


def of(subject, rule="a-rule"):
    """`subject` is a Subject, or a text that stands as the identity."""
    identity = subject if isinstance(subject, str) else None
    detection = Detection(
        title="",
        severity="high",
        confidence="probable",
        subject=Subject("Lock") if identity else subject,
        evidence=(),
        identity=identity,
    )
    return fingerprint(rule, detection)


def node(name):
    return Subject("Node", name, node=name)


def pod(name, namespace="shop", node=None):
    return Subject("Pod", name, namespace, node)


def member(label):
    return Subject("EtcdMember", label)


SAME = [
    (node("ip-10-0-1-2.ec2.internal"), node("ip-10-0-219-77.us-west-2.compute.internal")),
    (node("ip-10-0-1-2"), node("ip-10-0-3-4.ec2.internal")),
    (node("ci-op-k3x9w1qa-4be07-t7m2p-master-0"), node("master-0.example.com")),
    (node("ci-op-k3x9w1qa-4be07-master-0"), node("ci-ln-abcdefg-72292-bcdfg-master-0")),
    (node("ci-op-k3x9w1qa-4be07-t7m2p-worker-a-9kq4z"), node("lab-x2w8n-worker-eastus1-bbzzt")),
    (node("nightly-x7k2p-master-1"), node("weekly-mq5zt-master-1")),
    (node("gke-e2e-pool-1a2b3c4d-x9z2k"), node("gke-e2e-pool-9f8e7d6c-b4m7q")),
    (node("aks-pool-12345678-vmss00000a"), node("aks-pool-87654321-vmss000002")),
    (member("8e9e05c52164694d"), member("b71f75320dc06a6")),
    (member("10276657743932975437"), member("8e9e05c52164694d")),
    (member("10.0.0.5:2380"), member("192.168.7.21:2380")),
    (member("fd00:10::5"), member("[fd2e:6f44:5dd8:c956::14]:2380")),
    (pod("web-6d4cf56db6-x7k2p", node="worker-1"), pod("web-79b8c5f9c4-mq5zt", node="worker-2")),
    (pod("web-6d4cf56db6-abcde"), pod("web-79b8c5f9c4-mq5zt")),
    (pod("web-z45678bcx9-x7k2p"), pod("web-79b8c5f9c4-24567")),
    (pod("job-a1b2c"), pod("job-x7k2p")),
    (pod("backup-28475520-x7k2p"), pod("backup-28479999-bcdfg")),
    (pod("web-0", "e2e-test-router-x7k2p"), pod("web-0", "e2e-test-router-mq5zt")),
    (pod("web-0", "e2e-statefulset-412"), pod("web-0", "e2e-statefulset-9077")),
    (
        pod("etcd-one-x7k2p-master-0", node="one-x7k2p-master-0"),
        pod("etcd-two-mq5zt-master-0", node="two-mq5zt-master-0"),
    ),
    (
        Subject("MachineSet", "one-x7k2p-worker-us-east-1a"),
        Subject("MachineSet", "two-mq5zt-worker-us-west-2a"),
    ),
    ("lock 0xc000123450 of goroutine 7", "lock 0xc0009abc00 of goroutine 3792"),
    ("cache.go:41 at 2024-03-05T10:00:00Z", "cache.go:57 at 2025-01-01 23:59:59.123+02:00"),
    ("10.0.0.1:51234", "10.9.9.9:40001"),
    ("6f1c2a3e-0b1d-4c5e-8f90-abcdefabcdef", "00000000-1111-2222-3333-444444444444"),
]
DIFFERENT = [
    (node("master-0"), node("master-1")),
    (node("master-0"), node("worker-0")),
    (node("east-master-0"), node("west-master-0")),
    (node("prod-srv01"), node("prod-srv02")),
    (node("lab-x2w8n-master-0"), node("lab-x2w8n-master-2")),
    (node("lab-x2w8n-worker-a-9kq4z"), node("lab-x2w8n-infra-a-9kq4z")),
    (node("etcd1"), member("etcd1")),
    (member("etcd1"), member("etcd2")),
    (pod("web-6d4cf56db6-x7k2p"), pod("api-6d4cf56db6-x7k2p")),
    (pod("web-0", "shop"), pod("web-0", "billing")),
    (pod("app-httpd"), pod("app-pgsql")),
    (pod("kube-proxy"), pod("kube-state")),
    (Subject("Process", "kubelet", node="master-0"), Subject("Process", "kubelet", node="master-1")),
    ("main.(*Cache).Get", "main.(*Store).Get"),
    ("main.run.func1", "main.run.func2"),
    ("etcd secret/serving-cert", "etcd configmap/serving-cert"),
]  # fmt: skip


@pytest.mark.parametrize(("one", "other"), SAME, ids=str)
def test_another_run_of_a_fault_has_the_same_fingerprint(one, other):
    assert of(one) == of(other)


@pytest.mark.parametrize(("one", "other"), DIFFERENT, ids=str)
def test_different_subjects_are_told_apart(one, other):
    assert of(one) != of(other)


def test_rules_are_told_apart():
    assert of(node("worker-1"), "http-stall") != of(node("worker-1"), "node-not-ready")


def test_fingerprints_in_existing_baselines_still_match():
    assert of(node("worker-5"), "http-stall") == "v1:53ec21f01290e14b"


def another_run(text):
    text = re.sub(r"\b(20\d\d)(?=-\d\d-\d\d|\d{4}T)", lambda m: str(int(m[1]) - 4), text)
    text = re.sub(r"(?<=goroutine )[1-9]\d*", lambda m: str(int(m[0]) + 5000), text)
    text = re.sub(r"0xc([04])", r"0xd\1", text)
    text = re.sub(r"\b10([.-])0(?=[.-]\d+[.-]\d)", r"10\g<1>77", text)
    shifted = str.maketrans("bcdfghjklmnpqrstvwxz", "cdfghjklmnpqrstvwxzb")
    suffix = r"(?<=-)(?=[a-z]*\d)[bcdfghjklmnpqrstvwxz2456789]{5}\b"
    return re.sub(suffix, lambda m: m[0].translate(shifted), text)


@pytest.mark.parametrize(
    "name", sorted(each.name for each in SAMPLES.iterdir() if each.is_dir() and each.name != "healthy")
)  # fmt: skip
def test_a_sample_keeps_its_fingerprints_in_another_run(name, tmp_path):
    sample = SAMPLES / name
    files = {str(p.relative_to(sample)): p for p in sample.rglob("*") if p.is_file()}
    first = analyzer.load(sample)
    changed = {another_run(n): another_run(p.read_text()) for n, p in files.items()}
    assert set(changed.values()) != {p.read_text() for p in files.values()}
    second = analyzer.load(write(tmp_path, changed))
    prints = sorted(each.fingerprint for each in first.findings)
    assert prints
    assert sorted(each.fingerprint for each in second.findings) == prints
    assert sorted(each["fingerprint"] for each in first.to_dict(redact=True)["findings"]) == prints
