"""Keep, for each run of a program, the line that says why it ended."""

import polars as pl

from analyzer.credentials import head
from analyzer.parsers.logs import kubectl_logs
from analyzer.parsers.logs.failure_lines import failure_lines, last_lines
from analyzer.parsers.logs.tracks import Tracks, attributed
from analyzer.parsers.text_columns import ALL_TEXT_COPIED, key_of
from analyzer.schema.logs import TEXT_CHARACTERS
from analyzer.schema.run_ends import EXIT_FORMS, RUN_ENDS
from analyzer.zones import MONTH_PATTERN

_CANDIDATES_PER_CHOICE = 10_000
_MOST_RUNS = 100  # Of one program on one host. A unit that restarts every second has thousands.
_JOURNAL_LINE = (
    rf"^ {{0,8}}(?:{MONTH_PATTERN} +[0-9]+ [0-9:.]+|[0-9-]{{10}}T[^ ]+) "
    r"[A-Za-z0-9_.-]+ (?:[^ \[]+\[[0-9]+\]|kernel|kubelet|systemd): "
)
_PREVIOUS_LOG = r"(?i)prev(?:ious)?(?:[._-][^/]*)?$"


def end_candidates(lines: pl.DataFrame) -> pl.DataFrame:
    """Return the lines of a batch that may say why a run ended."""
    no_text = pl.lit(None, pl.String)
    lines = lines["track", "line", "raw", "is_log", "is_container"].with_columns(
        section=pl.lit(0, pl.Int64), command=no_text, process=no_text, run=pl.col("track").hash()
    )
    # A container's log is one run. Any other file may hold the output of commands, or a journal.
    if not lines["is_container"].all():
        others = lines.filter(~pl.col("is_container"))
        if not others["is_log"].all():
            others = kubectl_logs.by_command(others)
        others = others.with_columns(process=_process())
        others = others.with_columns(run=key_of("track", "section", "process"))
        lines = pl.concat([lines.filter("is_container"), others])
    found = last_lines(lines["track", "line", "raw", "command", "process", "run"])
    return found.with_columns(head(pl.col("raw"), TEXT_CHARACTERS)).with_columns(ALL_TEXT_COPIED)


def _process() -> pl.Expr:
    """Return `host tag[pid]` of a journal's line. Slicing is much faster than a pattern's group."""
    raw = pl.col("raw").str
    in_time = len("Jan 02 15:04:05")
    length = (raw.find(": ", literal=True).cast(pl.Int64) - in_time).clip(0)
    process = raw.slice(in_time, length).str.strip_chars_start("0123456789:.+-TZ")
    return pl.when(raw.contains(_JOURNAL_LINE)).then(process)


class RunEnds:
    """Merges the candidates of all batches. Those of one track must arrive in order."""

    def __init__(self) -> None:
        self._candidates: list[pl.DataFrame] = []
        self._chosen = pl.DataFrame()

    def add(self, candidates: pl.DataFrame) -> None:
        """Add the candidates of the next batch."""
        self._candidates.append(candidates.with_columns(batch=len(self._candidates)))
        if sum(map(len, self._candidates)) >= _CANDIDATES_PER_CHOICE:
            self._choose()

    def frame(self, tracks: Tracks) -> pl.DataFrame:
        """Return the rows of `RUN_ENDS`."""
        self._choose()
        if self._chosen.is_empty():
            return RUN_ENDS.frame()
        rows = attributed(self._chosen, tracks.table())
        asked = kubectl_logs.targets(rows["command"])
        rows = rows.join(asked, on="command", how="left", suffix="_asked").with_columns(
            *(pl.coalesce(f"{x}_asked", x).alias(x) for x in ("namespace", "pod", "container")),
            text="raw",
            in_journal=pl.col("process").is_not_null(),
            is_previous=pl.coalesce("is_previous", pl.col("path").str.contains(_PREVIOUS_LOG)),
        )
        return RUN_ENDS.conform(rows).sort("path", "line")

    def _choose(self) -> None:
        waiting, self._candidates = self._candidates, []
        if not any(map(len, waiting)):
            return
        # Batches overlap, so the last one that holds a run holds its end.
        batch = pl.col("batch")
        chosen = failure_lines(pl.concat(waiting).filter(batch == batch.max().over("run")))
        chosen = chosen.drop("body").with_columns(ALL_TEXT_COPIED)
        newest_first = pl.col("line").rank("ordinal", descending=True).over("track", "host", "tag")
        self._chosen = (
            pl.concat([self._chosen, chosen], how="diagonal")
            .unique("run", keep="last", maintain_order=True)
            .filter(pl.col("form").is_not_null() | pl.col("process").is_null())
            .filter(pl.col("process").is_null() | (newest_first <= _MOST_RUNS))
        )


def failed_logs(ends: pl.DataFrame) -> set[str]:
    """Return the files that end in a failure, and that a name or a command calls a log."""
    if ends.is_empty():
        return set()
    is_named = pl.coalesce("pod", "workload").is_not_null() | pl.col("path").str.ends_with(".log")
    return set(ends.filter(is_named, pl.col("form").is_in(EXIT_FORMS))["path"])
