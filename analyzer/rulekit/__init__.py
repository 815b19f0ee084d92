"""Everything that a rule is written with. Provisional: it may still change between releases."""

from analyzer import kinds
from analyzer.kinds import MACHINES, NODES, PODS, Column, GetTable, Kind, Ref
from analyzer.rulekit.counting import counting_rule
from analyzer.rulekit.episode import MOST_CITED, Episode, find_episodes
from analyzer.rulekit.logs import logs_of, rows_or_logs
from analyzer.rulekit.objects import object_rule, root_rule, rows_of
from analyzer.rulekit.rule import Limits, Missing, Rule
from analyzer.rulekit.sheet import Sheet, Step, Threshold
from analyzer.schema.detection import (
    CONFIDENCES,
    SEVERITIES,
    Confidence,
    Detection,
    Evidence,
    FixStatus,
    ObjectState,
    Severity,
    Subject,
    cite,
    cite_first,
    importance,
)
from analyzer.schema.goroutines import GOROUTINES, STACK_FRAMES
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS
from analyzer.schema.picture import Chain, Curves, Lanes, Link, Moment, Picture, Point, Span
from analyzer.schema.table import Row
from analyzer.signals.blockers import Root
from analyzer.signals.episodes import bursts
from analyzer.signals.snapshot import KubeObject
from analyzer.tables import Need, Tables, earliest, latest, signal, sole
from analyzer.wording import counted, listed, size, span

__all__ = [
    "ACTIVITY",
    "CONDITIONS",
    "CONFIDENCES",
    "CONTAINERS",
    "EVENTS",
    "GOROUTINES",
    "MACHINES",
    "MOST_CITED",
    "NODES",
    "PODS",
    "SEVERITIES",
    "STACK_FRAMES",
    "Chain",
    "Column",
    "Confidence",
    "Curves",
    "Detection",
    "Episode",
    "Evidence",
    "FixStatus",
    "GetTable",
    "Kind",
    "KubeObject",
    "Lanes",
    "Limits",
    "Link",
    "Message",
    "Missing",
    "Moment",
    "Need",
    "ObjectState",
    "Picture",
    "Point",
    "Ref",
    "Root",
    "Row",
    "Rule",
    "Severity",
    "Sheet",
    "Span",
    "Step",
    "Subject",
    "Tables",
    "Threshold",
    "bursts",
    "cite",
    "cite_first",
    "counted",
    "counting_rule",
    "earliest",
    "find_episodes",
    "importance",
    "kinds",
    "latest",
    "listed",
    "logs_of",
    "object_rule",
    "root_rule",
    "rows_of",
    "rows_or_logs",
    "signal",
    "size",
    "sole",
    "span",
]
