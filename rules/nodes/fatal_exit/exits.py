"""Find the runs that ended in a fatal line, and whether each program ran again."""

import polars as pl

from analyzer.rulekit import Limits, Message, Row, Tables
from analyzer.schema.inputs import FILES
from analyzer.schema.run_ends import EXIT_FORMS, RUN_ENDS
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.pod_logs import log_ends
from analyzer.signals.streams import of_log

# After these the logger itself exits. Other programs also write FATAL when one request fails.
_SURE = (
    r'(?:^| )F\d{4} \d\d:|\blevel=fatal|"level": ?"fatal"| C \| |\] "command failed" err=|FATA\['
)
NOT_A_FAULT = (
    r"leader ?election lost|stopped leading|lost (?:master|lease|leader)|context canceled"
    r"|http: Server closed|(?i:received|caught|got) (?:signal|SIGTERM|SIGINT)"
    # The verdicts of openshift-install, which `install-failed` explains.
    r'|Bootstrap failed to complete(?:[:"]|$)|failed to fetch (?:Cluster: failed to|Terraform Var)'
    r'|failed to initialize the cluster: |(?:msg="|FATAL )waiting for Kubernetes API'
)
_GO_CRASH = r"^(?:panic|fatal error): "
# Other goroutines can still log, and old klog repeats a fatal line for each level.
_MOST_LINES_AFTER_FATAL, _MOST_LINES_AFTER_OTHER = 8, 2

# A fatal klog line begins with F and the date. A shorter literal, such as `F01`, would be found in
# hexadecimal ids too, and make such a file count as a log.
_KLOG_FATAL_STARTS = [f"F{month:02}{day:02} " for month in range(1, 13) for day in range(1, 32)]

FATAL_LINE = Message(
    "fatal-line",
    (*_KLOG_FATAL_STARTS, "level=fatal", '"level":"fatal"'),
    where=r'^(?:F\d{4} \d\d:|\{"level":"fatal"|time=\S+ level=fatal)',
    unless=NOT_A_FAULT,
    fields={"message": r"^F[^\]]+\] (.*)|(.+)"},
    most_rows=1000,
)
"""Shows the earlier exits in a file to which each new run appends."""
_PLACE = ["path", "line", "stream"]  # One line of an export may hold the logs of many pods.


def find_exits(tables: Tables, limits: Limits) -> list[list[Row]]:
    """Return the exits of each program in time order.

    `is_sure` says that the logger exits after such a line, and `has_recovered` that the program's
    log went on for a while after its last exit.
    """
    ends = _at_ends(tables)
    if ends.is_empty() and tables.are_empty(FATAL_LINE):
        return []
    rows = pl.concat([ends.lazy(), _before_restarts(tables, limits)], how="diagonal_relaxed")
    rows = rows.unique(_PLACE, keep="first", maintain_order=True)
    # A unit's journal and its host's whole journal hold the same exit.
    is_copy = ~pl.struct("stream", "pid", "time").is_first_distinct()
    rows = rows.filter(~(pl.col("in_journal") & pl.col("time").is_not_null() & is_copy))
    rows = _without_judged_pods(tables, rows)
    ran_on = (of_log(tables, "end") - pl.max("time").over("stream")).dt.total_seconds()
    rows = rows.with_columns(
        has_recovered=(ran_on > limits["recovered"]).fill_null(False),
        program=pl.coalesce("component", "pod", "workload", "stream"),
    )
    program = ("namespace", "program")
    # The exits that it recovered from say nothing about those that it did not.
    rows = rows.filter(pl.col("has_recovered") == pl.col("has_recovered").all().over(program))
    groups = rows.sort("time", "path", "line").collect(engine="in-memory").partition_by(*program)
    return [[*group.rows(named=True)] for group in groups]


def _at_ends(tables: Tables) -> pl.DataFrame:
    """Return the ends of runs that are a program's own last words about a fault."""
    if (ends := tables.where(RUN_ENDS, pl.col("form").is_in(EXIT_FORMS))).is_empty():
        return ends
    files = tables[FILES]["path", "kind"].lazy().filter(pl.col("kind").str.contains("log|dump"))
    of_logs = ends.lazy().join(files, on="path", maintain_order="left")
    is_asked_for = pl.coalesce("pod", "workload").is_not_null()
    message, is_sure = pl.col("message"), pl.col("is_sure")
    most_after = pl.when(is_sure).then(_MOST_LINES_AFTER_FATAL).otherwise(_MOST_LINES_AFTER_OTHER)
    last_words = of_logs.with_columns(is_sure=pl.col("text").str.contains(_SURE), count=1).filter(
        pl.col("lines_after") <= most_after,
        ~message.str.contains(f"{NOT_A_FAULT}|{_GO_CRASH}"),
        pl.col("component").ne_missing("kernel"),
        # In a paste, a plain error is more often that of a command such as etcdctl.
        is_sure | is_asked_for | pl.col("in_journal") | ~pl.col("kind").str.contains("paste"),
        # Scripts go on after a command fails.
        (pl.col("form") != "shell") | ~pl.col("in_journal"),
    )
    return last_words.collect(engine="in-memory")


def _before_restarts(tables: Tables, limits: Limits) -> pl.LazyFrame:
    """Return repeated fatal lines of plain files. An operator that quotes some keeps one pid."""
    rows = tables[FATAL_LINE].lazy().filter(pl.col("pod").is_null())
    in_journals = tables[RUN_ENDS].filter("in_journal")["path"].implode()
    is_new_run = pl.col("pid").is_null() | pl.col("pid").is_first_distinct().over("path")
    return (
        rows.filter(is_new_run, ~pl.col("path").is_in(in_journals))
        .filter(pl.sum("count").over("path") >= limits["repeated"])
        .with_columns(form=pl.lit("fatal"), is_sure=True, in_journal=False)
    )


def _without_judged_pods(tables: Tables, rows: pl.LazyFrame) -> pl.LazyFrame:
    """Drop the logs of pods whose state says more. A failed pod without an owner has no rule."""
    graph = blocker_graph(tables)
    judged = [
        [end[column] for column in _PLACE]
        for pod in graph.snapshot.objects
        if pod.kind == "Pod" and (pod.row or pod in graph.waits)
        if pod in graph.waits or pod.owner or pod["phase"] not in ("Failed", "Error")
        for end in log_ends(pod, None)
    ]
    places = pl.LazyFrame(judged, tables[RUN_ENDS][_PLACE].schema, orient="row")
    return rows.join(places, on=_PLACE, how="anti", nulls_equal=True, maintain_order="left")
