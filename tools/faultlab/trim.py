"""Remove lines from a capture, to make it small: `python -m tools.faultlab.trim FROM TO`.

Lines are only ever left out, never changed. Of lines that differ in nothing but their numbers,
the first few stay, then one every few seconds, and the last.
"""

import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import click

_KEPT_AT_FIRST = 8
_ROUTINE = re.compile(
    r"FLAG: --(?!etcd-servers)|Skipping API|Adding GroupVersion|envvar\.go|parsed scheme|"
    r"ccResolverWrapper|ClientConn switching|pickfirstBalancer|blockingPicker|storage_rbac\.go|"
    r"store\.go:|cacher\.go|reflector\.go|dropped internal Raft|sent Msg|received MsgVoteResp|"
    r"became candidate|(start|stopp)(ed|ing) (stream|HTTP|peer|remote)|set message encoder|"
    r"HandleStreams|Error getting keys|trace\[|operation was canceled|"
    r"use of closed network connection|^Trace\[|^\s*$"
)
_CLOCK = re.compile(r"(\d\d):(\d\d):(\d\d)")
# Member ids and addresses tell lines apart; other numbers and resource names do not.
_VARYING = re.compile(
    r"(\b[0-9a-f]{16}\b|\d+\.\d+\.\d+\.\d+)|[0-9a-f-]{36}|0x\w+|/registry/\S+|\d+"
)


def thinned(lines: Iterable[str], every_seconds: int) -> Iterator[str]:
    """Yield the lines to keep."""
    wanted = [(line, _VARYING.sub(r"\1", line)) for line in lines if not _ROUTINE.search(line)]
    totals = Counter(shape for _, shape in wanted)
    seen: Counter[str] = Counter()
    kept_at: dict[str, int] = {}
    now = 0
    for line, shape in wanted:
        if clock := _CLOCK.search(line):
            now = 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
        seen[shape] += 1
        at_an_end = seen[shape] <= _KEPT_AT_FIRST or seen[shape] == totals[shape]
        if at_an_end or now - kept_at[shape] >= every_seconds:
            kept_at[shape] = now
            yield line


@click.command()
@click.argument("source", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("target", type=click.Path(file_okay=False, path_type=Path))
@click.option("--every", default=10, help="Seconds between the repeats that are kept.")
def main(source: Path, target: Path, every: int) -> None:
    """Copy the logs and text files of SOURCE to TARGET, with the logs thinned."""
    for path in sorted([*source.rglob("*.txt"), *source.rglob("*.log"), *source.rglob("*.log.gz")]):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        lines = data.decode().splitlines(keepends=True)
        copy = target / str(path.relative_to(source)).removesuffix(".gz")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text("".join(lines if path.suffix == ".txt" else thinned(lines, every)))


if __name__ == "__main__":
    main()
