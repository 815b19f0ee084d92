"""Read the steps that programs report in logs and events, and the pods that they name."""

from collections.abc import Iterator

import polars as pl

from analyzer.parsers import go_durations
from analyzer.parsers.regex_fields import Patterns
from analyzer.schema.objects import EVENTS
from analyzer.signals.drains import messages
from analyzer.signals.drains.controllers import CONTROLLERS, DAEMON_PHRASES, Step
from analyzer.signals.time_axis import on_time_axis, seconds_between
from analyzer.tables import Tables

_REASONS = {
    reason: (controller.name, step)
    for controller in CONTROLLERS.values()
    for step, reasons in controller.events.items()
    for reason in reasons
}


def steps_in_logs(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield the steps that controllers log, their refused evictions, and kubectl's output."""
    placed = {
        "source": pl.lit("log"),
        **on_time_axis(pl.col("time")),
        "last_at": pl.col("last_time").dt.epoch("us") / 1e6,
    }
    if not (lines := tables[messages.STEP]).is_empty():
        controller, step = _look_up("phrase", messages.PHRASES)
        own_node = pl.when(pl.col("phrase").is_in(DAEMON_PHRASES)).then("node")
        yield lines.with_columns(
            **placed,
            controller=controller,
            step=pl.when(pl.col("forced").is_null()).then(step).otherwise(pl.lit("finished")),
            machine=pl.coalesce("machine", pl.when(controller == "cluster-api").then("name")),
            node=pl.coalesce("target", own_node),
            stated=_seconds(pl.col("stated")),
            separate_drain=pl.col("separate_drain").is_not_null(),
        )
    if not (lines := tables[messages.EVICTION]).is_empty():
        controller, _ = _look_up("phrase", messages.PHRASES)
        stated = _seconds(pl.col("stated"))
        yield _refusals(
            lines.with_columns(**placed, controller=controller, node="target", stated=stated)
        )
    if not (lines := tables[messages.KUBECTL]).is_empty():
        is_start = pl.col("finished").is_null()
        yield lines.with_columns(
            **placed,
            controller=pl.lit("kubectl"),
            step=pl.when(is_start).then(pl.lit("started")).otherwise(pl.lit("finished")),
            node="target",
        )


def steps_in_events(tables: Tables) -> Iterator[pl.DataFrame]:
    """Yield the steps that events report, each with its `message`."""
    reason, message = pl.col("reason"), pl.col("message").fill_null("")
    events = tables.where(EVENTS, reason.is_in(list(_REASONS)))
    if events.is_empty():
        return
    controller, step = _look_up("reason", _REASONS)
    events = events.filter(
        (reason != "Deleted") | message.str.ends_with(" drained"),
        (step != "refused") | message.str.contains("drain node", literal=True),
        ~message.str.contains(messages.NOT_A_STEP),
    )
    repeats = step != "finished"
    first_time = pl.coalesce(pl.when(repeats).then("first_time"), "time")
    first_age = pl.coalesce(pl.when(repeats).then("first_age_seconds"), "age_seconds")
    start = on_time_axis(first_time, first_age)
    length = pl.coalesce(seconds_between(first_time, "time"), first_age - pl.col("age_seconds"))
    is_node = (pl.col("kind") == "Node") | (controller == "machine-config")
    # Older Karpenter releases report a refused eviction on a Node that has the name of the pod.
    is_pod = message.str.contains("violates a PDB") & message.str.contains(
        "/" + pl.col("name"), literal=True
    )
    yield events.with_columns(
        **start,
        source=pl.lit("event"),
        last_time="time",
        last_at=start["at"] + length,
        controller=controller,
        step=step,
        machine=pl.when(~is_node.fill_null(False)).then("name"),
        node=pl.when(is_node & ~is_pod).then("name"),
    )


def with_pod_steps(reports: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Yield the steps of events or objects, and then one for each pod that a message names."""
    if reports.is_empty():
        return
    captured = Patterns(reports["message"]).captured
    reports = reports.with_columns(stated=_seconds(captured(messages.STATED_LENGTH)))
    yield reports
    # Cluster API gives a line to each reason for which pods stay.
    lines = reports.with_columns(pl.col("message").str.split("\n")).explode("message")
    lines = lines.filter(pl.col("message").str.contains(r"[Pp]ods?\b|PDB|budget"))
    if not lines.is_empty():
        fields = {name: captured(pattern) for name, pattern in messages.EVICTION_FIELDS.items()}
        yield _refusals(lines.with_columns(**fields))


def _refusals(rows: pl.DataFrame) -> pl.DataFrame:
    """Return one `refused` step for each pod that a message names."""
    mentions = (
        rows.filter(pl.coalesce("pods", "budget").is_not_null())
        .with_columns(pl.col("pods").str.extract_all(messages.POD_MENTION))
        .explode("pods")
    )
    captured = Patterns(mentions["pods"]).captured
    budget = pl.col("budget").str.extract_groups("(?:(?<namespace>.*)/)?(?<name>.*)").struct
    is_slow = pl.col("pods").str.contains(messages.POD_IS_TERMINATING).fill_null(False)
    cause = pl.col("reason").replace_strict(messages.CAUSES, default=None)
    # A message about several pods does not say which of them the budget covers.
    is_only_pod = pl.struct("path", "line", "time", "budget").is_unique()
    return mentions.with_columns(
        step=pl.lit("refused"),
        pod_name=captured(messages.POD_NAME),
        pod_namespace=pl.coalesce(captured(messages.POD_NAMESPACE), budget["namespace"]),
        cause=pl.when(is_slow).then(pl.lit("slow-pod")).otherwise(cause),
        budget=pl.when(~is_slow & is_only_pod).then(budget["name"]),
    )


def _look_up(column: str, meanings: dict[str, tuple[str, Step]]) -> tuple[pl.Expr, pl.Expr]:
    """Return the controller and the step for a column of phrases or reasons."""
    controllers, steps = zip(*meanings.values(), strict=True)
    key = pl.col(column)
    return (
        key.replace_strict(list(meanings), controllers, default=None),
        key.replace_strict(list(meanings), steps, default=None),
    )


def _seconds(stated: pl.Expr) -> pl.Expr:
    """Return the seconds in a Go duration, or in `10 minutes` or `1 hour`."""
    return go_durations.seconds(stated.str.replace(" (m)inutes| (h)our", "${1}${2}"))
