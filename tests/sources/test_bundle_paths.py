from datetime import UTC, datetime

import pytest

from analyzer.sources.bundle_paths import origin_of

ID = "ab" * 32


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (
            "mg.tgz!/img/namespaces/openshift-etcd/pods/etcd-m-0.lan/etcd/etcd/logs/current.log",
            ("m-0.lan", "openshift-etcd", "etcd-m-0.lan", "etcd"),
        ),
        (
            "namespaces/openshift-etcd-operator/pods/etcd-operator-5d-x/etcd-operator/etcd-operator/logs/previous.log",
            (None, "openshift-etcd-operator", "etcd-operator-5d-x", "etcd-operator"),
        ),
        ("mg/host_service_logs/masters/kubelet_service.log", (None, None, None, "kubelet")),
        ("mg/nodes/alpha/alpha_logs_kubelet.gz", ("alpha", None, None, "kubelet")),
        (
            "mg/static-pods/kube-apiserver/m-1-termination.log.gz",
            ("m-1", None, None, "kube-apiserver"),
        ),
        (
            "mg/audit_logs/kube-apiserver/m-1-audit-2024-03-05T10-00-00.123.log.gz",
            ("m-1", None, None, "audit"),
        ),
        ("i/config/pod/shop/logs/web-1/errors.log", (None, "shop", "web-1", None)),
        ("i/config/node/logs/alpha.log", ("alpha", None, None, None)),
        (
            "t/cluster-resources/pods/logs/shop/web-1/app-previous.log",
            (None, "shop", "web-1", "app"),
        ),
        ("s/podlogs/shop/web-1/logs/app.txt", (None, "shop", "web-1", "app")),
        ("s/plugins/systemd_logs/results/alpha", ("alpha", None, None, None)),
        (
            "k/kind-worker2/pods/shop_web-1_1f-2e/app/0.log",
            ("kind-worker2", "shop", "web-1", "app"),
        ),
        (
            f"k/kind-control-plane/containers/web-1_shop_app-{ID}.log",
            ("kind-control-plane", "shop", "web-1", "app"),
        ),
        (
            "sos/sos_commands/kubernetes/journalctl_--no-pager_--unit_snap.kubelet.daemon.xz",
            (None, None, None, "kubelet"),
        ),
        (
            "sos/sos_commands/kubernetes/pods/kubectl_--kubeconfig_.etc.k_--namespace_shop_logs_web-1",
            (None, "shop", "web-1", None),
        ),
        (
            "sos/sos_commands/origin/journalctl_--no-pager_--unit_atomic-openshift-node",
            (None, None, None, "kubelet"),
        ),
        (
            "artifacts/gather-extra/artifacts/pods/shop_web-1_app_previous.log.gz",
            (None, "shop", "web-1", "app"),
        ),
        ("artifacts/gather-extra/artifacts/nodes/alpha/journal.gz", ("alpha", None, None, None)),
        ("r/nodes/alpha.zip!/alpha/logs/kubelet.log", ("alpha", None, None, "kubelet")),
        ("dump/shop/web-1/logs.txt", (None, "shop", "web-1", None)),
        ("case-1234/worker-3/anything.txt", ("worker-3", None, None, None)),
        ("case-1234/from-customer/anything.txt", (None, None, None, None)),
    ],
)
def test_a_path_gives_node_pod_and_component(path, expected):
    origin = origin_of(path)
    assert (origin.node, origin.namespace, origin.pod, origin.component) == expected


def test_rotated_previous_and_current_logs_are_one_stream():
    folder = "mg/namespaces/shop/pods/web-1/app/app/logs"
    names = ["current.log", "previous.log", "rotated/0.log.20240305-100000.gz"]
    assert {origin_of(f"{folder}/{name}").log for name in names} == {"shop/web-1/app"}


def test_gathers_side_by_side_are_two_moments():
    roots = [origin_of(f"top/{name}/namespaces/shop/core/pods.yaml").gather for name in "ab"]
    assert roots == ["top/a", "top/b"]


def test_a_time_in_a_name_is_taken_only_if_it_is_one():
    assert origin_of("ss-20240305T100000Z.txt").taken_at == datetime(2024, 3, 5, 10, tzinfo=UTC)
    assert origin_of("ss-20241345T100000Z.txt").taken_at is None


@pytest.mark.parametrize("folder", ["etcd-logs-2", "etcd-20240305", "worker-issue-3"])
def test_a_folder_that_is_only_about_a_host_names_none(folder):
    assert origin_of(f"{folder}/a.log").node is None
    assert origin_of("logs-prod-worker-3/a.log").node == "logs-prod-worker-3"
