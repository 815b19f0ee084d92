"""Replace known names with aliases. The time does not grow with the number of names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

# A name begins with a run of letters and digits, or right after an escape (`name%3Dworker-1`) or
# the `pod` of a cgroup.
_FIRST_WORD = re.compile(
    r"(?:(?<![a-z0-9])|(?<=%[0-9a-f]{2})|(?<=\\[nrt])|(?<=\\x[0-9a-f]{2})|(?<=\\u[0-9a-f]{4})"
    r"|(?<=[-/]pod)(?=[0-9a-f]{8}))(?=([a-z0-9]+))"
)
_LOWER_CASE = str.maketrans("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz")


class Entity(NamedTuple):
    """The host, address or other item that a name refers to. All its names share an alias."""

    kind: str
    key: str


class Mention(NamedTuple):
    """Where a text names an entity."""

    start: int
    end: int
    entity: Entity


class Aliases:
    """The names to hide, and the alias of each entity that has been replaced so far."""

    def __init__(self) -> None:
        self._entities: dict[str, Entity] = {}
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)  # By a name's first word.
        self._assigned: dict[Entity, str] = {}
        self._numbers: Counter[str] = Counter()

    def entity(self, name: str) -> Entity | None:
        return self._entities.get(_lower_case(name))

    def names(self, kind: str | None = None) -> list[str]:
        return [name for name, entity in self._entities.items() if kind in (None, entity.kind)]

    def add(self, name: str, entity: Entity) -> None:
        """Add a name of an entity, unless the name is known already."""
        name = _lower_case(name)
        if word := _FIRST_WORD.match(name):
            self._entities.setdefault(name, entity)
            self._lengths[word[1]].add(len(name))

    def mentions(self, text: str) -> list[Mention]:
        """Find whole names, ignoring case. Names that overlap make one mention."""
        found: list[Mention] = []
        for each in self._longest_at_each_place(_lower_case(text)):
            if not found or each.start >= found[-1].end:
                found.append(each)
            elif each.end > found[-1].end:
                found[-1] = each._replace(start=found[-1].start)
        return found

    def replace(self, text: str) -> str:
        parts, done = [], 0
        for start, end, entity in self.mentions(text):
            parts += [text[done:start], self._alias(entity)]
            done = end
        return "".join(parts) + text[done:]

    def _longest_at_each_place(self, text: str) -> Iterator[Mention]:
        for word in _FIRST_WORD.finditer(text):
            start = word.start()
            for length in sorted(self._lengths.get(word[1], ()), reverse=True):
                end = start + length
                is_whole = end == len(text) or (end < len(text) and not _is_alphanumeric(text[end]))
                if is_whole and (entity := self._entities.get(text[start:end])):
                    yield Mention(start, end, entity)
                    break

    def _alias(self, entity: Entity) -> str:
        """Return an alias, numbered by first use, that is not the real name of anything."""
        while entity not in self._assigned:
            self._numbers[entity.kind] += 1
            if (alias := f"{entity.kind}-{self._numbers[entity.kind]}") not in self._entities:
                self._assigned[entity] = alias
        return self._assigned[entity]


def _lower_case(text: str) -> str:
    """Return the text in lower case. Unlike `str.lower`, this never changes the length."""
    return text.lower() if text.isascii() else text.translate(_LOWER_CASE)


def _is_alphanumeric(character: str) -> bool:
    return character.isascii() and character.isalnum()
