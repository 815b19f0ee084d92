"""Rules that report what a test tells them to, for tests of the engine."""

from support import at, klog, load

from analyzer.rulekit import ACTIVITY, Detection, Evidence, Rule, Sheet, Step, Subject

NOW = (
    Step(text="Look at {node} and {missing}.", command="oc get node {node} -o jsonpath='{.spec}'"),
)


def detection(name, start=0, end=100, *, node=None, **fields):
    defaults = {
        "title": f"{name} happened",
        "subject": Subject("Node", node, node=node),
        "evidence": [Evidence("Seen", "here", "a.log", 1)],
        "severity": "medium",
        "confidence": "probable",
        "start": None if start is None else at(start),
        "end": end and at(end),
    }
    return Detection(**defaults | fields)


def made_up(name, *found, looks_at=lambda tables: [tables[ACTIVITY]], **sheet):
    sheet = Sheet(**{"summary": name, "lacks": "no log", "now": NOW} | sheet)
    return Rule(name, lambda *_: found, looks_at, sheet=sheet)


def run(folder, *rules, files=None, **options):
    files = {"a.log": [klog(0, "x")]} | (files or {})
    ids = [each.id for each in rules]
    return load(folder, files, year=2024, rule_packs=rules, rules=ids, **options)
