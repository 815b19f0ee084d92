"""Keep, for each run of a program, the line that says why it ended."""

import re
from collections.abc import Collection

import polars as pl

from analyzer.credentials import head
from analyzer.parsers.logs.batches import Batch
from analyzer.parsers.logs.failure_lines import failure_lines, last_lines
from analyzer.parsers.logs.file_sections import Tracks
from analyzer.schema.logs import TEXT_CHARACTERS
from analyzer.schema.run_ends import EXIT_FORMS, RUN_ENDS
from analyzer.zones import MONTH_PATTERN

_CANDIDATES_PER_CHOICE = 20_000
_MOST_RUNS = 100  # Of one program on one host. A unit that restarts every second has thousands.

_JOURNAL_LINE = (
    rf"^ {{0,8}}(?:{MONTH_PATTERN} +[0-9]+ [0-9:.]+|[0-9-]{{10}}T[^ ]+) "
    r"[A-Za-z0-9_.-]+ (?:[^ \[]+\[[0-9]+\]|kernel|kubelet|systemd): "
)
_TOOL = r"(?:oc|omc|omg|kubectl|k)(?:\.exe)? "
_LOGS_COMMAND = rf"(?:^|[ `]){_TOOL}((?:-[^ ]+ (?:[^ -][^ ]* )?)*logs [^|;&>`]*)"
_OTHER_COMMAND = rf"^ *(?:(?:\[[^\]]+\] ?|[^ ]*)[$#%>] +)?{_TOOL}[a-z-]"
_SHELL_PROMPT = r"^ *(?:\$|(?:\[[^\]]+@[^\]]+\] ?|[A-Za-z0-9_.-]+@[^ ]+)[$#])(?: +[a-z./]| *$)"
_PROMPT = f"{_OTHER_COMMAND}|{_SHELL_PROMPT}"
_OPTION_WITH_VALUE = re.compile(
    r"(?<!\S)(-[cnl]|--(?:container|namespace|selector|tail|since(?:-time)?|context|kubeconfig))"
    r"[ =]+(\S+)"
)
_NO_TEXT = pl.lit(None, pl.String)
_ASKED = pl.Schema(
    {
        **dict.fromkeys(("command", "namespace", "pod", "container", "workload"), pl.String()),
        "is_previous": pl.Boolean(),
    }
)


def end_candidates(batch: Batch, lines: pl.DataFrame) -> pl.DataFrame:
    """Return the lines of a batch that may say why a run ended."""
    lines = lines.select(
        "track", "line", "raw", section=pl.lit(0, pl.Int64), command=_NO_TEXT, process=_NO_TEXT
    )
    containers = [each.number for each in batch.tracks if each.origin.log and each.origin.pod]
    is_one_run = pl.col("track").is_in(containers)
    others = lines.filter(~is_one_run)
    if not others.is_empty():
        others = _by_command(others, batch.sure_logs).with_columns(process=_process())
        lines = pl.concat([lines.filter(is_one_run), others])
    found = last_lines(lines.with_columns(run=pl.struct("track", "section", "process").hash()))
    # Adding to a text copies it, which frees the batch.
    return found.with_columns(
        head(pl.col("raw"), TEXT_CHARACTERS) + "", pl.col("process", "command") + ""
    )


def _process() -> pl.Expr:
    """Return `host tag[pid]` of a journal's line. Slicing is much faster than a pattern's group."""
    line = pl.when(pl.col("raw").str.contains(_JOURNAL_LINE)).then("raw").str
    in_time = len("Jan 02 15:04:05")
    length = (line.find(": ", literal=True).cast(pl.Int64) - in_time).clip(0)
    return line.slice(in_time, length).str.strip_chars_start("0123456789:.+-TZ")


