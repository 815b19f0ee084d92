"""Write the cards with which Jupyter shows a case, a finding and an answer of `why`."""

from analyzer.engine.result import Finding, Result
from analyzer.engine.why import Answer
from analyzer.render.html.templating import fill
from analyzer.render.summary import Summary
from analyzer.render.text import why


def case_card(result: Result) -> str:
    return fill("case_card.html", result=result, summary=Summary(result))


def finding_card(finding: Finding) -> str:
    return fill("finding_card.html", finding=finding)


def why_card(answer: Answer) -> str:
    return fill("why_card.html", answer=answer, words=why)
