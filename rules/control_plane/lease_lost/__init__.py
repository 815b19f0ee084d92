"""A controller could not renew its leader lease, and exited.

A leader that cannot renew its lease in time must assume that another has taken over, so it stops.
This is nearly always a symptom. When several lose their leases together, the API server or etcd was
unavailable; when one does, look at its node and its path to the API too.

Evidence: `failed to renew lease` and the exit with `leaderelection lost` or `leader election lost`,
in a log or in a message that quotes one; the errors of the renewals before it, which say why. The
Lease object shows whether another instance took over.

Look-alikes: a program that is told to stop gives its lease up in the same words; `failed to acquire
lease` on a standby; renewals that fail and then succeed. Losses that fall within an install,
upgrade or rollout, and a single loss with no error before it, are `low`. A controller that calls
only its own node's API server loses its lease whenever that server restarts, which says nothing
about the others. On OpenShift, a loss that is usual for an install or a rollout is only `possible`
if the input cannot show whether there was one.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import polars as pl

from analyzer.rulekit import Detection, Limits, Missing, Rule, Tables, rows_or_logs
from analyzer.signals.episodes import split_at_pauses

from .describe import describe
from .losses import LOST, READS, RENEWAL_FAILED, LeaseLoss, find_losses


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    groups = sorted(_together(find_losses(tables, limits), limits), key=len, reverse=True)
    return [describe(losses, tables, limits) for losses in groups]


def _together(losses: Sequence[LeaseLoss], limits: Limits) -> Iterator[list[LeaseLoss]]:
    """Yield the losses that came close together, and then those that have no time."""
    gap = timedelta(seconds=limits["together_seconds"])
    # A rollout restarts one API server after another, so its losses are kept apart from the rest.
    unplanned = [loss for loss in losses if loss.time and not loss.restart]
    planned = [loss for loss in losses if loss.restart]
    for dated in (unplanned, planned):
        yield from split_at_pauses(dated, gap, lambda loss: (loss.row["time"], loss.row["time"]))
    if undated := [loss for loss in losses if not loss.time]:
        yield undated


def looks_at(tables: Tables) -> list[pl.DataFrame | Missing]:
    records = [tables[LOST], tables[RENEWAL_FAILED]]
    return rows_or_logs(tables, records, "scheduler|operator|controller|csi")


RULE = Rule("lease-lost", detect, looks_at, reads=READS)
