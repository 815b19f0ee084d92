"""Pair one node's changes of readiness into outages, so that each outage counts once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import itemgetter

from analyzer.schema.table import Row
from analyzer.signals.nodes.readiness import UNDATED
from analyzer.signals.nodes.zone_errors import zone_error

AGREEMENT_SECONDS = 10
"""Sources differ by up to this much on the time of one change."""

# A kubelet that cannot post its status records the same change again at its next attempts.
_RETRY_SECONDS = 60
# A kubelet that shuts down reports `False`, and its node is `Unknown` within this time.
_SHUTDOWN_SECONDS = 600
# A recovery this soon after a node was listed is more likely real than an error of zones.
_SOON_SECONDS = 1800


@dataclass(eq=False)
class Outage:
    """One period in which a node was not Ready, as rows of `readiness`."""

    downs: list[Row]
    """Every record of it, in order."""
    up: Row | None = None
    """The record of its recovery or of the node's deletion."""
    ended: bool = False
    """True also where only a later outage shows that it ended."""
    current: bool = False
    """Whether a source shows that the node was still not Ready when it was collected."""

    @property
    def down(self) -> Row:
        """The first record, or an exact one of the same change if the first is rounded."""
        first = self.downs[0]
        if not first["slack"]:
            return first
        placed = (row for row in self.downs if row["at"] is not None)
        same = (row for row in placed if row["at"] - first["at"] <= first["slack"])
        return min(same, key=lambda row: row["slack"] or 0)

    @property
    def is_measured(self) -> bool:
        """Whether `up` gives the time at which it ended."""
        if self.up is None or self.up["at"] is None or self.up["only_by_then"]:
            return False
        # Between the first of many losses and the last of many recoveries lie all the others.
        down = self.downs[-1]
        is_first_loss, is_last_recovery = down["repeats"] is None, self.up["repeats"] is not None
        are_many = min(down["count"] or 1, self.up["count"] or 1) > 2
        return not (is_first_loss and is_last_recovery and are_many)

    @property
    def has_condition(self) -> bool:
        return any(row["source"] == "condition" for row in self.downs)

    @property
    def listed_at(self) -> datetime | None:
        """The last time at which a listing shows the node as not Ready."""
        return max(filter(None, (row["listed_at"] for row in self.downs)), default=None)


def outages_of(changes: Iterable[Row]) -> list[Outage]:
    """Return a node's outages from its best source, and the state that any other source lists."""
    by_axis = [list(rows) for _, rows in groupby(changes, itemgetter("axis"))]
    histories = [_without_zone_copies(list(_paired(rows))) for rows in by_axis]
    best, *others = sorted(filter(None, histories), key=_quality, reverse=True) or [[]]
    for history in others:
        for outage in history:
            if outage.current and not outage.ended:
                _add_listed(best, outage)
    for outage in best:
        if outage.current and not outage.ended and outage.down["axis"] == UNDATED:
            _compare_with_recoveries(outage, (row for rows in by_axis for row in rows))
    return best


def _quality(history: list[Outage]) -> tuple[bool, bool, bool, int]:
    """Return a sort key: a source with lengths is best, then one with dates, then with ages."""
    axis = history[0].down["axis"]
    return any(each.is_measured for each in history), axis == "", axis != UNDATED, len(history)


def _paired(changes: Iterable[Row]) -> Iterator[Outage]:
    """Yield the outages that the changes on one axis show."""
    outage: Outage | None = None
    in_other_zone: set[str] = set()
    for row in changes:
        begins_again = row["state"] == "down" and bool(outage and _begins_again(outage, row))
        # A listed condition is trusted above a record that says that it had ended by then.
        if outage and outage.has_condition:
            if _may_be_in_other_zone(row, outage, begins_again=begins_again):
                in_other_zone.add(row["path"])
            ends_it = begins_again or row["state"] != "down"
            if row["path"] in in_other_zone or (ends_it and _was_listed_after(outage, row)):
                continue
        if row["state"] != "down":
            if outage and _is_later(row, outage):
                yield Outage(outage.downs, row, ended=True)
                outage = None
            continue
        if outage is None:
            outage = Outage([])
        elif begins_again:
            earlier = [each for each in outage.downs if not _is_same_change(each, row)]
            yield Outage(earlier, ended=True)
            outage = Outage(outage.downs[len(earlier) :], current=outage.current)
        outage.downs.append(row)
        outage.current |= bool(row["current"])
    if outage:
        yield outage


