"""Build a rule that counts the records of a message and reports its episodes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeAlias

import polars as pl

from analyzer.rulekit.episode import Episode, ValueMeaning, find_episodes
from analyzer.rulekit.logs import rows_or_logs
from analyzer.rulekit.rule import Limits, Missing, Rule
from analyzer.rulekit.sheet import Sheet, Step, Threshold
from analyzer.schema.detection import Detection, Severity, Subject
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.signals.episodes import group_by_start
from analyzer.signals.mentions import mentions
from analyzer.signals.rollouts import rollouts, with_rollout
from analyzer.tables import Need, Signal, Tables
from analyzer.wording import counted

Describe: TypeAlias = Callable[[Episode, Limits], Detection | None]
IsFault: TypeAlias = Callable[[Episode, Limits], bool]
Prepare: TypeAlias = Callable[[pl.DataFrame, Tables, Limits], pl.DataFrame]

_UNKNOWN_LENGTH = "The input shows that this happened, but not how long it went on."
_UNKNOWN_WRITER = "no log holds its message, and the rule does not say who writes it (`logged_by`)"


def counting_rule(
    rule_id: str,
    message: Message | Signal[pl.DataFrame] | str,
    *,
    describe: Describe | None = None,
    is_fault: IsFault | None = None,
    logged_by: str | None = None,
    looks_at: Callable[[Tables], Iterable[pl.DataFrame]] | None = None,
    by: Sequence[str] = ("stream",),
    value_is: ValueMeaning | None = None,
    prepare: Prepare | None = None,
    reads: Sequence[Need] = (),
    at_least: int | None = None,
    within_seconds: float | None = None,
    title: str | None = None,
    now: str | None = None,
    severity: Severity = "medium",
) -> Rule:
    """Return a rule that reports the episodes of `message` in logs, events and conditions.

    Give `describe` and a TOML file with the threshold `gap_seconds`, the longest pause within an
    episode. Or, for a rule with no file, give `at_least`, `within_seconds`, `title` and `now`.

    An episode that is a fault is reported as described. One that is not becomes a `possible` lead
    if the input is only an excerpt. With neither, the longest episode is reported as `low`.
    Two more thresholds are optional. A fault that ends within a rollout, and within
    `planned_seconds`, is `low`. Faults that begin within `together_seconds` are one finding.

    Args:
        message: A literal, a `Message`, or a signal whose rows have a message's columns.
        describe: Returns an episode's detection, or None to leave it out. The times, hosts and
            picture are filled in if it leaves them empty.
        is_fault: By default, whether `at_least` records fall `within_seconds`. If the rule has no
            such thresholds, every episode is a fault.
        logged_by: A pattern for the programs (the `component` column) that write the message. The
            check is `clear` only with two minutes of such a log, or a log with the message.
        looks_at: Returns other rows that would have shown the fault, as for a `Rule`.
        by: The columns whose values have separate episodes. With `node`, only rollouts on that
            node count.
        value_is: What the message's `value` states: `elapsed`, `wait` or `count`.
        prepare: Filters the records, or adds rows or columns, before they are grouped. It is
            also called when there are none.
        reads: The other messages and signals that these functions use.
    """
    source = Message(rule_id, (message,)) if isinstance(message, str) else message
    sheet = None
    if describe is None:
        if at_least is None or within_seconds is None or title is None or now is None:
            raise TypeError("give `describe`, or `at_least`, `within_seconds`, `title` and `now`")
        describe = partial(_describe_briefly, title, severity)
        sheet = _short_sheet(at_least, within_seconds, title, now, logged_by)

    def records(tables: Tables) -> pl.DataFrame:
        return mentions(tables, source) if isinstance(source, Message) else source(tables)

    def detect(tables: Tables, limits: Limits) -> list[Detection]:
        gap = limits.get("gap_seconds", limits.get("within_seconds"))
        if gap is None:
            raise ValueError("a counting rule needs the threshold `gap_seconds`")
        rows = prepare(records(tables), tables, limits) if prepare else records(tables)
        episodes = find_episodes(tables, rows, gap_seconds=gap, by=by, value_is=value_is)
        return _report(episodes, is_fault or _is_frequent, describe, limits)

    def sources(tables: Tables) -> Sequence[pl.DataFrame | Missing]:
        own = tables[source] if isinstance(source, Message) else source(tables)
        rows = [tables[ACTIVITY].join(own, on="stream", how="semi")] if len(own) else []
        rows += looks_at(tables) if looks_at else ()
        return rows_or_logs(tables, rows, logged_by) if logged_by else rows

    return Rule(rule_id, detect, sources, reads=(source, rollouts, *reads), sheet=sheet)


def _report(
    episodes: Sequence[Episode], is_fault: IsFault, describe: Describe, limits: Limits
) -> list[Detection]:
    """Return the faults and leads or, with neither, a note of the longest episode."""
    faults, leads = _faults_and_leads(episodes, is_fault, limits)

    def described(chosen: Iterable[Episode]) -> Iterator[Detection]:
        return filter(None, (_detection(each, describe, limits) for each in chosen))

    if "together_seconds" in limits:
        faults = list(_joined(faults, limits["together_seconds"]))
    found = [*described(faults), *map(_as_lead, described(leads))]
    return found or [replace(each, severity="low") for each in islice(described(episodes), 1)]


def _faults_and_leads(
    episodes: Sequence[Episode], is_fault: IsFault, limits: Limits
) -> tuple[list[Episode], list[Episode]]:
    """Return the faults, and the longest excerpt of each group that has no present fault."""
    faults = [each for each in episodes if is_fault(each, limits)]
    # Records with no time, and excerpts, may be another view of a fault that has not ended.
    present = {_group(each) for each in faults if each.start and each.ongoing is not False}
    faults = [each for each in faults if each.start or _group(each) not in present]
    present |= {_group(each) for each in faults if not each.start}
    leads: dict[tuple[object, ...], Episode] = {}
    for each in episodes:
        if each.is_excerpt and _group(each) not in present and not _is_planned(each, limits):
            leads.setdefault(_group(each), each)
    return faults, list(leads.values())


def _group(episode: Episode) -> tuple[object, ...]:
    return tuple(episode.group.values())


def _joined(faults: Sequence[Episode], seconds: float) -> Iterator[Episode]:
    """Yield the worst of each set of faults that began together, with the rest as its `others`."""
    sets = group_by_start(
        faults, lambda x: x.first["time"], seconds, lambda x: (not x.ongoing, -x.seconds)
    )
    for worst, *others in sets:
        nodes = sorted({node for each in (worst, *others) for node in each.nodes})
        yield replace(worst, others=others, nodes=nodes)


def _detection(episode: Episode, describe: Describe, limits: Limits) -> Detection | None:
    """Describe an episode, fill in what the rule left empty, and allow for a rollout."""
    if (detection := describe(episode, limits)) is None:
        return None
    detection = replace(
        detection,
        start=detection.start or episode.start,
        end=detection.end or episode.end,
        ongoing=episode.ongoing if detection.ongoing is None else detection.ongoing,
        hosts=detection.hosts or episode.nodes,
        picture=detection.picture or episode.picture(),
    )
    if detection.ongoing or not all(_is_planned(x, limits) for x in (episode, *episode.others)):
        return detection
    why = with_rollout(detection.why or "", episode.rollout, ended=detection.ongoing is False)
    return replace(detection, severity="low", why=why)


def _is_planned(episode: Episode, limits: Limits) -> bool:
    """Return True if a rollout explains the episode: it was short, and does not go on."""
    is_short = "planned_seconds" in limits and episode.seconds <= limits["planned_seconds"]
    return is_short and not episode.ongoing and episode.rollout is not None


def _as_lead(detection: Detection) -> Detection:
    why = " ".join(filter(None, [detection.why, _UNKNOWN_LENGTH]))
    return replace(detection, confidence="possible", why=why)


def _is_frequent(episode: Episode, limits: Limits) -> bool:
    at_least, window = limits.get("at_least", 1), limits.get("within_seconds")
    return episode.count >= at_least and (window is None or episode.peak(window) >= at_least)


def _describe_briefly(
    title: str, severity: Severity, episode: Episode, limits: Limits
) -> Detection | None:
    window = limits["within_seconds"]
    if not (_is_frequent(episode, limits) or (episode.is_excerpt and episode.seconds < window)):
        return None
    return Detection(
        title=title,
        severity=severity,
        confidence="probable",
        subject=Subject("Log", episode["component"], episode["namespace"], episode["node"]),
        evidence=episode.evidence(counted(episode.count, "record") + episode.lasting("in")),
        facts={"count": episode.count, "peak": episode.peak(window)},
    )


def _short_sheet(
    at_least: int, within_seconds: float, title: str, now: str, logged_by: str | None
) -> Sheet:
    reason = "set by the rule's author"
    return Sheet(
        summary=title,
        lacks=f"no log of {logged_by}" if logged_by else _UNKNOWN_WRITER,
        thresholds={
            "at_least": Threshold(value=at_least, unit="records", reason=reason),
            "within_seconds": Threshold(value=within_seconds, unit="seconds", reason=reason),
        },
        now=(Step(text=now),),
    )
