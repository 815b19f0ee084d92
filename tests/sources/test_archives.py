import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile

import pytest
from support import SAMPLES, klog, load, write

import analyzer
from analyzer.sources import limits
from analyzer.sources.stream import zstd

LOG = "".join(f"{klog(second, f'step {second * 7919}')}\n" for second in range(3000)).encode()
PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd.compress}


def tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def read(folder, files):
    return load(folder, files, rules=["client-throttling"])


def messages(case):
    return " | ".join(problem.message for problem in case.problems)


@pytest.mark.parametrize("kind", [*PACKERS, "tar", "zip"])
def test_an_archive_gives_the_findings_of_its_folder(tmp_path, kind):
    folder = SAMPLES / "etcd-member-hang"
    files = {
        str(p.relative_to(folder)): p.read_bytes()
        for p in sorted(folder.rglob("*"), reverse=True)
        if p.is_file()
    }
    packed = zipped(files) if kind == "zip" else PACKERS.get(kind, bytes)(tar(files))
    archive = write(tmp_path, {"no-extension": packed}) / "no-extension"

    expected = analyzer.load(folder).render("json").replace(f"{folder}/", f"{archive}!/")
    assert analyzer.load(archive).render("json") == expected


def test_archives_nest_and_members_are_cited_through_them(tmp_path):
    inner = zipped({"node/kubelet.log.xz": lzma.compress(LOG)})
    case = read(tmp_path, {"b.tgz": gzip.compress(tar({"./nodes/n.zip": inner}))})
    path = f"{tmp_path}/b.tgz!/nodes/n.zip!/node/kubelet.log.xz"

    assert case.logs.select("path").unique().collect().item() == path
    assert analyzer.show(path, 2, context=0).rows() == [(2, klog(1, "step 7919"))]


def test_concatenated_gzip_members_are_one_file(tmp_path):
    assert read(tmp_path, {"a.gz": gzip.compress(LOG) * 2}).counts.log_lines == 6000


@pytest.mark.parametrize("kind", ["gz", "xz"])
def test_a_cut_file_gives_what_came_before_the_cut(tmp_path, kind):
    packed = PACKERS[kind](LOG)
    case = read(tmp_path, {"kube-controller-manager.log": packed[: len(packed) // 2]})

    assert 1000 < case.counts.log_lines < 2000
    assert "cut off" in messages(case)
    assert (case.checks[0].status, case.checks[0].partial) == ("clear", True)


@pytest.mark.parametrize("into_second", [0, 100, 512 + 5000])
def test_a_cut_tar_gives_its_earlier_members(tmp_path, into_second):
    first_end = 512 + -(-len(LOG) // 512) * 512
    data = tar({"a.log": LOG, "b.log": LOG.replace(b"step", b"pets")})
    case = read(tmp_path, {"b.tar": data[: first_end + into_second]})

    assert 3000 <= case.counts.log_lines < 3100
    assert "cut off" in messages(case)


def test_a_wrong_checksum_around_a_tar_is_reported(tmp_path):
    packed = bytearray(gzip.compress(tar({"a.log": LOG})))
    packed[-6] ^= 0xFF
    assert "damaged" in messages(read(tmp_path, {"b.tgz": bytes(packed)}))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.log": LOG})[:-40], "directory cannot be read"),
        (zipped({"a.log": LOG}, zipfile.ZIP_BZIP2), "unusual zip compression"),
        (b"7z\xbc\xaf\x27\x1c" + bytes(50), "7z archive"),
    ],
    ids=["cut zip", "bzip2 in zip", "7z"],
)
def test_an_archive_that_cannot_be_opened_costs_only_itself(tmp_path, content, cause):
    case = read(tmp_path, {"bad": content, "good.log": LOG})
    assert cause in messages(case)
    assert case.counts.log_lines == 3000


def test_nesting_is_limited(tmp_path):
    packed = LOG
    for _ in range(limits.NESTING + 1):
        packed = gzip.compress(packed, 0)
    assert "layers deep" in messages(read(tmp_path, {"deep.gz": packed, "good.log": LOG}))


def test_a_bomb_is_refused_and_its_neighbour_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    case = read(
        tmp_path, {"b.tar": tar({"a.xz": lzma.compress(bytes(40 << 20), preset=0), "z.log": LOG})}
    )

    assert "expands more than" in messages(case)
    assert case.counts.log_lines == 3000


def test_the_number_of_members_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MEMBERS", 3)
    case = read(
        tmp_path, {"b.tar": tar({f"{n}.log": f"{klog(n, 'x')}\n".encode() for n in range(9)})}
    )

    assert messages(case) == "more than 3 members; the rest were refused"
    assert case.counts.files == 3


def test_a_huge_tar_header_is_not_read_into_memory(tmp_path):
    header = tarfile.TarInfo("x")
    header.type, header.size = tarfile.XHDTYPE, 4 << 30
    case = read(tmp_path, {"b.tar": header.tobuf(), "good.log": LOG})
    assert "a tar header of over 1 MB" in messages(case)


def test_links_and_pipes_in_a_folder_are_not_followed(tmp_path):
    folder = write(tmp_path, {"outside.log": LOG, "in/a.log": [klog(0, "x")]}) / "in"
    (folder / "out.log").symlink_to(tmp_path / "outside.log")
    (folder / "up").symlink_to(tmp_path)
    (folder / "loop").symlink_to(folder)
    (folder / "self").symlink_to(folder / "self")
    os.mkfifo(folder / "pipe")
    case = analyzer.load(folder)

    assert case.counts.log_lines == 1
    assert [each.path.removeprefix(f"{folder}/") for each in case.problems] == [
        "out.log",
        "pipe",
        "up",
    ]


def test_a_name_that_is_not_utf8_is_read(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.log")).write_bytes(LOG)
    assert "caf\ufffd.log" in analyzer.load(tmp_path).render("json")


def test_a_file_given_twice_counts_once(tmp_path):
    write(tmp_path, {"a.log": LOG})
    assert analyzer.load(tmp_path, tmp_path / "a.log").counts.files == 1


def test_of_two_members_with_one_name_the_first_is_read(tmp_path):
    case = read(tmp_path, {"both.tar": tar({"a.log": LOG}) + tar({"a.log": LOG[:-99]})})
    assert messages(case) == "the archive holds this name twice; the first was read"
    assert len(case.logs.collect()) == case.counts.log_lines == 3000


def test_tars_that_were_joined_are_all_read_and_other_leftovers_are_a_problem(tmp_path):
    case = read(tmp_path, {"both.tar": tar({"a.log": LOG}) + tar({"b.log": LOG[:-99]}) + b"more"})
    assert case.counts.files == 2
    assert messages(case) == "what follows the end of the tar archive was not read"


def test_a_tar_of_the_oldest_format(tmp_path):
    data = bytearray(tar({"a.log": LOG}))
    data[257:265], data[148:156] = bytes(8), b" " * 8
    data[148:156] = b"%06o\0 " % sum(data[:512])
    path = read(tmp_path, {"old": bytes(data)}).sql("select path from files").item()
    assert path.endswith("old!/a.log")