def _begins_again(outage: Outage, down: Row) -> bool:
    """Return True if `down` is a new change, which means that the node had recovered before it."""
    first, last = outage.downs[0], outage.downs[-1]
    if down["at"] is None or down["continues"] or _is_same_change(first, down):
        return False
    # Only the first and the last occurrence of a counted event have a time.
    if down["repeats"] and down["repeats"] >= first["at"] - AGREEMENT_SECONDS - down["slack"]:
        return True
    gap = down["at"] - last["at"] - down["slack"] - last["slack"]
    if gap <= _RETRY_SECONDS:
        return False
    if down["status"] is None:
        return bool(gap > _SHUTDOWN_SECONDS)
    if last["status"] is None:
        return bool(down["source"] == "condition" or down["status"] == "Unknown")
    # The controller manager records `NodeNotReady` only for a node that was Ready.
    if down["status"] == last["status"] or (
        down["status"] == "Unknown" and down["source"] != "condition"
    ):
        return True
    # At default verbosity, a kubelet does not log that its node is Ready again.
    return bool(last["source"] == "log" and last["status"] == "False" and gap > _SHUTDOWN_SECONDS)


def _is_same_change(earlier: Row, later: Row) -> bool:
    return bool(later["at"] - earlier["at"] <= AGREEMENT_SECONDS + later["slack"])


def _may_be_in_other_zone(change: Row, outage: Outage, *, begins_again: bool) -> bool:
    """Return True for a log with no zone that may show an earlier outage after this one."""
    condition = next(row for row in outage.downs if row["source"] == "condition")
    if not change["clock"] or not change["time"]:
        return False
    logged = [change, *(row for row in outage.downs if row["path"] == change["path"])]
    if any(abs(row["at"] - condition["at"]) <= _RETRY_SECONDS for row in logged):
        return False
    delay = change["time"] - (outage.listed_at or condition["time"])
    return begins_again or delay.total_seconds() > _SOON_SECONDS


def _was_listed_after(outage: Outage, change: Row) -> bool:
    """Return True if a listing shows that the outage went on after an event or a log line."""
    listed, time = outage.listed_at, change["time"]
    if change["source"] == "condition" or not listed or not time:
        return False
    return bool((listed - time).total_seconds() > AGREEMENT_SECONDS + change["slack"])


def _is_later(up: Row, outage: Outage) -> bool:
    """Return True if `up` is known to follow. Undated listings in two files have no order."""
    down = outage.downs[-1]
    has_order = up["path"] == down["path"] or (up["seen_at"] and down["seen_at"])
    return bool(up["axis"] != UNDATED or has_order)


def _add_listed(history: list[Outage], listed: Outage) -> None:
    """Add an outage that another source lists as current, unless `history` shows that it ended."""
    last = history[-1]
    if not last.ended:
        if listed.has_condition and not last.has_condition:
            history[-1] = listed
        elif not last.current:
            last.downs += listed.downs
            last.current = True
        return
    seen, end = listed.listed_at or listed.down["time"], last.up and last.up["time"]
    if not (seen and end and (seen - end).total_seconds() <= AGREEMENT_SECONDS):
        history.append(listed)


def _compare_with_recoveries(outage: Outage, changes: Iterable[Row]) -> None:
    """Decide whether a row of `get nodes` is still current, if other files show the node Ready."""
    listed = outage.listed_at
    for up in changes:
        time = up["time"] or up["seen_at"]
        if up["state"] == "down" or (up["axis"] == UNDATED and up["path"] == outage.down["path"]):
            continue
        if listed and time:
            outage.ended |= time > listed
        elif up["path"] != outage.down["path"]:
            outage.current = False


def _without_zone_copies(outages: list[Outage]) -> list[Outage]:
    """Drop each outage from a log with no zone that another file shows a zone's offset away."""
    if len({each.down["path"] for each in outages}) < 2:
        return outages
    kept: set[Outage] = set()
    for outage in sorted(outages, key=_best_first):
        if not (outage.down["clock"] and any(_is_zone_copy(outage, each) for each in kept)):
            kept.add(outage)
    return [each for each in outages if each in kept]


def _best_first(outage: Outage) -> tuple[bool, bool]:
    return bool(outage.down["clock"]) and not outage.has_condition, not outage.is_measured


def _is_zone_copy(copy: Outage, original: Outage) -> bool:
    if copy.has_condition or copy.down["path"] == original.down["path"]:
        return False
    pairs = [(copy.down["time"], original.down["time"])]
    if copy.up and original.up and copy.is_measured and original.is_measured:
        pairs.append((copy.up["time"], original.up["time"]))
    errors = {zone_error(a, b, AGREEMENT_SECONDS) if a and b else None for a, b in pairs}
    return len(errors) == 1 and None not in errors
