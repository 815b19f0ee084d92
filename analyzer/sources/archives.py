"""Unpack compressed files and archives, also nested ones, into a series of streams."""

import bz2
import gzip
import lzma
import re
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeAlias, cast

from analyzer.sources import limits
from analyzer.sources.source import Notes
from analyzer.sources.stream import READ_ERRORS, LimitError, Stream, zstd
from analyzer.wording import size

MEMBER_MARK = "!/"
Member: TypeAlias = tuple[str, Stream]
"""The path and the bytes of a file that is not packed."""

_DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {
    "gzip": gzip.open,
    "xz": lzma.open,
    "bzip2": bz2.open,
    "zstd": zstd.open,
}
_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b\x08)|(?P<xz>\xfd7zXZ\x00)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))"
    rb"|(?P<zstd>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<zip>PK\x03\x04|PK\x05\x06)"
    rb"|(?P<sevenzip>7z\xbc\xaf\x27\x1c)|(?P<rar>Rar!\x1a\x07)|(?P<journal>LPKSHH)"
)
_UNREADABLE = {
    "sevenzip": "a 7z archive, which whystuck cannot open; unpack it first",
    "rar": "a RAR archive, which whystuck cannot open; unpack it first",
    "journal": "a binary journal, which whystuck cannot read; "
    "convert it with `journalctl --file FILE -o short-iso-precise > journal.log`",
}
# The names that `split` and 7-Zip give, such as `a.tar.gz.aa`, `a.tgz.part-01` and `a.zip.001`.
_PART_NAME = re.compile(r"\.(?:tar|tgz|gz|xz|bz2|zst|zip)[._-]?(?:part[._-]?)?(?:a[a-z]|\d{1,3})$")
_ZIP_PART_NAME = re.compile(r"\.z\d\d$")
_TOO_EXPANSIVE = f"expands more than {limits.EXPANSION_RATIO} times; the rest was refused"
# What the standard library raises on a malformed directory entry, besides its own errors.
_MALFORMED = (*READ_ERRORS, tarfile.TarError, ValueError, NotImplementedError, RuntimeError)


def is_plain(path: str, start: bytes) -> bool:
    """Return True if an input file that starts with these bytes can be read as it is."""
    return _packing(start) is None and not _how_to_join(path)


class Unpacker:
    """Unpacks one input file. The limits apply to all of its layers together."""

    def __init__(self, notes: Notes, file_bytes: int) -> None:
        self._notes = notes
        self._allowance = limits.FREE_TOTAL_EXPANSION_BYTES + limits.EXPANSION_RATIO * file_bytes
        self._members = 0

    def files(self, path: str, stream: Stream, file: IO[bytes]) -> Iterator[Member]:
        """Yield each file inside. `stream` reads `file`, which only a zip needs directly."""
        packing = _packing(stream.peek(tarfile.BLOCKSIZE))
        if packing == "zip":
            yield from self._unzip(path, file, 1)
        elif packing is None and _how_to_join(path):
            self._lost(path, "not read")
        else:
            yield from self._unpack(path, stream, 0)

    def _unpack(self, path: str, stream: Stream, depth: int) -> Iterator[Member]:
        packing = _packing(stream.peek(tarfile.BLOCKSIZE))
        if packing is None:
            yield path, stream
        elif packing in _UNREADABLE:
            self._lost(path, _UNREADABLE[packing])
        elif depth >= limits.NESTING:
            self._lost(path, f"nested more than {limits.NESTING} layers deep; refused")
        elif packing in _DECOMPRESSORS:
            with _DECOMPRESSORS[packing](stream) as inner:
                unpacked = self._expanding(path, inner.read1, lambda: stream.position)
                yield from self._unpack(path, unpacked, depth + 1)
        elif packing == "tar":
            yield from self._untar(path, stream, depth + 1)
        else:
            # A zip's directory is at its end, so it cannot be streamed.
            with tempfile.TemporaryFile() as spool:
                spool.writelines(stream.chunks(limits.MIB))
                yield from self._unzip(path, spool, depth + 1)

    def _untar(self, path: str, stream: Stream, depth: int) -> Iterator[Member]:
        """Read tar archives until the stream ends, since `cat a.tar b.tar` joins several."""
        while True:
            headers = _TarHeaders(stream)
            yield from self._tar_members(path, headers, stream, depth)
            if not headers.at_end_marker:
                if not stream.damaged and self._members <= limits.MEMBERS:
                    self._lost(
                        path, f"tar archive cut off or damaged after {size(stream.position)}"
                    )
                return
            if not (following := _after_padding(stream)):
                return
            if not _begins_tar(following):
                self._lost(path, "what follows the end of the tar archive was not read")
                return

    def _tar_members(
        self, path: str, headers: "_TarHeaders", stream: Stream, depth: int
    ) -> Iterator[Member]:
        try:
            with tarfile.TarFile(fileobj=cast("IO[bytes]", headers), errors="replace") as archive:
                while (member := archive.next()) and self._admit(path):
                    archive.members.clear()  # type: ignore[attr-defined]
                    headers.header_bytes = 0
                    name = _member_path(path, member.name)
                    if member.issparse():
                        self._lost(name, "a sparse tar member; unpack the archive to read it")
                    elif member.isfile():
                        yield from self._unpack(name, self._slice(name, stream, member.size), depth)
        except _MALFORMED as error:
            if isinstance(error, LimitError):
                self._lost(path, str(error))

    def _unzip(self, path: str, file: IO[bytes], depth: int) -> Iterator[Member]:
        try:
            archive = zipfile.ZipFile(file)
        except _MALFORMED:
            self._lost(path, "zip archive cut off or damaged: its directory cannot be read")
            return
        for member in archive.infolist():
            if not self._admit(path):
                return
            is_link = (member.external_attr >> 28) == 0o12
            if member.filename and not member.is_dir() and not is_link:
                yield from self._zip_member(
                    _member_path(path, member.filename), archive, member, depth
                )

    def _zip_member(
        self, name: str, archive: zipfile.ZipFile, member: zipfile.ZipInfo, depth: int
    ) -> Iterator[Member]:
        if member.flag_bits & 1:
            return self._lost(name, "encrypted; unpack the archive first")
        # The library cannot bound the output of the other methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            return self._lost(name, "unusual zip compression; unpack the archive first")
        try:
            inner = cast(zipfile.ZipExtFile, archive.open(member))
        except _MALFORMED as error:
            return self._lost(name, f"damaged ({error})")
        with inner:
            stream = self._expanding(name, inner.read1, lambda: member.compress_size)
            yield from self._unpack(name, stream, depth)
        return None

    def _expanding(
        self, path: str, read: Callable[[int], bytes], packed_bytes: Callable[[], int]
    ) -> Stream:
        """Return the stream of what `read` decompresses, within the limits on expansion."""
        produced = 0

        def pull(wanted: int) -> bytes:
            nonlocal produced
            data = read(min(wanted, limits.MIB))
            produced += len(data)
            self._allowance -= len(data)
            allowed = limits.FREE_EXPANSION_BYTES + limits.EXPANSION_RATIO * packed_bytes()
            if produced > allowed or self._allowance < 0:
                raise LimitError(_TOO_EXPANSIVE)
            return data

        return Stream(pull, lambda cause: self._lost(path, cause))

    def _slice(self, path: str, stream: Stream, length: int) -> Stream:
        """Return the stream of the next `length` bytes."""
        end = stream.position + length

        def pull(wanted: int) -> bytes:
            data = stream.read(max(0, min(wanted, end - stream.position)))
            if not data and stream.position < end:
                raise EOFError
            return data

        return Stream(pull, lambda cause: self._lost(path, cause))

    def _admit(self, path: str) -> bool:
        """Count one more member, and return False if a limit is passed."""
        self._members += 1
        if self._members == limits.MEMBERS + 1:
            self._lost(path, f"more than {limits.MEMBERS:,} members; the rest were refused")
        return self._members <= limits.MEMBERS and self._allowance >= 0

    def _lost(self, path: str, cause: str) -> None:
        self._notes.problem(path, None, cause + _how_to_join(path), blind=True)


