"""All inputs are synthetic, except those from `captured`."""

import pytest
from etcd_lines import UNRELATED, alert, captured, elected, event, survivor, zap
from manifests import install
from support import check, found, klog, load

RULE = "etcd-slow-disk"


def disks(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


def fsyncs(*seconds):
    return [
        zap(20 * index, "slow fdatasync", took=f"{took}s") for index, took in enumerate(seconds)
    ]


def applies(took, **fields):
    return [
        zap(second, "apply request took too long", took=took, **fields)
        for second in range(0, 300, 5)
    ]


def metrics(p99):
    message = f'Detected leader change increase of 2.5 over 5 minutes on "AWS"; disk metrics are: etcd-cp-a=0.004000,etcd-cp-b={p99:f}. Most often this is storage.'
    return {"event.json": event("EtcdLeaderChangeMetrics", message, 0)}


def test_hit_on_the_capture():
    [disk] = found(captured("etcd-slow-disk", rules=[RULE]), RULE)
    assert (disk.subject.name, disk.severity, disk.confidence) == ("infra-a", "medium", "confirmed")
    assert disk.facts["slow_fsyncs"] == 20
    assert disk.facts["longest_seconds"] == pytest.approx(1.6, abs=0.2)


def test_hit_in_json_with_late_heartbeats(tmp_path):
    late = zap(
        30,
        "leader failed to send out heartbeat on time; took too long, leader is overloaded likely from slow disk",
    )
    [disk] = disks(tmp_path, {"etcd.log": sorted([*fsyncs(1.5, 7, 2), late])})
    assert (disk.severity, disk.confidence, disk.facts["waited_seconds"]) == (
        "high",
        "confirmed",
        10.5,
    )


def test_several_members_at_once_are_one_finding(tmp_path):
    files = {"a.log": survivor(*fsyncs(2, 2, 2)), "b.log": survivor(*fsyncs(3, 3, 3), name="b")}
    [disk] = disks(tmp_path, files)
    assert (disk.subject.name, disk.facts["nodes"]) == ("cp-b", ["cp-a", "cp-b"])


def test_hit_from_the_operators_metrics(tmp_path):
    [disk] = disks(tmp_path, metrics(0.35))
    assert (disk.subject.name, disk.facts["fsync_p99_seconds"]) == ("cp-b", 0.35)


def test_hit_from_an_alert(tmp_path):
    assert [
        d.is_alarm for d in disks(tmp_path, {"alerts.json": alert("etcdHighFsyncDurations")})
    ] == [True]


def test_it_explains_the_elections_that_follow(tmp_path):
    terms = [elected(10 * term, "a", "ab"[term % 2], term) for term in range(3, 10)]
    case = load(tmp_path, {"a.log": survivor(*terms), "b.log": fsyncs(2, 3, 2, 4, 2)})
    [disk], [churn] = found(case, RULE), found(case, "etcd-leader-churn")
    assert churn.caused_by == (disk.id,)


@pytest.mark.parametrize("content", [fsyncs(1.2, 1.4), fsyncs(40), applies("1.5s")])
def test_near_miss_stray_fsyncs_one_pause_or_slow_writes_alone(tmp_path, content):
    assert [disk.is_alarm for disk in disks(tmp_path, {"etcd.log": content})] == [False]


def test_near_miss_a_percentile_just_over_the_target(tmp_path):
    assert not disks(tmp_path, metrics(0.014))


def test_stalls_that_ended_in_an_install_are_low(tmp_path):
    files = {
        "etcd.log": [*fsyncs(2, 2, 2), zap(800, "compacted")],
        "version.json": install(-900, 900),
    }
    assert [disk.severity for disk in disks(tmp_path, files)] == ["low"]


def test_healthy_with_slow_reads_and_routine_warnings(tmp_path):
    lines = sorted([*applies("180ms"), *applies("7s", prefix="read-only range ")])
    assert (
        check(load(tmp_path, {"etcd.log": survivor(*lines)}, rules=[RULE]), RULE).status == "clear"
    )


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


@pytest.mark.parametrize(
    ("late", "titles"), [("4ms", []), ("2s", ["etcd on cp-a sent heartbeats up to 2 s late"])]
)
def test_late_heartbeats_alone_are_a_hint(tmp_path, late, titles):
    said = "leader failed to send out heartbeat on time; took too long"
    lines = [zap(second, said, exceeded_duration=late) for second in range(0, 120, 10)]
    hints = disks(tmp_path, {"etcd.log": survivor(*lines)})
    assert [hint.title for hint in hints if not hint.is_alarm] == titles


@pytest.mark.parametrize(
    ("excerpt", "title"),
    [
        (fsyncs(1.2, 1.4), "waited up to 1.4 s for its disk"),
        (applies("800ms")[:3], "took up to 800 ms to apply writes"),
        (applies("7s", prefix="read-only range ")[:3], "took up to 7 s to serve reads"),
        (
            [klog(s, "update failed: etcdserver: request timed out", "E") for s in (0, 7)],
            "timed out requests",
        ),
    ],
)
def test_an_excerpt_of_a_few_delays_is_a_lead(tmp_path, excerpt, title):
    [lead] = disks(tmp_path, {"paste.txt": excerpt})
    assert (lead.confidence, lead.title) == ("possible", f"An etcd member {title}")


@pytest.mark.parametrize(("members", "partial"), [("ab", True), ("abc", False)])
def test_each_member_shows_only_its_own_disk(tmp_path, members, partial):
    files = {f"{name}.log": survivor(name=name) for name in members}
    result = check(load(tmp_path, files, rules=[RULE]), RULE)
    assert (result.status, result.partial) == ("clear", partial)


def test_every_episode_is_counted(tmp_path):
    stalls = [
        zap(3600 * hour + s, "slow fdatasync", took="3s") for hour in range(8) for s in (0, 9)
    ]
    assert disks(tmp_path, {"a.log": survivor(*stalls)})[-1].title.startswith("4 more episodes")


def test_a_very_slow_write_at_the_end_of_a_complete_log_is_a_lead(tmp_path):
    lines = [
        zap(0, "finished scheduled compaction"),
        zap(200, "apply request took too long", took="7s"),
    ]
    assert [each.confidence for each in disks(tmp_path, {"etcd.log": lines})] == ["possible"]
