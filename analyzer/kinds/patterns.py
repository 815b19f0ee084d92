"""What the cells of `kubectl get` look like, in the regex syntax that Python and Rust share."""

AGE = r"(?:(?:[0-9]{1,6}[ydhms]){1,3}|<unknown>|<invalid>)"
ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,18}(?:Z|[+-][0-9:]{5})"
DATE_OR_NONE = f"(?:{ISO_DATE}|<none>|<nil>)"
NAME = r"[a-z0-9][a-z0-9.-]*"
KIND_PREFIX = r"(?:[a-z0-9.-]+/)?"
DIGITS = "[0-9]+"
FRACTION = "[0-9]+/[0-9]+"
TRUTH = "(?:True|False|Unknown)"
CAMEL_CASE = r"[A-Z][a-z]+(?:[A-Z][a-z]+)*"
PROSE = ".*"
MACHINE_PHASE = r"(?:Provisioning|Provisioned|Running|Deleting|Failed)"
NODE_STATUS = r"(?:Ready|NotReady|Unknown)(?:,[A-Za-z]+)*"


def or_blank(pattern: str) -> str:
    """Return a pattern that also matches an empty cell, however it is printed."""
    return f"(?:{pattern}|<none>|<nil>)?"


MASKED_NAME = (
    r"(?!<(?:none|nil|unknown|invalid)>)"
    r"(?=\S*(?:<[\w-]+>|\[[\w-]+\]|\*\*\*|XX|xxx|[.-]xx?[.-]|REDACTED))[\w.*<>\[\]-]+"
)
"""A name that someone has hidden, such as `ip-10-XX-XX-XX` or `<node>`. For Python only."""

ADDRESS = or_blank(rf"[0-9.,xX*]+|[0-9a-f]*:[0-9a-f:,.]+|{MASKED_NAME}")
SELECTOR = r"(?:\S+(?: (?:not)?in \S+)*)"

COMMON_CELLS = {
    "EVENT": "(?:ADDED|MODIFIED|DELETED)",
    "NAMESPACE": f"(?:{NAME}|{MASKED_NAME})",
    "NAME": f"{KIND_PREFIX}(?:{NAME}|{MASKED_NAME})",
    "AGE": AGE,
    "LABELS": r"\S+",
    "CREATED": DATE_OR_NONE,
    "SELECTOR": SELECTOR,
}
