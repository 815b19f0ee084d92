"""Choose what a screen or a report leads with."""

from analyzer.engine.result import Check, Result
from analyzer.gate.verdict import judge
from analyzer.render.errors import top_unexplained
from analyzer.render.headlines import headlines, sections
from analyzer.render.phrases import assumptions_by_message, no_alarm


class Summary:
    """A result in the order in which every format for people shows it."""

    def __init__(self, result: Result) -> None:
        self.result = result
        found = headlines(result)
        self.sections = sections(found)
        self.headlines = [each for section in self.sections for each in section.headlines]
        leading = {each.id: each for headline in self.headlines for each in headline.findings}
        self.lesser = [each for each in result.findings if each.id not in leading]
        """The findings that are neither a headline nor a symptom of one."""
        self.findings = [*leading.values(), *self.lesser]
        self.no_alarm = None if any(x.is_alarm for x in result.findings) else no_alarm(result)
        """The sentence that says that there is no alarm, or None if there is one."""
        self.unexplained = top_unexplained(result, found)
        unchecked = self.checks("not_checked")
        self.missing_check = next(
            (x for each in found for x in unchecked if each.finding.id in x.could_explain), None
        )
        """A check that lacked data, and that could have found the cause of a headline."""
        self.assumptions = assumptions_by_message(result.assumptions)
        self.gate = judge(result) if result.gate.fail_on or result.gate.require else None
        """The verdict, if the user asked for one."""

    def checks(self, status: str) -> list[Check]:
        return [each for each in self.result.checks if each.status == status]
