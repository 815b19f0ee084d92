"""A result as JSON. Fields may be added to a schema, but never changed or removed."""

import re
from dataclasses import asdict
from typing import Any

import msgspec
import orjson

from analyzer.engine.result import Finding, Result
from analyzer.gate.verdict import judge

SCHEMA = 1

# JSON allows these bare, but a terminal would obey them.
_INVISIBLE = re.compile("[\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def as_document(result: Result) -> dict[str, Any]:
    return plain(
        {
            "schema": SCHEMA,
            "cluster": result.cluster,
            "counts": result.counts,
            "context": result.context,
            "coverage": result.coverage,
            "problems": result.problems,
            "assumptions": result.assumptions,
            "unrecognised": result.unrecognised,
            "verdict": judge(result),
            "checks": result.checks,
            "findings": [finding_document(each) for each in result.findings],
            "errors": result.errors,
        }
    )


def plain(document: dict[str, Any]) -> dict[str, Any]:
    """Return the document with only JSON's own types in it."""
    decoded: dict[str, Any] = orjson.loads(_encode(document))
    return decoded


def dumps(document: object) -> str:
    text = _encode(document).decode()
    return _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _encode(document: object) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z
    return orjson.dumps(document, default=msgspec.to_builtins, option=options)


def finding_document(finding: Finding) -> dict[str, Any]:
    """Return a finding with the fields that the JSON output has."""
    return {
        "id": finding.id,
        "fingerprint": finding.fingerprint,
        "rule": finding.rule,
        "severity": finding.severity,
        "confidence": finding.confidence,
        "title": finding.title,
        "why": finding.why,
        "ruled_out": finding.ruled_out,
        "subject": finding.subject,
        "start": finding.start,
        "end": finding.end,
        "ongoing": finding.ongoing,
        "facts": dict(finding.facts),
        "evidence": [asdict(item) for item in finding.citations],
        "chain": finding.chain,
        "changes_before": finding.changes_before,
        "folded": finding.folded,
        "caused_by": finding.caused_by,
        "because": finding.because,
        "baselined": finding.baselined,
        "advice": finding.advice,
    }
