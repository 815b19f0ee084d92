"""Run the object and paste parsers on text in memory, and build synthetic objects for them."""

import json
from dataclasses import dataclass

import polars as pl
import yaml
from support import iso

from analyzer.parsers.cli_output import TRIGGER, read_paste
from analyzer.parsers.manifests import is_document, merge_copies, read_documents
from analyzer.parsers.table_builder import TableBuilder
from analyzer.schema.inputs import PROBLEMS
from analyzer.sources.source import Block, Origin, Source


@dataclass
class Parsed:
    frames: dict
    kinds: set
    rest: list
    """(line, text) of what was not a document."""

    def __getitem__(self, table):
        return self.frames.get(table, table.frame())

    def rows(self, table, columns):
        return self[table].select(columns.split()).rows()

    @property
    def problems(self):
        return self.rows(PROBLEMS, "line message")

    def everything(self):
        return repr([frame.rows() for frame in self.frames.values()]) + repr(self.rest)


def source(text, path="input", lines_per_block=10**6, **origin):
    lines = [f"{line}\n".encode() for line in text.removesuffix("\n").split("\n")]
    blocks = (
        Block(start + 1, b"".join(lines[start : start + lines_per_block]))
        for start in range(0, len(lines), lines_per_block)
    )
    return Source(path, Origin(**origin), b"".join(lines)[:65536], blocks)


def parse(text, **options):
    builder = TableBuilder()
    rest = _read(source(text, **options), builder)
    return Parsed(builder.frames(), set().union(*builder.kinds.values()), rest)


def parse_and_merge(files, origins=None, extra=None):
    builder = TableBuilder()
    for path, text in files.items():
        _read(source(text, path, **(origins or {}).get(path, {})), builder)
    for table, rows in (extra or {}).items():
        builder.add(table, rows)
    return Parsed(merge_copies(builder.frames()), set(), [])


def _read(file, builder):
    blocks = read_documents(file, builder) if is_document(file) else file.blocks
    rest = [
        (number, line)
        for block in blocks
        for number, line in enumerate(block.data.decode().split("\n")[:-1], block.first_line)
    ]
    if pl.Series([line for _, line in rest], dtype=pl.String).str.contains(TRIGGER).any():
        read_paste(file.path, file.origin, rest, builder)
    return rest


def as_yaml(value):
    return yaml.safe_dump(json.loads(json.dumps(value)))


def as_json(value):
    return json.dumps(value, indent=4, sort_keys=True) + "\n"


def as_minified(value):
    return json.dumps(value, separators=(",", ":")) + "\n"


FORMATS = [as_yaml, as_json, as_minified]


def listed(*items):
    return {"apiVersion": "v1", "items": list(items), "kind": "List", "metadata": {}}


def resource(api, kind, name, namespace=None, metadata=None, **fields):
    own = {"name": name, "creationTimestamp": iso(0), **(metadata or {})}
    own |= {"namespace": namespace} if namespace else {}
    return {"apiVersion": api, "kind": kind, "metadata": own, **fields}


def event(number=1, reason="NodeNotReady", first=0, last=None, count=1, **fields):
    defaults = {
        "involvedObject": {"kind": "Node", "name": "worker-1"},
        "reason": reason,
        "message": f"Node worker-1 status is now: {reason}",
        "source": {"component": "node-controller"},
        "firstTimestamp": iso(first),
        "lastTimestamp": iso(first if last is None else last),
        "count": count,
        "type": "Normal",
    }
    metadata = {"uid": f"uid-{number}"}
    name = f"worker-1.{number:016x}"
    return resource("v1", "Event", name, "default", metadata, **(defaults | fields))


def node(name="worker-1", ready="True"):
    condition = {
        "type": "Ready",
        "status": ready,
        "reason": "KubeletReady",
        "lastHeartbeatTime": iso(90),
        "lastTransitionTime": iso(30),
    }
    status = {
        "addresses": [{"type": "InternalIP", "address": "192.0.2.1"}],
        "conditions": [condition],
        "images": [{"names": [f"registry.example/image-{n}"]} for n in range(3)],
        "nodeInfo": {"kubeletVersion": "v1.23.3", "bootID": "boot-a"},
    }
    labels = {"labels": {"node-role.kubernetes.io/worker": ""}}
    return resource("v1", "Node", name, metadata=labels, spec={}, status=status)


def machine(name="pool-a-b7k2m", phase="Running", **metadata):
    return resource(
        "machine.openshift.io/v1beta1",
        "Machine",
        name,
        "openshift-machine-api",
        metadata,
        spec={"providerSpec": {}},
        status={"phase": phase} if phase else {},
    )


def pod(name="web-1"):
    container = {
        "name": "web",
        "restartCount": 4,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {
            "terminated": {
                "reason": "OOMKilled",
                "exitCode": 137,
                "startedAt": iso(10),
                "finishedAt": iso(20),
            }
        },
    }
    spec = {"containers": [{"name": "web", "env": [{"value": PLANTED}]}], "nodeName": "worker-1"}
    status = {"phase": "Running", "podIP": "192.0.2.9", "containerStatuses": [container]}
    return resource("v1", "Pod", name, "shop", spec=spec, status=status)


PLANTED = "cGxhbnRlZC1zZWNyZXQ"


def secret():
    data = {"first": PLANTED, "second": PLANTED}
    return resource("v1", "Secret", "pull", "shop", data=data, type="Opaque")
