"""Synthetic output of `systemctl` and `df`."""

import pytest
from support import START, load

STATUS = """\
{prompt}systemctl status crio
x crio.service - Container Runtime Interface for OCI (CRI-O)
     Loaded: loaded (/usr/lib/systemd/system/crio.service; enabled; preset: disabled)
     Active: failed (Result: exit-code) since Tue 2024-03-05 11:00:00 {zone}; 1 day 2h ago
   Duration: 3ms
    Process: 12 ExecStart=/usr/bin/crio (code=exited, status=1/FAILURE)
"""


def rows(folder, text, query):
    return load(folder, {"paste.txt": text}, rules=["unit-down"]).sql(query).rows()


@pytest.mark.parametrize(
    ("prompt", "host"),
    [
        ("[root@worker-1 ~]# ", "worker-1"),
        ("me@laptop:~$ ssh -i key core@worker-1 sudo ", "worker-1"),
        ("$ oc debug node/worker-1 -- chroot /host ", "worker-1"),
        ("[root@localhost ~]# ", None),
        ("$ ", None),
    ],
)
def test_the_host_comes_from_the_command_or_the_prompt(tmp_path, prompt, host):
    text = STATUS.format(prompt=prompt, zone="CET")
    assert rows(tmp_path, text, "select node from units") == [(host,)]


@pytest.mark.parametrize(("zone", "since"), [("CET", START), ("CST", None)])
def test_a_status(tmp_path, zone, since):
    query = "select unit, enabled, active, since, age_seconds, exit from units"
    assert rows(tmp_path, STATUS.format(prompt="$ ", zone=zone), query) == [
        ("crio", True, "failed", since, 93_600, "status=1/FAILURE")
    ]


def test_a_status_that_is_cut_off_is_a_problem(tmp_path):
    text = STATUS.format(prompt="$ ", zone="UTC")
    case = load(tmp_path, {"paste.txt": text + "\n" + text.partition("     Active")[0]})
    assert ["`Active:`" in each.message for each in case.problems] == [True]


def test_df_with_errors_and_odd_rows(tmp_path):
    text = [
        "Filesystem     1K-blocks     Used Available Use% Mounted on",
        "proc                   0        0         0    - /proc",
        "df: /mnt/old: Stale file handle",
        "nfs.test:/data  1,0T  512G  512G  50% /mnt/my data",
    ]
    assert rows(tmp_path, text, "select mount, used_percent from filesystems") == [
        ("/proc", None),
        ("/mnt/my data", 50),
    ]


def test_blank_lines_between_all_lines(tmp_path):
    df = "Filesystem Size Used Avail Use% Mounted on\n/dev/vda1 9G 9G 0 100% /\n"
    text = (STATUS.format(prompt="$ ", zone="UTC") + df).replace("\n", "\n\n")
    query = "select unit, exit, mount from units cross join filesystems"
    assert rows(tmp_path, text, query) == [("crio", "status=1/FAILURE", "/")]
