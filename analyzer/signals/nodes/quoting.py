"""Quote a log line in a finding."""

import re
from textwrap import shorten

_LONGEST = 360
_HEADER = re.compile(
    r"^(?:.*?\b[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |.*?\blevel=\w+ msg=|(?:FATAL|ERROR|INFO|DEBUG) )"
)


def quote(text: str) -> str:
    """Return a line without its header and escapes. Of a long one, keep both ends."""
    words = " ".join(re.sub(r'\\+(")|\\n', r"\1", _HEADER.sub("", text)).split())
    words = re.sub(r'^"([^"]*)" err="(.*?)"(?: \w+="[^"]*")*$', r"\1: \2", words)
    words = re.sub(r'^"([^"]*)"( \w+=.*)$|^"(.*)"$', r"\1\2\3", words)
    if len(words) <= _LONGEST:
        return words
    half = _LONGEST // 2  # Go puts the innermost cause at the end.
    return f"{shorten(words, half, placeholder=' ...')} {words[-half:].partition(' ')[2]}"