class _TarHeaders:
    """Lets `tarfile` read the headers, while members are read straight from the stream.

    `tarfile` ends quietly at a damaged header, so this also notes whether the true end was seen.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self.at_end_marker = False
        self.header_bytes = 0
        """Read since the last member. Newer Pythons take a long header in several pieces."""

    def read(self, wanted: int) -> bytes:
        self.header_bytes += wanted
        if wanted < 0 or self.header_bytes > limits.TAR_HEADER_BYTES:
            most = size(limits.TAR_HEADER_BYTES)
            raise LimitError(f"a tar header of over {most}; the rest was refused")
        data = self._stream.read(wanted)
        self.at_end_marker = data == bytes(tarfile.BLOCKSIZE)
        return data

    def tell(self) -> int:
        return self._stream.position

    def seek(self, position: int) -> None:
        self._stream.skip(position - self._stream.position)


def _how_to_join(path: str) -> str:
    """Return advice to add to a problem, if the file is named like a part of a split archive."""
    if _ZIP_PART_NAME.search(path):
        return "; it is part of a split zip, so join the parts: `zip -s 0 NAME.zip --out whole.zip`"
    if _PART_NAME.search(path):
        return "; it is part of a split archive, so join the parts in order: `cat PARTS > whole`"
    return ""


def _packing(start: bytes) -> str | None:
    """Return the format of an archive or a compressed file, and None for any other file."""
    if magic := _MAGIC.match(start):
        return magic.lastgroup
    return "tar" if _begins_tar(start[: tarfile.BLOCKSIZE]) else None


def _begins_tar(block: bytes) -> bool:
    if block[257:262] == b"ustar":
        return True
    # The oldest format has no magic, only a checksum.
    try:
        return b"\0" in block and bool(tarfile.TarInfo.frombuf(block, "utf-8", "replace"))
    except tarfile.HeaderError:
        return False


def _after_padding(stream: Stream) -> bytes:
    """Skip the NULs that follow a tar archive, and return the next block."""
    while (ahead := stream.peek(limits.HEAD_BYTES)).startswith(b"\0"):
        stream.skip(len(ahead) - len(ahead.lstrip(b"\0")))
    return ahead[: tarfile.BLOCKSIZE]


def _member_path(archive: str, name: str) -> str:
    return archive + MEMBER_MARK + name.removeprefix("./").lstrip("/")
