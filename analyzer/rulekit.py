"""What a rule is written with. Provisional: it may still change between releases."""

from analyzer.engine.counting import counting_rule
from analyzer.engine.detection import Detection, Evidence, Subject, cite
from analyzer.engine.picture import Chain, Curves, Lanes, Link, Point, Span
from analyzer.engine.rule import Limits, Rule
from analyzer.engine.sheet import Sheet, Step, Threshold
from analyzer.schema.goroutines import GOROUTINES, STACK_FRAMES
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.objects import CONDITIONS, CONTAINERS, EVENTS, MACHINES, NODES, PODS
from analyzer.signals.bursts import bursts
from analyzer.tables import Tables

__all__ = [
    "ACTIVITY",
    "CONDITIONS",
    "CONTAINERS",
    "EVENTS",
    "GOROUTINES",
    "MACHINES",
    "NODES",
    "PODS",
    "STACK_FRAMES",
    "Chain",
    "Curves",
    "Detection",
    "Evidence",
    "Lanes",
    "Limits",
    "Link",
    "Message",
    "Point",
    "Rule",
    "Sheet",
    "Span",
    "Step",
    "Subject",
    "Tables",
    "Threshold",
    "bursts",
    "cite",
    "counting_rule",
]
