"""Keep apart the objects whose names someone hid behind the same mask."""

import re
from collections import Counter

from analyzer.kinds.patterns import MASKED_NAME

_MASKED_NAME = re.compile(MASKED_NAME)


class MaskedNames:
    def __init__(self) -> None:
        self._uses: Counter[tuple[str, str]] = Counter()

    def distinct(self, name: str, kind: str = "") -> str:
        """Return the name, numbered from its second use on if it is a mask: `<node>#2`."""
        if not _MASKED_NAME.fullmatch(name):
            return name
        self._uses[kind, name] += 1
        number = self._uses[kind, name]
        return name if number == 1 else f"{name}#{number}"
