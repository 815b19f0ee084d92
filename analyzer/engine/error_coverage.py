"""Say which finding covers each occurrence of an error."""

from collections.abc import Sequence
from datetime import datetime, timedelta

import polars as pl

from analyzer.engine.registry import LoadedRule
from analyzer.engine.result import Finding
from analyzer.parsers.logs.error_causes import error_causes, error_message
from analyzer.parsers.logs.lines import parse_lines
from analyzer.schema.detection import ObjectState, Subject
from analyzer.schema.table import TIME
from analyzer.signals.hosts import Hosts
from analyzer.tables import messages_of

_MARGIN = timedelta(minutes=2)  # Errors begin a little before a finding, and end a little after.
_HOST_AND_DOMAIN = r"^([^.]*[^0-9.][^.]*)\..*"  # An IP address does not match.


def covered_by(findings: Sequence[Finding], rules: Sequence[LoadedRule], hosts: Hosts) -> pl.Expr:
    """Return, for rows of `occurrences`, the id of the first of the findings that covers each."""
    rule_of = {each.rule.id: each for each in rules}
    quoted_causes = _quoted_causes(findings)
    ids = (
        pl.when(_covers(each, rule_of[each.rule], quoted_causes[each.id], hosts)).then(
            pl.lit(each.id)
        )
        for each in findings
    )
    return pl.coalesce(*ids, pl.lit(None, pl.String))


def overlaps(start: datetime | None, end: datetime | None) -> pl.Expr:
    """Match the rows that may lie in a period. Either end, and a row's time, may be unknown."""
    # No constant for a missing end: Polars fails to filter a large frame by constants alone.
    is_outside = (pl.col("last_time") < pl.lit(start, TIME)) | (pl.col("time") > pl.lit(end, TIME))
    return ~is_outside.fill_null(False)


def _covers(finding: Finding, rule: LoadedRule, causes: list[int], hosts: Hosts) -> pl.Expr:
    is_known = pl.col("cause").is_in(pl.Series(causes, dtype=pl.UInt64).implode())
    is_cited = _is_cited(finding)
    # An event from YAML or JSON is cited without its text.
    is_known |= pl.col("cause").is_in(pl.col("cause").filter(is_cited, level="event").implode())
    literals = [text for each in messages_of(rule.rule.reads) for text in each.literals]
    literals += rule.sheet.explains_errors
    # The rules for stuck objects share their messages, so those say nothing about one finding.
    if literals and finding.start and not (finding.chain and finding.ongoing):
        is_known |= pl.col("text").str.contains_any(literals).fill_null(False)
    if finding.subject.kind == "Node" and finding.subject.node and not finding.folded:
        others = nodes if isinstance(nodes := finding.facts.get("nodes"), list | tuple) else ()
        is_known &= _is_on([finding.subject.node, *filter(None, others)], hosts)
    if finding.is_alarm or finding.ongoing:
        is_known |= _is_about_objects(finding)
    return is_known & _is_during(finding) | is_cited


def _quoted_causes(findings: Sequence[Finding]) -> dict[str, list[int]]:
    """Return for each finding's id the causes of the lines that it quotes."""
    causes: dict[str, list[int]] = {each.id: [] for each in findings}
    quotes = [(each.id, x.text) for each in findings for x in each.citations if x.text]
    if quotes:
        rows = pl.DataFrame(quotes, {"id": pl.String, "raw": pl.String}, orient="row")
        messages = parse_lines(rows, ("message",)).select(error_message(pl.col("message")))
        for finding_id, cause in zip(rows["id"], error_causes(messages.to_series()), strict=True):
            causes[finding_id].append(cause)
    return causes


def _is_cited(finding: Finding) -> pl.Expr:
    places = (
        (pl.col("line") == each.line) & (pl.col("path") == each.path)
        for each in finding.citations
        if each.line
    )
    return pl.any_horizontal(False, *places)


def _is_on(nodes: Sequence[str], hosts: Hosts) -> pl.Expr:
    """Match the rows of these nodes, and those of no known node.

    Domains are ignored: a node that never joined has no object to link its two names.
    """
    names = pl.lit(pl.Series([hosts.name(str(each)) for each in nodes]))
    wanted = names.str.replace(_HOST_AND_DOMAIN, "${1}").implode()
    return pl.col("node").str.replace(_HOST_AND_DOMAIN, "${1}").is_in(wanted).fill_null(True)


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
    return overlaps(start and start - _MARGIN, end and end + _MARGIN)
