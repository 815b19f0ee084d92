"""Find the runs that ended in a fatal line, and whether each program ran again."""

import polars as pl

from analyzer.rulekit import ACTIVITY, Limits, Message, Row, Tables
from analyzer.schema.inputs import FILES
from analyzer.schema.run_ends import EXIT_FORMS, RUN_ENDS
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.exit_reasons import log_ends

# After these the logger itself exits. Other programs also write FATAL when one request fails.
_SURE = (
    r'(?:^| )F\d{4} \d\d:|\blevel=fatal|"level": ?"fatal"| C \| |\] "command failed" err=|FATA\['
)
_NOT_A_FAULT = (
    r"leader ?election lost|stopped leading|lost (?:master|lease|leader)|context canceled"
    r"|http: Server closed|(?i:received|caught|got) (?:signal|SIGTERM|SIGINT)"
)
_GO_CRASH = r"^(?:panic|fatal error): "
# Other goroutines can still log, and old klog repeats a fatal line for each level.
_MOST_LINES_AFTER_FATAL, _MOST_LINES_AFTER_OTHER = 8, 2

# A shorter literal would also be found in hexadecimal ids, and make such a file count as a log.
_KLOG_FATAL_STARTS = [f"F{month:02}{day:02} " for month in range(1, 13) for day in range(1, 32)]

FATAL_LINE = Message(
    "fatal-line",
    (*_KLOG_FATAL_STARTS, "level=fatal", '"level":"fatal"'),
    where=r'^(?:F\d{4} \d\d:|\{"level":"fatal"|time=\S+ level=fatal)',
    unless=_NOT_A_FAULT,
    fields={"message": r"^F[^\]]+\] (.*)|(.+)"},
    most_rows=1000,
)
"""Shows the earlier exits in a file to which each new run appends."""
_PLACE = ["path", "line", "stream"]  # One line of an export may hold the logs of many pods.


def find_exits(tables: Tables, limits: Limits) -> list[list[Row]]:
    """Return the exits of each program in time order, with `is_sure` and `has_recovered`."""
    ends = _at_ends(tables)
    if ends.is_empty() and tables[FATAL_LINE].is_empty():
        return []
    rows = pl.concat([ends, _before_restarts(tables, limits)], how="diagonal_relaxed")
    rows = rows.unique(_PLACE, keep="first", maintain_order=True)
    # A unit's journal and its host's whole journal hold the same exit.
    is_copy = ~pl.struct("stream", "pid", "time").is_first_distinct()
    rows = rows.filter(~(pl.col("in_journal") & pl.col("time").is_not_null() & is_copy))
    rows = _with_recovery(tables, _without_judged_pods(tables, rows), limits)
    rows = rows.with_columns(program=pl.coalesce("component", "pod", "workload", "stream"))
    program = ("namespace", "program")
    # The exits that it recovered from say nothing about those that it did not.
    rows = rows.filter(pl.col("has_recovered") == pl.col("has_recovered").all().over(program))
    groups = rows.sort("time", "path", "line").partition_by(*program)
    return [[*group.rows(named=True)] for group in groups]


def _at_ends(tables: Tables) -> pl.DataFrame:
    files = tables[FILES].select("path", "kind").filter(pl.col("kind").str.contains("log|dump"))
    ends = tables[RUN_ENDS].filter(pl.col("form").is_in(EXIT_FORMS)).join(files, on="path")
    is_asked_for = pl.coalesce("pod", "workload").is_not_null()
    message, is_sure = pl.col("message"), pl.col("is_sure")
    most_after = pl.when(is_sure).then(_MOST_LINES_AFTER_FATAL).otherwise(_MOST_LINES_AFTER_OTHER)
    return ends.with_columns(is_sure=pl.col("text").str.contains(_SURE), count=1).filter(
        pl.col("lines_after") <= most_after,
        ~message.str.contains(f"{_NOT_A_FAULT}|{_GO_CRASH}"),
        pl.col("component").ne_missing("kernel"),
        # In a paste, a plain error is more often that of a command such as etcdctl.
        is_sure | is_asked_for | pl.col("in_journal") | ~pl.col("kind").str.contains("paste"),
        # Scripts go on after a command fails.
        (pl.col("form") != "shell") | ~pl.col("in_journal"),
    )


def _before_restarts(tables: Tables, limits: Limits) -> pl.DataFrame:
    """Return repeated fatal lines of plain files. An operator that quotes some keeps one pid."""
    rows = tables[FATAL_LINE].filter(pl.col("pod").is_null())
    in_journals = tables[RUN_ENDS].filter("in_journal")["path"].implode()
    is_new_run = pl.col("pid").is_null() | pl.col("pid").is_first_distinct().over("path")
    return (
        rows.filter(is_new_run, ~pl.col("path").is_in(in_journals))
        .filter(pl.sum("count").over("path") >= limits["repeated"])
        .with_columns(form=pl.lit("fatal"), is_sure=True, in_journal=False)
    )


def _without_judged_pods(tables: Tables, rows: pl.DataFrame) -> pl.DataFrame:
    """Drop the logs of pods whose state says more. A failed pod without an owner has no rule."""
    graph = blocker_graph(tables)
    judged = [
        [end[column] for column in _PLACE]
        for pod in graph.snapshot.objects
        if pod.kind == "Pod" and (pod.row or pod in graph.waits)
        if pod in graph.waits or pod.owner or pod["phase"] not in ("Failed", "Error")
        for end in log_ends(pod, None)
    ]
    places = pl.DataFrame(judged, rows.select(_PLACE).schema, orient="row")
    return rows.join(places, on=_PLACE, how="anti", nulls_equal=True, maintain_order="left")


def _with_recovery(tables: Tables, rows: pl.DataFrame, limits: Limits) -> pl.DataFrame:
    """Add `has_recovered`: whether the stream went on for a while after its last exit."""
    ends = tables[ACTIVITY].group_by("stream").agg(log_end=pl.max("last_time"))
    lasted = (pl.col("log_end") - pl.max("time").over("stream")).dt.total_seconds()
    return rows.join(ends, on="stream", how="left", maintain_order="left").with_columns(
        has_recovered=(lasted > limits["recovered"]).fill_null(False)
    )
