"""`Case`: the tables, findings and reports of one analysis."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

import polars as pl
from polars.io.plugins import register_io_source

from analyzer.api.finding import Finding
from analyzer.atomic import write_atomically
from analyzer.engine.error_digest import error_entries
from analyzer.engine.plan import Plan
from analyzer.engine.query import explained, plan_query
from analyzer.engine.result import Assumption, Check, Cluster, Counts, Coverage, Problem, Result
from analyzer.engine.timeline import TimelineFilter, timeline_with_findings
from analyzer.gate.baseline import write_baseline
from analyzer.gate.verdict import Verdict, judge
from analyzer.kinds import MACHINES, NODES, OBJECTS, PODS
from analyzer.outputs import check_output
from analyzer.parsers.pipeline import ParsedInput
from analyzer.parsers.text_columns import ALL_TEXT_COPIED
from analyzer.render.formats import ErrorFormat, Format, format_of, render, render_errors
from analyzer.render.json import as_document
from analyzer.render.text.screen import Screen
from analyzer.schema.error_digest import ERRORS
from analyzer.schema.findings import FINDINGS, TIMELINE
from analyzer.schema.goroutines import GOROUTINES, LOCK_WAITS, STACK_FRAMES
from analyzer.schema.logs import LOGS
from analyzer.schema.objects import EVENTS
from analyzer.schema.outages import NODE_OUTAGES
from analyzer.schema.table import Table
from analyzer.signals.locks import lock_waits
from analyzer.signals.nodes import node_outages
from analyzer.tables import Tables
from analyzer.zones import parse_user_time

# What only one method needs, and is slow to import, is imported there.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from analyzer.api.why import Why
    from analyzer.redaction import Redactor
    from analyzer.signals.stacks import StackView


class Case:
    """What was read from one cluster's files, and what the rules found. `analyzer.load` makes it.

    docs/tables.md lists the columns of every table. A table with no source is empty.
    """

    def __init__(
        self, parsed: ParsedInput, tables: Tables, result: Result, plan: Plan, errors: pl.DataFrame
    ) -> None:
        self._parsed, self._tables, self._result, self._plan = parsed, tables, result, plan
        # Resolved now, since the working folder may change before a report is written.
        self._input_paths = [os.path.realpath(x.path) for x in result.inputs if x.path != "-"]
        self.findings: list[Finding] = [Finding._of(each) for each in result.findings]
        self.errors: pl.DataFrame = errors
        """Errors and Warning events by cause, whether or not a finding covers them."""
        self.checks: list[Check] = list(result.checks)
        self.problems: list[Problem] = list(result.problems)
        self.assumptions: list[Assumption] = list(result.assumptions)
        self.cluster: Cluster = result.cluster
        self.counts: Counts = result.counts
        self.coverage: list[Coverage] = list(result.coverage)
        """The periods for which each kind of source has data."""
        self.is_year_unknown: bool = parsed.time_resolver.is_year_unknown
        """True if no input states a year, so that the times have one that stands in for it."""
        self.verdict: Verdict = judge(result)

    @property
    def events(self) -> pl.DataFrame:
        return self._tables[EVENTS]

    @property
    def nodes(self) -> pl.DataFrame:
        return self._tables[NODES]

    @property
    def machines(self) -> pl.DataFrame:
        return self._tables[MACHINES]

    @property
    def pods(self) -> pl.DataFrame:
        return self._tables[PODS]

    @property
    def objects(self) -> pl.DataFrame:
        return self._tables[OBJECTS]

    @property
    def goroutines(self) -> pl.DataFrame:
        return self._tables[GOROUTINES]

    @property
    def stack_frames(self) -> pl.DataFrame:
        return self._tables[STACK_FRAMES]

    @property
    def lock_waits(self) -> pl.DataFrame:
        return lock_waits(self._tables)

    @property
    def node_outages(self) -> pl.DataFrame:
        return node_outages(self._tables)

    @property
    def logs(self) -> pl.LazyFrame:
        """Every line of every log. Each query reads the input again, a block at a time."""

        def batches(
            columns: list[str] | None, keep: pl.Expr | None, most: int | None, _: int | None
        ) -> Iterator[pl.DataFrame]:
            for lines in self._parsed.log_lines():
                if most is not None:
                    lines = lines.head(most)
                    most -= len(lines)
                if keep is not None:
                    lines = lines.filter(keep).with_columns(ALL_TEXT_COPIED)
                yield lines if columns is None else lines.select(columns)
                if most == 0:
                    return

        return register_io_source(batches, schema=LOGS.schema)

    def timeline(
        self,
        *,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        nodes: Iterable[str] = (),
        sources: Iterable[str] = (),
        namespace: str | None = None,
        object: str | None = None,
    ) -> pl.DataFrame:
        """Return what happened when. Rows of source `coverage` give each source's period.

        `object`, such as `deploy/web`, keeps that object, what it owns and what it waits for.
        """
        period = parse_user_time(since, self._plan.zone), parse_user_time(until, self._plan.zone)
        wanted = TimelineFilter(*period, _list(nodes), _list(sources), namespace, object)
        return timeline_with_findings(self._tables, self.findings, wanted, self._plan.kinds)

    def why(self, object: str, *, namespace: str | None = None, redact: bool = False) -> "Why":
        """Follow one object, such as `deploy/web`, to what holds it up.

        Raises `UsageError`, with the nearest names, if the input does not show the object.
        """
        from analyzer.api.why import Why
        from analyzer.engine.why import answer_why

        answer = answer_why(self._tables, self._plan, self._result.findings, object, namespace)
        if redact:
            answer = self._redactor(self._result).answer(answer)
        return Why(**{**vars(answer), "findings": tuple(map(Finding._of, answer.findings))})

    def stacks(
        self, *, states: Iterable[str] = (), min_minutes: int | None = None, text: str | None = None
    ) -> "StackView":
        """Return what `whystuck goroutines` shows: the locks, the stacks and their growth."""
        from analyzer.signals.stacks import stack_view

        return stack_view(self._tables, states=_list(states), min_minutes=min_minutes, text=text)

    @overload
    def sql(self, query: str, *, lazy: Literal[False] = False) -> pl.DataFrame: ...
    @overload
    def sql(self, query: str, *, lazy: Literal[True]) -> pl.LazyFrame: ...
    def sql(self, query: str, *, lazy: bool = False) -> pl.DataFrame | pl.LazyFrame:
        """Run Polars SQL over the tables. With `lazy`, the result need not fit in memory."""
        planned = plan_query(query, self._rows_of, self._plan.kinds)
        with explained(query, self._plan.kinds):
            return planned if lazy else planned.collect()

    def plot(self) -> "Figure":
        """Draw the timeline as a matplotlib figure. Periods with no data are hatched."""
        from analyzer.render.plots import plot_timeline

        return plot_timeline(self._result, self.timeline())

    def to_dict(self, *, redact: bool = False) -> dict[str, Any]:
        """Return what `--format json` prints."""
        return as_document(self._shown(redact))

    def render(
        self,
        format: Format = "text",
        *,
        redact: bool = False,
        all: bool = False,
        width: int = 100,
        colour: bool = False,
    ) -> str:
        """Return the result as `text`, `json`, `markdown`, `junit` or `html`.

        `all` is the option `--all`. `width` and `colour` are for `text`.
        """
        result, timeline = self._page(redact) if format == "html" else (self._shown(redact), None)
        return render(result, format, timeline, Screen(width, colour=colour), everything=all)

    def render_errors(
        self,
        format: ErrorFormat = "text",
        *,
        redact: bool = False,
        all: bool = False,
        width: int = 100,
        colour: bool = False,
    ) -> str:
        """Return what `whystuck errors` prints, as `text`, `json` or `csv`."""
        result = replace(self._result, errors=error_entries(self.errors))
        if redact:
            result = self._redactor(self._result).result(result)
        return render_errors(result, format, Screen(width, colour=colour), everything=all)

    def report(self, path: str | os.PathLike[str], *, redact: bool = False) -> None:
        """Write the result in the format that the extension names: .json, .md, .xml or .html.

        Raises `UsageError` if that would replace a file of the input.
        """
        in_use = [*self._input_paths, self._result.gate.baseline]
        check_output(path, filter(None, in_use), replaces="report")
        write_atomically(path, self.render(format_of(path), redact=redact).encode())

    def write_baseline(self, path: str | os.PathLike[str], *, redact: bool = False) -> None:
        """Accept the findings, so that `load(..., baseline=path)` does not fail on them."""
        check_output(path, self._input_paths, replaces="baseline")
        write_baseline(path, self._shown(redact), inherit=self._result.gate.baseline)

    def __repr__(self) -> str:
        alarms = sum(each.is_alarm for each in self.findings)
        return (
            f"<Case of {self.counts.files} files: {len(self.findings)} findings, {alarms} alarms>"
        )

    def _repr_html_(self) -> str:
        from analyzer.render.html.cards import case_card

        return case_card(self._result)

    def _rows_of(self, table: Table) -> pl.DataFrame | pl.LazyFrame:
        if table is FINDINGS:
            return table.frame(
                {**vars(each), "node": each.subject.node, "caused_by": [*each.caused_by]}
                for each in self.findings
            )
        derived: dict[Table, Callable[[], pl.DataFrame | pl.LazyFrame]] = {
            LOGS: lambda: self.logs,
            ERRORS: lambda: self.errors,
            TIMELINE: self.timeline,
            LOCK_WAITS: lambda: self.lock_waits,
            NODE_OUTAGES: lambda: self.node_outages,
        }
        return derived[table]() if table in derived else self._tables[table]

    def _shown(self, redact: bool) -> Result:
        return self._redacted if redact else self._result

    @cached_property
    def _redacted(self) -> Result:
        return self._redactor(self._result).result(self._result)

    def _page(self, redact: bool) -> tuple[Result, pl.DataFrame]:
        """Return what only the HTML report shows: the inputs' checksums, and the timeline."""
        digest = self._parsed.inputs.digest
        inputs = tuple(replace(each, sha256=digest(each.path)) for each in self._result.inputs)
        result, timeline = replace(self._result, inputs=inputs), self.timeline()
        if not redact:
            return result, timeline
        redactor = self._redactor(result)
        return redactor.result(result), redactor.frame(timeline)

    def _redactor(self, result: Result) -> "Redactor":
        from analyzer.redaction import Redactor

        return Redactor(self._tables, result)


def _list(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
