"""Synthetic results, for tests of what is done with a result."""

from dataclasses import replace

from support import at

from analyzer.engine.result import (
    Action,
    Advice,
    Assumption,
    Check,
    Cluster,
    Counts,
    Coverage,
    Finding,
    Input,
    JudgedFix,
    Problem,
    Result,
)
from analyzer.rulekit.sheet import Release
from analyzer.schema.detection import Evidence, Subject
from analyzer.schema.picture import Lanes, Span

FIX = JudgedFix(
    "bugzilla-1",
    "https://bugzilla.example.com/1",
    "Fixes it.",
    "missing",
    True,
    (Release(product="OpenShift", version="4.11.0", erratum="RHSA-1"),),
)


def finding(**changes):
    plain = Finding(
        id="stall-1",
        fingerprint="v1:0",
        rule="stall",
        severity="high",
        confidence="probable",
        title="worker-1 stalled",
        why="It waited.",
        ruled_out=(),
        subject=Subject("Node", "worker-1", node="worker-1"),
        start=at(0),
        end=at(900),
        ongoing=False,
        facts={},
        citations=(Evidence("Lost", "went silent", "a.log", 7, at(0), "the line"),),
        caused_by=(),
        because=None,
        advice=Advice((Action("Restart it.", "restart it", "A pause."),), (), "missing", (FIX,)),
        picture=None,
    )
    return replace(plain, **changes)


def result(*findings, **changes):
    plain = Result(
        cluster=Cluster(None, "4.10.3", None, "aws", None),
        counts=Counts(1, 100, 10, 0, 0, 0, 0),
        context=(),
        inputs=(Input("a.log", 1, 100, None),),
        options=(),
        coverage=(Coverage("kubelet", "worker-1", at(-60), at(1000)),),
        problems=(),
        assumptions=(),
        unrecognised=(),
        checks=(Check("stall", "found" if findings else "clear"),),
        findings=findings,
    )
    return replace(plain, **changes)


def saturated(text):
    """A result with `text` in every place that the input can reach."""
    spans = Span(text, at(0), at(900), text, "fault"), Span("other", at(9), None, text)
    steps = (Action(text, text, text),)
    root = finding(
        title=text,
        why=text,
        ruled_out=(text,),
        subject=Subject("Node", text, text, text),
        facts={"said": [text]},
        citations=(Evidence(text, text, text, 7, at(0), text, ("before", text, f"after {text}")),),
        advice=Advice(steps, steps, "missing", (FIX,)),
        picture=Lanes(spans, ruler=(900, text)),
    )
    symptom = replace(root, id="stall-2", caused_by=(root.id,), because=text, picture=None)
    return result(
        root,
        symptom,
        replace(root, id="stall-3", severity="low", picture=None),
        cluster=Cluster(text, "4.10.3", None, None, None),
        context=(text,),
        inputs=(Input(text, 1, 100, None),),
        options=("--tz", text),
        coverage=(Coverage("kubelet", text, at(-60), at(1000)),),
        problems=(Problem(text, 1, text),),
        assumptions=(Assumption(text, text),),
        unrecognised=(text,),
        checks=(Check("stall", "found"), Check("other", "error", reason=text)),
    )
