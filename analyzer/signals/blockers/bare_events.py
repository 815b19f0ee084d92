"""The message of an event or a pod's status that was pasted alone, with no log header."""

from analyzer.schema.logs import Message
from analyzer.signals.snapshot import LoggedEvent

_START = r"^\W*(?:(?:Warning\s+)?(?:Failed\w*|BackOff|Unhealthy):?\s+|message\W+)?"


def _bare(reason: str, start: str, *literals: str) -> LoggedEvent:
    pattern = rf"{_START}((?:{start}).*)"
    message = Message(
        f"bare-{reason}", literals, where=pattern, fields={"message": pattern}, in_any_file=True
    )
    return LoggedEvent(message, "Pod", reason, is_bare=True)


BARE_EVENTS = (
    _bare("FailedScheduling", r"0/\d+ nodes are available: ", " nodes are available: "),
    _bare(
        "Failed",
        r'(?:Failed to pull|Back-off pulling) image "|Error: (?:secret|configmap) "\S+ not found'
        r"|(?:Error: )?(?:couldn'+t find key |container has runAsNonRoot)",
        *("Failed to pull image ", "Back-off pulling image ", "Error: secret "),
        *("Error: configmap ", "t find key ", "container has runAsNonRoot"),
    ),
    _bare("FailedCreatePodSandBox", "Failed to create pod sandbox: ", "to create pod sandbox: "),
    _bare("Unhealthy", "(?:Liveness|Readiness|Startup) probe failed: ", " probe failed: "),
    _bare("BackOff", "Back-off restarting failed container", "Back-off restarting failed"),
    _bare("FailedCreate", 'Error creating: pods "', "Error creating: pods "),
)
