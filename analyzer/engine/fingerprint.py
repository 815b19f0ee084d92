"""Name a fault so that another run of it gets the same name. Baselines store these."""

import hashlib
import re

from analyzer.engine.detection import Detection

_VARYING = re.compile(
    r"0x[0-9a-f]+|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b\d{1,3}(?:[.-]\d{1,3}){3}\b"
    r"|\b[0-9a-f]{12,}\b|(?<=-)[bcdfghjklmnpqrstvwxz2456789]{5,10}\b"
)


def fingerprint(rule: str, detection: Detection) -> str:
    subject = detection.subject
    parts = (
        [detection.identity]
        if detection.identity
        else [subject.namespace, subject.name, subject.node]
    )
    words = [rule, subject.kind, *(_VARYING.sub("*", part or "") for part in parts)]
    return "v1:" + hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]
