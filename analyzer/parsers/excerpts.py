"""Read the lines around a citation from the input again."""

import re
from pathlib import Path

import polars as pl

from analyzer.credentials import mask_frame
from analyzer.errors import UsageError
from analyzer.parsers.logs.formats import IRREGULAR, log_format_of
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.inputs import PROBLEMS
from analyzer.sources.archives import MEMBER_MARK
from analyzer.sources.folders import printable
from analyzer.sources.inputs import Inputs
from analyzer.sources.source import Source
from analyzer.wording import counted

_SECRET = re.compile(rb"""kind["']?: ?["']?(?:Secret(?:List)?|Config)\b|current-context["']?:""")


def read_excerpt(path: str, line: int, context: int) -> pl.DataFrame:
    """Return the `line` and `text` of a line and its context, with credentials masked."""
    outer = path if Path(path).exists() else path.partition(MEMBER_MARK)[0]
    if Path(outer).is_dir():
        raise UsageError(f"{path}: a folder, not a file")
    notes = TableBuilder()
    members = []
    for source in Inputs([outer]).sources(notes):
        if source.path == printable(path):
            return _lines(source, line, context)
        members.append(source.path)
    if (problems := notes.frames().get(PROBLEMS)) is not None:
        raise UsageError(f"{path}: not found; {problems['path'][0]}: {problems['message'][0]}")
    example = f"; a member is cited like {members[0]}:1" if members else ""
    raise UsageError(f"{path}: no such file in the archive{example}")


def _lines(source: Source, line: int, context: int) -> pl.DataFrame:
    if source.binary:
        raise UsageError(f"{source.path}: not text, so it has no lines")
    is_log = log_format_of(source.head) is not IRREGULAR
    wanted = range(line - context, line + context + 1)
    rows, end = [], 1
    for block in source.blocks:
        # An object's kind comes after its data, so anything but a log is read to its end.
        if not is_log and _SECRET.search(block.data):
            raise UsageError(
                f"{source.path}: it holds a Secret or a kubeconfig, so it is not shown"
            )
        end = block.first_line + block.line_count
        if wanted.start < end and block.first_line < wanted.stop:
            numbered = enumerate(block.data.decode().split("\n")[:-1], block.first_line)
            rows += [row for row in numbered if row[0] in wanted]
        if is_log and end >= wanted.stop:
            break
    if not 1 <= line < end:
        raise UsageError(f"{source.path}: no line {line}; it has {counted(end - 1, 'line')}")
    return mask_frame(pl.DataFrame(rows, {"line": pl.Int64, "text": pl.String}, orient="row"))
