"""The faults. Each starts what it needs, breaks it, and notes what it did."""

import signal
import time
from collections.abc import Callable

from tools.faultlab.cluster import API_HOST, MEMBERS, Cluster

_NARROW_PRIORITY_LEVEL = """\
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: reports}
spec:
  type: Limited
  limited: {nominalConcurrencyShares: 1, borrowingLimitPercent: 0, limitResponse: {type: Reject}}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: reports}
spec:
  matchingPrecedence: 500
  priorityLevelConfiguration: {name: reports}
  rules:
  - subjects: [{kind: User, user: {name: reporter}}]
    resourceRules: [{verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"]}]
"""


def quorum_lost(lab: Cluster) -> None:
    """Both followers lose their network for 90 s."""
    lab.start_etcd("zap")
    lab.start_apiserver()
    lab.probe_api(9)
    followers = sorted(MEMBERS.keys() - {lab.leader()})
    for name in followers:
        lab.net.unplug(name)
        lab.note(f"{name} unplugged")
    lab.probe_api(45)
    lab.save_etcdctl()
    lab.probe_api(39)
    for name in followers:
        lab.net.plug(name)
        lab.note(f"{name} plugged in")
    lab.probe_api(30)


def power_cut(lab: Cluster) -> None:
    """The leader's host loses power and stays off."""
    lab.start_etcd("zap")
    lab.start_apiserver()
    lab.probe_api(9)
    victim = lab.leader()
    lab.net.unplug(victim)
    lab.members[victim].kill()
    lab.note(f"{victim} unplugged and killed")
    lab.probe_api(90)
    lab.save_etcdctl()


def slow_disk(lab: Cluster) -> None:
    """On one follower, every fourth fdatasync of each thread takes 1.6 s, for a minute."""
    lab.start_etcd("capnslog")
    victim = min(MEMBERS.keys() - {lab.leader()})
    tracer = lab.start(
        *(victim, "../../strace.txt", "strace", "-f", "-o/dev/null", "--trace=fdatasync"),
        "--inject=fdatasync:delay_exit=1600ms:when=1+4",
        f"--attach={lab.members[victim].pid}",
    )
    lab.note(f"{victim} slowed")
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        lab.output(*lab.etcdctl("put", "counter", "1"))
        time.sleep(0.5)
    tracer.terminate()
    lab.note(f"{victim} back to normal")
    time.sleep(5)


def leader_churn(lab: Cluster) -> None:
    """Whichever member leads is paused for 3 s, seven times."""
    lab.start_etcd("capnslog")
    for _ in range(7):
        time.sleep(12)
        leader = lab.leader()
        lab.members[leader].send_signal(signal.SIGSTOP)
        lab.note(f"{leader} paused")
        time.sleep(3)
        lab.members[leader].send_signal(signal.SIGCONT)
    time.sleep(5)


def api_throttling(lab: Cluster) -> None:
    """A user with one seat keeps it busy with an upload, so that its reads get 429 for 90 s."""
    lab.start_etcd("zap")
    lab.start_apiserver("--max-requests-inflight=20", "--max-mutating-requests-inflight=10")
    lab.output(*lab.kubectl("create", "-f", "-"), stdin=_NARROW_PRIORITY_LEVEL)
    time.sleep(15)  # Limits are adjusted every 10 s.
    path = "/api/v1/namespaces/default/configmaps"
    upload = lab.kubectl("create", f"--raw={path}", "-f", "-", user="reporter")
    read = lab.kubectl("get", f"--raw={path}", "-v=4", user="reporter")
    lab.note("seat taken")
    for _ in range(3):
        # A body that is slow in coming holds the seat, at no cost in CPU.
        lab.start(API_HOST, "../../uploads.txt", "sh", "-c", 'sleep 30 | "$@"', "sh", *upload)
        for _ in range(6):
            time.sleep(5)
            lab.start(API_HOST, "kubectl.log", *read)
    lab.note("seat free")
    time.sleep(12)


FAULTS: dict[str, Callable[[Cluster], None]] = {
    fault.__name__.replace("_", "-"): fault
    for fault in (quorum_lost, power_cut, slow_disk, leader_churn, api_throttling)
}
