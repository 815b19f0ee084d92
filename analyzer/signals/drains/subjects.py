"""Work out which drain a step belongs to, where its message does not say."""

import polars as pl

from analyzer.kinds import MACHINES
from analyzer.tables import Tables

_LOG = ("source", "stream", "axis")


def with_subjects(tables: Tables, steps: pl.LazyFrame) -> pl.LazyFrame:
    """Fill in `controller`, `machine`, `node` and `subject` of steps that are in order of time."""
    # A pod that was evicted in the end can block another drain later, so a success ends a section.
    section = (pl.col("step") == "finished").shift().fill_null(False).cum_sum().over(_LOG)
    return (
        steps.with_columns(controller=_controller())
        .with_columns(_other_names(tables))
        .with_columns(subject=pl.coalesce("machine", "node"), section=section)
        .with_columns(subject=pl.coalesce("subject", _subject_of_same_pod()))
        .with_columns(subject=pl.coalesce("subject", _subject_of_attempt()))
        .drop("section")
    )


def _controller() -> pl.Expr:
    """Return the controller of the nearest step in the same log."""
    known = pl.col("controller")
    nearest = pl.coalesce(known.forward_fill(), known.backward_fill()).over(_LOG)
    # Of the programs that log kubectl's refusals, only Cluster API adds the machine.
    by_key = pl.when(pl.col("machine").is_not_null()).then(pl.lit("cluster-api"))
    return pl.coalesce(nearest, by_key, pl.lit("unknown"))


def _other_names(tables: Tables) -> list[pl.Expr]:
    """Return the machine of a step that names only a node, and the other way round."""
    machine, node = pl.col("machine"), pl.col("node")
    listed = {name: host for name, host in tables[MACHINES]["name", "node"].rows() if name and host}
    nearest = pl.coalesce(machine.forward_fill(), machine.backward_fill())
    logged_node = node.drop_nulls().first().over("controller", "machine")
    return [
        pl.coalesce(machine, pl.when(node.is_not_null()).then(nearest.over("controller", "node"))),
        pl.coalesce(
            node,
            pl.when(machine.is_not_null()).then(logged_node),
            machine.replace_strict(listed, default=None, return_dtype=pl.String),
        ),
    ]


def _subject_of_same_pod() -> pl.Expr:
    """Return the subject of a failure that names this pod. It holds for parallel drains too."""
    subject = pl.col("subject")
    nearest = pl.coalesce(subject.backward_fill(), subject.forward_fill())
    return pl.when(pl.col("pod_name").is_not_null()).then(
        nearest.over(*_LOG, "section", "pod_name")
    )


def _subject_of_attempt() -> pl.Expr:
    """Return the subject of the attempt that a log line is in: from its end, or else its start."""
    step, subject = pl.col("step"), pl.col("subject")
    bound = pl.when(step.is_in(["started", "failed", "finished"]) & subject.is_not_null())
    ends_next = bound.then(step != "started").backward_fill()
    # kubectl cordons all its nodes before it drains the first.
    is_ambiguous = (pl.col("controller") == "kubectl") & (subject.drop_nulls().n_unique() > 1)
    nearest = (
        pl.when(ends_next)
        .then(bound.then(subject).backward_fill())
        .when(~is_ambiguous)
        .then(bound.then(subject).forward_fill())
    )
    is_in_attempt = (pl.col("source") == "log") & step.is_in(["refused", "failed"])
    return pl.when(is_in_attempt).then(nearest.over(*_LOG, "section"))
