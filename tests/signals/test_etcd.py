"""The signals that the etcd rules share. Inputs are synthetic, unless they are `captured`."""

import pytest
from etcd_lines import (
    ADDRESSES,
    IDS,
    audit,
    captured,
    compacted,
    etcd_condition,
    fact,
    misses,
    serving,
    started,
    survivor,
    text,
    timeouts,
    zap,
)
from manifests import install
from support import at, check, klog, load

from analyzer.signals.etcd.absences import absences
from analyzer.signals.etcd.members import Member
from analyzer.signals.etcd.membership import member_list
from analyzer.signals.etcd.outages import api_outages
from analyzer.signals.etcd.raft import elections

RULES = ["etcd-member-hang", "etcd-leader-churn"]


def tables(folder, files):
    return load(folder, files, rules=RULES, year=2024)._tables


def test_a_member_is_found_by_any_of_its_names(tmp_path):
    members = member_list(tables(tmp_path, {"a.log": started("a")}))
    for key, value in fact("b").items():
        assert members.find(Member(**{key: value})).fact == fact("b")


def test_a_replaced_member_has_no_id_by_address(tmp_path):
    added = f"added member {IDS['e']} [http://{ADDRESSES['b']}:2380] to cluster 1234567890abcdef"
    removed = f"removed member {IDS['b']} from cluster 1234567890abcdef"
    members = member_list(tables(tmp_path, {"a.log": survivor(text(0, removed), text(9, added))}))
    assert members.find(Member(address=ADDRESSES["b"])).fact == fact("b") | {"id": None}
    assert members.find(Member(id=IDS["e"])).name == "cp-b"
    assert members.size == 3


def test_a_learner_has_no_vote_until_it_is_promoted(tmp_path):
    added = [
        zap(0, "added member", added_peer_id=IDS[name], added_peer_peer_urls=[f"https://{ADDRESSES[name]}:2380"], added_peer_is_learner=True)
        for name in "de"
    ]  # fmt: skip
    promoted = zap(5, "promote member", promoted_member_id=IDS["d"])
    members = member_list(tables(tmp_path, {"a.log": started("a"), "b.log": [*added, promoted]}))
    assert (members.learners, members.size) == ({IDS["e"]}, 4)


def test_each_term_is_one_election():
    terms = elections(captured("etcd-leader-churn", rules=RULES)._tables)
    assert len({each.term for each in terms}) == len(terms)
    assert [each.is_planned for each in terms] == [True] + [False] * 7


def test_two_peers_report_one_absence(tmp_path):
    files = {
        "a.log": survivor(*misses("c", 5, 100, back=True)),
        "b.log": survivor(*misses("c", 6, 101, back=True), name="b"),
    }
    [absence] = absences(tables(tmp_path, files))
    assert (absence.member.name, absence.manner) == ("cp-c", "silent")
    assert (absence.start, absence.end) == (at(0), at(101))


def test_a_trace_dates_a_call_from_when_it_was_sent(tmp_path):
    traces = [
        klog(60, 'Trace[1]: "Get" url:/api/v1/namespaces/shop (total time: 1m0.0s):'),
        klog(90, 'Trace[2]: "List" url:/api/v1/pods (total time: 34000ms):'),
        klog(500, 'Trace[3]: "List(recursive=false) etcd3" key:/pods (total time: 10002ms):'),
    ]
    [outage] = api_outages(tables(tmp_path, {"api.log": traces}))
    assert (outage.start, outage.end) == (at(0), at(90))


def test_an_audited_call_can_cross_the_hour(tmp_path):
    outages = api_outages(tables(tmp_path, {"audit.log": [audit(3580, 60)]}))
    assert [each.seconds for each in outages] == [60]


def test_folded_rows_keep_the_lengths_of_outages(tmp_path):
    lines = [line for line in (*timeouts(0, 600, 1), *timeouts(3000, 3100, 1)) for _ in range(20)]
    outages = api_outages(tables(tmp_path, {"api.log": lines}))
    assert [(each.seconds, each.count) for each in outages] == [(600, 12_020), (100, 2_020)]


def test_ipv6_endpoints_have_brackets(tmp_path):
    peers = ",".join(f"cp-{n}=https://[fd00::{n}]:2380" for n in (1, 2, 3))
    members = member_list(tables(tmp_path, {"a.log": [text(0, f"initial cluster = {peers}")]}))
    assert members.endpoints == "[fd00::1]:2379,[fd00::2]:2379,[fd00::3]:2379"


LOG_RULES = [
    "clock-drift",
    "etcd-leader-churn",
    "etcd-member-lost",
    "etcd-quorum-lost",
    "etcd-slow-disk",
]
OUTAGE = {"kube-apiserver.log": [*timeouts(0, 100), *serving(101, 200)]}


@pytest.mark.parametrize(
    ("files", "status", "reason"),
    [
        ({"etcd.log": [compacted(-300), compacted(300)], **OUTAGE}, "clear", ""),
        ({"etcd.log": [compacted(600), compacted(900)], **OUTAGE}, "not_checked", "no etcd log covers"),
        ({"etcd.log": [compacted(600)], "version.json": install(-900, 900), **OUTAGE}, "clear", ""),
        ({"etcd.log": [compacted(-900), compacted(-600)], **OUTAGE}, "not_checked", "no etcd log covers"),
        ({"etcd.log": [text(s, "rejected connection", "embed") for s in (0, 900)]}, "not_checked", "excerpt"),
        ({"kube-apiserver.log": serving(0, 300)}, "not_checked", "no etcd log"),
        ({"etcd.json": etcd_condition("EtcdMembersAvailable", "True", "EtcdQuorate", "3 members are available")}, "not_checked", "no etcd log"),
    ],
    ids=["covers", "begins late", "after an install", "ends early", "filtered", "API server only", "condition only"],
)  # fmt: skip
def test_only_a_complete_etcd_log_of_the_right_time_clears_a_check(tmp_path, files, status, reason):
    case = load(tmp_path, files, rules=LOG_RULES, year=2024)
    for rule in LOG_RULES:
        assert check(case, rule).status == status, rule
        assert reason in (check(case, rule).reason or ""), rule
