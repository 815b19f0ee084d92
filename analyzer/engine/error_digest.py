"""List a case's errors, and say which finding covers each."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

import polars as pl

from analyzer.engine.clusters import split_by_cluster
from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import ErrorEntry, Finding
from analyzer.engine.runner import Settings
from analyzer.parsers.logs.error_causes import error_causes, error_message
from analyzer.parsers.logs.lines import parse_lines
from analyzer.schema.detection import ObjectState, Subject
from analyzer.schema.error_digest import ERRORS
from analyzer.schema.inputs import FILES
from analyzer.schema.table import TIME
from analyzer.signals.errors import occurrences, ranked_errors
from analyzer.signals.hosts import hosts
from analyzer.tables import Tables, messages_of

_MARGIN = timedelta(minutes=2)  # Errors begin a little before a finding, and end a little after.


def error_digest(
    tables: Tables, findings: Sequence[Finding], rules: Sequence[LoadedRule], settings: Settings
) -> pl.DataFrame:
    """Return the rows of `ERRORS` for the period that was asked for."""
    parts = [ERRORS.frame()]
    for part in split_by_cluster(tables):
        rows = occurrences(part).filter(_overlaps(settings.since, settings.until))
        if rows.is_empty():
            continue
        paths = set(part[FILES]["path"])
        own = [each for each in findings if any(x.path in paths for x in each.citations)]
        own.sort(key=lambda each: not each.is_alarm)
        covered_by = pl.coalesce(*_coverage(part, own, rules), pl.lit(None, pl.String))
        log_lines = part[FILES].filter(pl.col("copy_of").is_null())["log_lines"].sum()
        parts.append(ranked_errors(rows.with_columns(covered_by=covered_by), int(log_lines)))
    return pl.concat(parts).sort("lead", descending=True, maintain_order=True)


def error_entries(digest: pl.DataFrame) -> tuple[ErrorEntry, ...]:
    return tuple(
        ErrorEntry(**{**row, "sources": tuple(row["sources"]), "hosts": tuple(row["hosts"])})
        for row in digest.iter_rows(named=True)
    )


def _coverage(
    tables: Tables, findings: Sequence[Finding], rules: Sequence[LoadedRule]
) -> Iterator[pl.Expr]:
    """Yield for each finding its id for the occurrences that it covers, and null for the rest."""
    reads = {each.rule.id: each.rule.reads for each in rules}
    cited_causes = _cited_causes(findings)
    for finding in findings:
        literals = [text for each in messages_of(reads[finding.rule]) for text in each.literals]
        is_known = pl.col("cause").is_in(cited_causes.filter(id=finding.id)["cause"].implode())
        # The rules for stuck objects share their messages, so those say nothing about one finding.
        if literals and finding.start and not (finding.chain and finding.ongoing):
            is_known |= pl.col("text").str.contains_any(literals).fill_null(False)
        if finding.subject.kind == "Node" and (node := finding.subject.node) and not finding.folded:
            is_known &= (pl.col("node") == hosts(tables).name(node)).fill_null(True)
        if finding.is_alarm or finding.ongoing:
            is_known |= _is_about_objects(finding)
        fits = is_known & _is_during(finding)
        yield pl.when(fits | _is_cited(finding)).then(pl.lit(finding.id))


def _cited_causes(findings: Sequence[Finding]) -> pl.DataFrame:
    quotes = [(each.id, x.text) for each in findings for x in each.citations if x.text]
    rows = pl.DataFrame(quotes, {"id": pl.String, "raw": pl.String}, orient="row")
    messages = parse_lines(rows, ("message",)).select(error_message(pl.col("message")))
    return rows.with_columns(cause=error_causes(messages.to_series()))


def _is_cited(finding: Finding) -> pl.Expr:
    places = (
        (pl.col("line") == each.line) & (pl.col("path") == each.path)
        for each in finding.citations
        if each.line
    )
    return pl.any_horizontal(False, *places)


def _is_about_objects(finding: Finding) -> pl.Expr:
    """Return whether an event is about one of the finding's objects, or a line names one.

    A workload's name also stands for its pods, whose names begin with it.
    """
    objects: list[Subject | ObjectState] = [
        *(each.subject for each in finding.faults),
        *finding.chain,
    ]
    names = sorted({(each.kind, each.namespace or "", each.name) for each in objects if each.name})
    patterns = []
    for kind, *parts in names:
        namespace, name = map(pl.escape_regex, parts)
        if kind == "Machine":  # Its controller names it without a namespace.
            patterns += [rf'[ "/]{name}(?:[ ":,]|$)']
        elif namespace:
            own = rf"{name}(?:-[a-z0-9]+){{0,2}}"
            patterns += [rf"{namespace}/{own}(?:[^a-z0-9-]|$)", rf'[ "=]{own}_{namespace}[(_"]']
        else:
            patterns += [rf"^{pl.escape_regex(kind)}/(?:default/)?{name}$"]
    about = pl.when(level="event").then("stream").otherwise("text")
    return about.str.contains("|".join(patterns)) if patterns else pl.lit(False)


def _is_during(finding: Finding) -> pl.Expr:
    end = None if finding.ongoing else finding.end or finding.start
    # A finding's start may be only that of its latest attempt, so one of the present has no bounds.
    start = None if finding.ongoing and finding.chain else finding.start
    return _overlaps(start and start - _MARGIN, end and end + _MARGIN)


def _overlaps(start: datetime | None, end: datetime | None) -> pl.Expr:
    """Match the rows that may lie in a period. Either end, and a row's time, may be unknown."""
    # No constant for a missing end: Polars fails to filter a large frame by constants alone.
    is_outside = (pl.col("last_time") < pl.lit(start, TIME)) | (pl.col("time") > pl.lit(end, TIME))
    return ~is_outside.fill_null(False)
