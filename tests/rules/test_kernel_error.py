"""All inputs are synthetic, in the kernel's formats."""

import pytest
from manifests import listing
from node_inputs import chatter, node
from support import alarms, at, check, found, load

RULE = "kernel-error"
EXT4 = "EXT4-fs error (device vdb): ext4_lookup:1700: inode #12: comm postgres: bad entry"
READ_ONLY = "EXT4-fs (vdb): Remounting filesystem read-only"
IO = "blk_update_request: I/O error, dev vdb, sector 4096 op 0x1:(WRITE) flags 0x0"
XFS = "XFS (dm-3): Log I/O Error Detected. Shutting down filesystem"
LOCKUP = "watchdog: BUG: soft lockup - CPU#3 stuck for 23s! [runc:4242]"


def run(folder, files):
    return load(folder, files, rules=[RULE])


def kernel(seconds, message):
    return f"{at(seconds):%b %d %H:%M:%S} worker-1 kernel: {message}"


def repeated(message, start=0, end=300):
    return [kernel(seconds, message) for seconds in range(start, end, 30)]


@pytest.mark.parametrize(
    ("message", "cause", "title"),
    [
        (EXT4, "filesystem", "Filesystem errors on vdb of worker-1"),
        (XFS, "filesystem", "The kernel has stopped writes to the filesystem on dm-3"),
        ("XFS (sda4): Metadata corruption detected at xfs_buf_ioend+0x58", "filesystem", "Filesystem errors on sda4"),
        ("BTRFS error (device sda2): parent transid verify failed", "filesystem", "Filesystem errors on sda2"),
        (IO, "device", "I/O errors on vdb of worker-1"),
        ("critical medium error, dev nvme0n1, sector 88 op 0x0:(READ)", "device", "I/O errors on nvme0n1"),
        ("Buffer I/O error on dev dm-0, logical block 7, lost async page write", "device", "I/O errors on dm-0"),
        ("INFO: task jbd2/vda1-8:311 blocked for more than 122 seconds.", "hung-task", "jbd2/vda1-8 on worker-1 hung"),
        (LOCKUP, "soft-lockup", "A CPU of worker-1 was stuck for 23 s"),
        ("nf_conntrack: nf_conntrack: table full, dropping packet", "conntrack-full", "The conntrack table"),
    ],
)  # fmt: skip
def test_each_cause_in_the_journal_and_in_dmesg(tmp_path, message, cause, title):
    dmesg = [f"[ {8000 + second}.123456] {message}" for second in range(5)]
    (finding,) = alarms(run(tmp_path / "a", {"journal.log": repeated(message)}), RULE)
    assert finding.facts["cause"] == cause
    assert finding.title.startswith(title)
    (finding,) = alarms(run(tmp_path / "b", {"dmesg": dmesg}), RULE)
    assert finding.facts["cause"] == cause


@pytest.mark.parametrize(
    "message",
    [
        "blk_update_request: I/O error, dev sr0, sector 8 op 0x0:(READ)",
        "Buffer I/O error on dev fd0, logical block 3, async page read",
        "critical target error, dev sda, sector 2048 op 0x3:(DISCARD) flags 0x0",
        "EXT4-fs (vda1): mounted filesystem with ordered data mode. Opts: errors=remount-ro",
    ],
)
def test_harmless_lines_are_clear(tmp_path, message):
    assert check(run(tmp_path, {"journal.log": repeated(message)}), RULE).status == "clear"


def test_a_read_only_filesystem_stays_broken_in_a_quiet_log(tmp_path):
    lines = [kernel(0, EXT4), kernel(0, READ_ONLY), *chatter(200_000, 201_000)]
    (finding,) = alarms(run(tmp_path, {"journal.log": lines}), RULE)
    assert (finding.severity, finding.ongoing) == ("high", True)


@pytest.mark.parametrize("end", ["XFS (dm-3): Unmounting Filesystem", "Linux version 5.14.0 (x)"])
def test_a_detached_volume_is_low(tmp_path, end):
    lines = [kernel(0, XFS), kernel(5, end), *chatter(0, 900)]
    (finding,) = found(run(tmp_path, {"journal.log": lines}), RULE)
    assert (finding.severity, finding.ongoing) == ("low", False)


@pytest.mark.parametrize("lines", [[kernel(0, LOCKUP)], repeated(IO, -200_000, -199_000)])
def test_brief_or_old_errors_are_no_alarm(tmp_path, lines):
    usual = [kernel(seconds, "eth0: renamed from tmp1") for seconds in range(10, 4000, 30)]
    case = run(tmp_path, {"journal.log": [*lines, *usual]})
    assert [each.severity for each in found(case, RULE)] == ["low"]


def test_the_device_explains_the_filesystem(tmp_path):
    case = run(tmp_path, {"journal.log": sorted([*repeated(IO), *repeated(EXT4, 1)])})
    device, filesystem = found(case, RULE)
    assert (device.facts["cause"], filesystem.caused_by) == ("device", (device.id,))


def test_dmesg_does_not_repeat_the_journal(tmp_path):
    files = {
        "sos/sos_commands/logs/journalctl": repeated(IO),
        "sos/sos_commands/kernel/dmesg": [f"[ 80{n}.123456] {IO}" for n in range(5)],
    }
    assert len(found(run(tmp_path, files), RULE)) == 1


@pytest.mark.parametrize(("device", "is_cause"), [("vda4", True), ("vdb", False)])
def test_only_the_nodes_own_disk_explains_its_outage(tmp_path, device, is_cause):
    files = {
        "journal.log": repeated(EXT4.replace("vdb", device), 0, 900),
        "nodes.json": listing(node("False", 300, heartbeat=900)),
    }
    case = load(tmp_path, files, rules=[RULE, "node-not-ready"])
    assert bool(found(case, "node-not-ready")[0].caused_by) is is_cause


@pytest.mark.parametrize(
    ("device", "effects"), [("nvme0n1p4", 1), ("sda1", 1), ("nvme0n10", 0), ("sdaa", 0)]
)
def test_only_the_first_disk_explains_an_outage_of_the_node(tmp_path, device, effects):
    files = {
        "journal.log": repeated(EXT4.replace("vdb", device)),
        "nodes.json": listing(node("False", 60, heartbeat=300)),
    }
    case = load(tmp_path, files, rules=[RULE, "node-not-ready"])
    assert len(found(case, "node-not-ready")[0].caused_by) == effects


def test_an_earlier_mount_does_not_end_it_in_a_log_that_is_newest_first(tmp_path):
    lines = [kernel(-600, "XFS (dm-3): Ending clean mount"), kernel(0, XFS), *chatter(10, 900)]
    (finding,) = alarms(run(tmp_path, {"journal.log": lines[::-1]}), RULE)
    assert finding.ongoing


@pytest.mark.parametrize(
    "message",
    [
        "BUG: unable to handle kernel NULL pointer dereference at 0000000000000008",
        "Kernel panic - not syncing: Fatal exception",
        "kernel BUG at fs/inode.c:100!",
        "NMI watchdog: Watchdog detected hard LOCKUP on cpu 2",
    ],
)
def test_one_crash_is_an_alarm(tmp_path, message):
    [finding] = alarms(run(tmp_path, {"kernel.log": [kernel(0, message)]}), RULE)
    assert finding.title == "The kernel of worker-1 crashed"
