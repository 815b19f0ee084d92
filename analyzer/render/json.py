"""Write results as JSON. Fields may be added to a schema, but never changed or removed."""

import re
from typing import TYPE_CHECKING, Any

import msgspec
import orjson

from analyzer.engine.result import Finding, Result
from analyzer.gate.verdict import judge

if TYPE_CHECKING:
    from analyzer.engine.why import Answer

SCHEMA = 1

# JSON allows these bare, but a terminal would obey them.
_INVISIBLE = re.compile("[\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def result_fields(result: Result) -> dict[str, Any]:
    """Return what `whystuck analyze --format json` prints, for `dumps` or `plain`."""
    return {
        "schema": SCHEMA,
        "cluster": result.cluster,
        "counts": result.counts,
        "context": result.context,
        "coverage": result.coverage,
        "scope": result.scope,
        "problems": result.problems,
        "assumptions": result.assumptions,
        "unrecognised": result.unrecognised,
        "verdict": judge(result),
        "checks": result.checks,
        "findings": [_finding_fields(each) for each in result.findings],
        "errors": result.errors,
    }


def as_document(result: Result) -> dict[str, Any]:
    """Return `result_fields` with only JSON's own types in it."""
    return plain(result_fields(result))


def why_document(answer: "Answer") -> dict[str, Any]:
    """Return what `whystuck why --format json` prints."""
    findings = [_finding_fields(each) for each in answer.findings]
    return plain({"schema": SCHEMA, **vars(answer), "findings": findings})


def plain(document: dict[str, Any]) -> dict[str, Any]:
    """Return the document with only JSON's own types in it."""
    decoded: dict[str, Any] = orjson.loads(_encode(document))
    return decoded


def dumps(document: object) -> str:
    """Return a document as indented JSON that is safe to print."""
    text = _encode(document).decode()
    return _INVISIBLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _encode(document: object) -> bytes:
    options = orjson.OPT_INDENT_2 | orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(document, default=msgspec.to_builtins, option=options)


def _finding_fields(finding: Finding) -> dict[str, Any]:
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
        "evidence": finding.citations,
        "chain": finding.chain,
        "changes_before": finding.changes_before,
        "folded": finding.folded,
        "caused_by": finding.caused_by,
        "because": finding.because,
        "baselined": finding.baselined,
        "advice": finding.advice,
    }