def _by_command(lines: pl.DataFrame, sure_logs: Collection[int]) -> pl.DataFrame:
    """Start a `section` at each prompt. Of what kubectl prints, keep only logs."""
    raw, prompt = pl.col("raw"), pl.col("prompt")
    # One pattern for all of these would take four times as long.
    text = pl.when(~pl.col("track").is_in(sure_logs)).then(raw)
    mentions_logs = pl.when(text.str.contains(" logs ", literal=True)).then(raw)
    is_command = text.str.contains(_PROMPT) | mentions_logs.str.contains(_LOGS_COMMAND)
    prompts = lines.select(prompt=pl.when(is_command).then(raw))
    if not prompts["prompt"].count():
        return lines
    section = pl.when(prompt.is_not_null()).then("line").forward_fill().over("track")
    is_other = prompt.str.contains(_OTHER_COMMAND) & ~prompt.str.contains(_LOGS_COMMAND)
    return (
        lines.hstack(prompts)
        .with_columns(
            section=section.fill_null(0), command=prompt.str.extract(_LOGS_COMMAND), other=is_other
        )
        .with_columns(pl.col("command", "other").first().over("track", "section"))
        .filter(prompt.is_null(), ~pl.col("other").fill_null(False))
        .drop("prompt", "other")
    )


class RunEnds:
    """Merges the candidates of all batches. Those of one track must arrive in order."""

    def __init__(self) -> None:
        self._candidates: list[pl.DataFrame] = []
        self._chosen: list[pl.DataFrame] = []

    def add(self, candidates: pl.DataFrame) -> None:
        self._candidates.append(candidates.with_columns(batch=len(self._candidates)))
        if sum(map(len, self._candidates)) >= _CANDIDATES_PER_CHOICE:
            self._choose()

    def frame(self, tracks: Tracks) -> pl.DataFrame:
        self._choose()
        if not self._chosen:
            return RUN_ENDS.frame()
        rows = tracks.attribute(self._chosen[0])
        asked = pl.DataFrame(map(_asked_for, rows["command"].drop_nulls().unique()), _ASKED)
        rows = rows.join(asked, on="command", how="left", suffix="_asked").with_columns(
            *(pl.coalesce(f"{x}_asked", x).alias(x) for x in ("namespace", "pod", "container")),
            text="raw",
            in_journal=pl.col("process").is_not_null(),
            is_previous=pl.col("is_previous").fill_null(
                pl.col("path").str.contains(r"(?i)prev(?:ious)?(?:[._-][^/]*)?$")
            ),
        )
        return RUN_ENDS.conform(rows).sort("path", "line")

    def _choose(self) -> None:
        if not any(map(len, self._candidates)):
            return
        # Batches overlap, so the last one that holds a run holds its end.
        batch = pl.col("batch")
        candidates = pl.concat(self._candidates, how="diagonal")
        chosen = failure_lines(candidates.filter(batch == batch.max().over("run")))
        newest_first = pl.col("line").rank("ordinal", descending=True).over("track", "host", "tag")
        self._candidates = []
        self._chosen = [
            pl.concat([*self._chosen, chosen], how="diagonal")
            .unique("run", keep="last", maintain_order=True)
            .filter(pl.col("form").is_not_null() | pl.col("process").is_null())
            .filter(pl.col("process").is_null() | (newest_first <= _MOST_RUNS))
        ]


def failed_logs(ends: pl.DataFrame) -> set[str]:
    """Return the files that end in a failure, and that a name or a command calls a log."""
    is_named = pl.coalesce("pod", "workload").is_not_null() | pl.col("path").str.ends_with(".log")
    return set(ends.filter(is_named, pl.col("form").is_in(EXIT_FORMS))["path"])


def _asked_for(command: str) -> dict[str, object]:
    """Return whose log the arguments of `kubectl logs` ask for."""
    options = dict(_OPTION_WITH_VALUE.findall(command))
    words = _OPTION_WITH_VALUE.sub("", command).split()
    _, target, container, *_ = *(x for x in words if not x.startswith("-")), "", ""
    kind, _, name = target.rpartition("/")
    is_pod = kind in ("", "po", "pod", "pods")
    return {
        "command": command,
        "namespace": options.get("-n") or options.get("--namespace"),
        "pod": name.rstrip(":.,") or None if is_pod else None,
        "container": options.get("-c")
        or options.get("--container")
        or (container if words[-1] == container and container[-1].isalnum() else None),
        "workload": None if is_pod else name,
        "is_previous": not {"-p", "--previous", "--previous=true"}.isdisjoint(words),
    }
