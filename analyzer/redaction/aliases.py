"""Known names, and their replacement in text in a time that does not grow with their number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

# A name begins with a run of letters and digits, or right after an escape (`name%3Dworker-1`) or
# the `pod` of a cgroup.
_ATOM = re.compile(
    r"(?:(?<![a-z0-9])|(?<=%[0-9a-f]{2})|(?<=\\[nrt])|(?<=\\x[0-9a-f]{2})|(?<=\\u[0-9a-f]{4})"
    r"|(?<=[-/]pod)(?=[0-9a-f]{8}))(?=([a-z0-9]+))"
)
_LOWER_CASE = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class Thing(NamedTuple):
    """What a name stands for. All the names of one thing share an alias."""

    kind: str
    key: str


class Mention(NamedTuple):
    start: int
    end: int
    thing: Thing


class Aliases:
    def __init__(self) -> None:
        self._things: dict[str, Thing] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)  # By a name's first atom.
        self._given: dict[Thing, str] = {}
        self._numbers: Counter[str] = Counter()

    def thing(self, name: str) -> Thing | None:
        return self._things.get(_folded(name))

    def names(self, kind: str | None = None) -> list[str]:
        return [name for name, thing in self._things.items() if kind in (None, thing.kind)]

    def add(self, name: str, thing: Thing) -> None:
        """The first claim on a name stands."""
        name = _folded(name)
        if atom := _ATOM.match(name):
            self._things.setdefault(name, thing)
            self._lengths[atom[1]].add(len(name))

    def mentions(self, text: str) -> list[Mention]:
        """Whole names in any case. Overlapping names make one mention, so no part is left."""
        found: list[Mention] = []
        for each in self._longest_at_each_place(_folded(text)):
            if not found or each.start >= found[-1].end:
                found.append(each)
            elif each.end > found[-1].end:
                found[-1] = each._replace(start=found[-1].start)
        return found

    def replace(self, text: str) -> str:
        parts, done = [], 0
        for start, end, thing in self.mentions(text):
            parts += [text[done:start], self._alias(thing)]
            done = end
        return "".join(parts) + text[done:]

    def _longest_at_each_place(self, text: str) -> Iterator[Mention]:
        for atom in _ATOM.finditer(text):
            start = atom.start()
            for length in sorted(self._lengths.get(atom[1], ()), reverse=True):
                end = start + length
                is_whole = end == len(text) or (end < len(text) and not _is_plain(text[end]))
                if is_whole and (thing := self._things.get(text[start:end])):
                    yield Mention(start, end, thing)
                    break

    def _alias(self, thing: Thing) -> str:
        """Numbered by first use, and never the real name of something else."""
        while thing not in self._given:
            self._numbers[thing.kind] += 1
            if (alias := f"{thing.kind}-{self._numbers[thing.kind]}") not in self._things:
                self._given[thing] = alias
        return self._given[thing]


def _folded(text: str) -> str:
    """Unlike `lower`, this never changes the length."""
    return text.lower() if text.isascii() else text.translate(_LOWER_CASE)


def _is_plain(character: str) -> bool:
    return character.isascii() and character.isalnum()
