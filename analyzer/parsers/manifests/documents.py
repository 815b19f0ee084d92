"""Find the YAML and JSON documents of a file, and hand back the text between them."""

import re
from collections.abc import Iterator

from analyzer.kinds import BUILT_IN, Kinds
from analyzer.parsers.kubectl import parse_command
from analyzer.parsers.manifests.cursor import Cursor
from analyzer.parsers.manifests.json_stream import read_json
from analyzer.parsers.manifests.object_sink import NO_COMMAND, ObjectSink
from analyzer.parsers.manifests.yaml_stream import read_yaml
from analyzer.parsers.table_builder import TableBuilder
from analyzer.sources.source import Block, Source

# JSON logs are objects too, so a value on one line must open as only a document does.
_JSON = r"""(?!\{\s*"kind":\s*"Event",\s*"apiVersion":\s*"audit\.|\{\s*"__CURSOR")
    (?:\{[ ]?"(?:apiVersion|kind|metadata|[iI]tems|header|members|major|clientVersion|auths)"[ ]?:
              (?![ ]?"audit\.)
      |\{[ ]?"type":[ ]?"(?:ADDED|MODIFIED|DELETED|BOOKMARK|ERROR)",[ ]?"object"
      |\{[ ]?"(?:object|info|data|spec|status|involvedObject)":[ ]?\{
      |\{[ ]?"status":[ ]?"success",[ ]?"data"
      |\{[ ]?"action":[ ]?"\w+",[ ]?"apiVersion"
      |\{[ ]*\n[ \t]*"|\[[ ]*\n[ \t]*\{|\[[ ]?\{[ ]?["\n])"""
_YAML = r"""(?:(?:-[ ])?(?:apiVersion:[ ][\w./"'-]+|kind:[ ]["']?[A-Z]\w+["']?)[ ]*\n
      |(?:-[ ])?(?:metadata|clientVersion|serverVersion):\n[ ]+[a-z]\w*:
      |(?:items|clusters|users):\n[ ]*-[ ][a-z]\w*:
      |-[ ]last(?:Heartbeat|Probe|Transition)Time:)"""
_LAST_LINE_CHARS = 400
_LOGS_START = "==== START logs for "

_JSON_START = re.compile(_JSON, re.VERBOSE)
# Where a document is expected, other keys may come before the one that identifies it.
_OTHER_KEYS = r"(?:[a-z][\w.-]*:(?:[ ].*)?\n(?:(?:[ ]|-[ ]).*\n)*+){0,20}?"
_YAML_START = re.compile(rf"{_OTHER_KEYS}{_YAML}|object:\n[ ]+apiVersion:", re.VERBOSE)
_TEXT_END = re.compile(rf"\n(?={_JSON}|{_YAML}|{re.escape(_LOGS_START)})", re.VERBOSE)
_AT_LOGS = re.compile(_LOGS_START)
_LOGS_END = re.compile(r"==== END logs for .*\n")
_BETWEEN = re.compile(r"(?:(?:---.{0,80}|\.\.\.|%YAML.*|#(?! *(?:oc|kubectl|date)\b).*| *)\n)+")
_LOG_LINE = re.compile(r"\d\d:\d\d:\d\d[.,]\d|^\w{3} [ \d]\d \d\d:|^\S*\d\d:\d\d|^goroutine ", re.M)


def is_document(source: Source) -> bool:
    """Return True if the file opens with YAML or JSON, perhaps after a prompt or some prose."""
    if source.binary:
        return False
    head = source.head.decode(errors="replace")
    start = between.end() if (between := _BETWEEN.match(head)) else 0
    if starts_document(head, start):
        return True
    # A log may print a manifest, but it is still a log.
    later = _TEXT_END.search(head, 0, 4096)
    return bool(later and starts_document(head, later.end()) and not _is_log(head[: later.end()]))


def starts_document(text: str, at: int = 0) -> bool:
    """Return True if a JSON or YAML document begins at this place in the text."""
    return bool(_JSON_START.match(text, at) or _YAML_START.match(text, at))


def read_documents(
    source: Source, builder: TableBuilder, kinds: Kinds = BUILT_IN
) -> Iterator[Block]:
    """Fill the tables from the file's documents, and yield the rest of its text."""
    cursor = Cursor(source.blocks)
    sink = ObjectSink(source.path, source.origin, builder, kinds, "objects")
    cursor.skip(_BETWEEN)
    while not cursor.at_end():
        if read_document(cursor, sink):
            sink.command = NO_COMMAND
            cursor.skip(_BETWEEN)
            continue
        for line, text in cursor.pieces_through(_LOGS_END if cursor.sees(_AT_LOGS) else _TEXT_END):
            if text:
                sink.command = parse_command(text[-_LAST_LINE_CHARS:].rstrip().rpartition("\n")[2])
                yield Block(line, text.encode())
    sink.finish()


def read_document(cursor: Cursor, sink: ObjectSink) -> bool:
    """Read the document at the cursor, if there is one."""
    if cursor.sees(_JSON_START):
        read_json(cursor, sink)
    elif cursor.sees(_YAML_START):
        read_yaml(cursor, sink)
    else:
        return False
    return True


def _is_log(text: str) -> bool:
    return text.startswith(("{", _LOGS_START)) or bool(_LOG_LINE.search(text))
