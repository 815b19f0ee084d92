"""Fuzz a parser with atheris. Any exception is a fault, since damage must become a problem.

pip install atheris
python -m tools.fuzz dumps -max_total_time=300     # further options are libFuzzer's
"""

import io
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["analyzer"]):
    from analyzer.api.loading import load
    from analyzer.errors import NothingRecognisedError
    from analyzer.parsers.cli_output import read_paste
    from analyzer.parsers.goroutines import DumpReader
    from analyzer.parsers.manifests import is_document, read_documents
    from analyzer.parsers.table_builder import TableBuilder
    from analyzer.sources.inputs import Inputs
    from analyzer.sources.source import Source

_ROOT = Path(__file__).parent.parent
_SEED_BYTES = 6000


def _dumps(source: Source, builder: TableBuilder) -> None:
    reader = DumpReader(builder)
    if source.binary:
        reader.read_profile(source)
    for block in source.blocks:
        reader.feed(source, block)
    reader.finish()


def _objects(source: Source, builder: TableBuilder) -> None:
    if is_document(source):
        list(read_documents(source, builder))


def _pastes(source: Source, builder: TableBuilder) -> None:
    if not source.binary:
        lines = b"".join(block.data for block in source.blocks).decode().split("\n")
        read_paste(source.path, source.origin, list(enumerate(lines, 1)), builder)


def _archives(source: Source, _: TableBuilder) -> None:
    list(source.blocks)


def _parsing(parse: Callable[[Source, TableBuilder], None]) -> Callable[[Path], None]:
    def run(path: Path) -> None:
        builder = TableBuilder()
        for source in Inputs([path]).sources(builder):
            parse(source, builder)
        builder.frames()

    return run


def _whole(path: Path) -> None:
    """The log parser is Polars expressions, which only a whole run exercises."""
    with suppress(NothingRecognisedError):
        case = load(path)
        failed = [check.reason for check in case.checks if check.status == "error"]
        assert not failed, failed
        case.render(all=True)


def _samples(*patterns: str) -> Iterator[bytes]:
    for folder in ("sample_dumps", "tests/data"):
        for path in (path for each in patterns for path in (_ROOT / folder).rglob(each)):
            yield path.read_bytes()[:_SEED_BYTES]


def _packed() -> Iterator[bytes]:
    sample = _ROOT / "sample_dumps/http-stall/node.yaml"
    for mode in ("w", "w:gz", "w:xz", "w:bz2"):
        with tarfile.open(fileobj=(tar := io.BytesIO()), mode=mode) as archive:
            archive.add(sample, "folder/node.yaml")
        with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as outer:
            outer.writestr("inner.tar", tar.getvalue())
        yield from (tar.getvalue(), zipped.getvalue())


_TARGETS = {
    "dumps": (_parsing(_dumps), _samples("*goroutines*.*", "stderr.txt")),
    "objects": (_parsing(_objects), _samples("*.yaml", "*.json")),
    "pastes": (_parsing(_pastes), _samples("terminal.txt", "ss-*", "etcdctl*.txt", "*-list.txt")),
    "archives": (_parsing(_archives), _packed()),
    "whole": (_whole, _samples("*.log", "*.yaml", "terminal.txt", "*goroutines.txt")),
}


def main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] not in _TARGETS:
        sys.exit(f"usage: python -m tools.fuzz {'|'.join(_TARGETS)} [LIBFUZZER OPTION...]")
    run, seeds = _TARGETS[sys.argv[1]]
    work = Path(tempfile.mkdtemp(prefix="whystuck-fuzz-"))
    (corpus := work / "corpus").mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)

    def try_one(data: bytes) -> None:
        (work / "input").write_bytes(data)
        run(work / "input")

    options = ["-timeout=10", f"-artifact_prefix={work}/", *sys.argv[2:]]
    atheris.Setup([sys.argv[0], str(corpus), *options], try_one)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
