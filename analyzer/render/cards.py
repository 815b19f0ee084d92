"""How a case and a finding show in Jupyter."""

from analyzer.engine.result import Finding, Result
from analyzer.render.summary import Summary
from analyzer.render.templating import fill


def case_card(result: Result) -> str:
    return fill("case_card.html", result=result, summary=Summary(result))


def finding_card(finding: Finding) -> str:
    return fill("finding_card.html", finding=finding)
