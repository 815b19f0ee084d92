"""Read single lines that state a fact: a version, a deletion or a firing alert."""

import re

from analyzer.parsers.cli_output.paste import Paste
from analyzer.schema.objects import ALERTS, VERSIONS
from analyzer.schema.rollouts import DELETIONS

_VERSION = re.compile(
    r"\s*(?:(?:Server|Kubernetes) Version:\s+|(openshift|kubernetes) (?=v\d))(.+)"
)
# `docker info` has a `Server Version` too, but never one of these.
_NUMBER = re.compile(r"(?:(v1)|v?[345])\.\d+\.\d+\S*")
_GIT_VERSION = re.compile(r'GitVersion:"([^"]*)"')
_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_DELETED = re.compile(
    r'\s*machine(?:\.(?:machine\.openshift|cluster\.x-k8s)\.io)? "(\S+)" deleted\b.*'
)


def read_version(paste: Paste, index: int) -> int | None:
    """Read a server's version from `kubectl version`."""
    if not (found := _VERSION.fullmatch(paste.lines[index])):
        return None
    # `oc version` of 3.x names the client's Kubernetes first, and the server's after `Server URL`.
    before = paste.lines[max(index - 3, 0) : index]
    if found[1] and not any(line.lstrip().startswith("Server ") for line in before):
        return index + 1
    in_struct = _GIT_VERSION.search(found[2])
    if number := _NUMBER.fullmatch(in_struct[1] if in_struct else found[2]):
        product = "Kubernetes" if number[1] else "OpenShift"
        paste.add(VERSIONS, index, {"product": product, "version": number[0]})
    return index + 1


def read_deletion(paste: Paste, index: int) -> int | None:
    """Read what `oc delete machine` reports."""
    if not (found := _DELETED.fullmatch(paste.lines[index])) or "dry run" in found[0]:
        return None
    paste.add(DELETIONS, index, {"kind": "Machine", "name": found[1]})
    return index + 1


def read_alert(paste: Paste, index: int) -> int | None:
    """Read a sample of the `ALERTS` metric, as Insights archives keep it."""
    if not paste.lines[index].lstrip().startswith("ALERTS{"):
        return None
    labels = dict(_LABEL.findall(paste.lines[index]))
    if labels.get("alertstate") == "firing" and "alertname" in labels:
        row = {key: labels.get(key) for key in ("namespace", "severity")}
        paste.add(ALERTS, index, {"name": labels["alertname"], **row})
    return index + 1
