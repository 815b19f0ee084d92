"""Look values up by a key, or by a word that may be misspelt, without a loop over all of them."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_NEIGHBOURS = 8


def grouped(pairs: Iterable[tuple[_Key, _Value]]) -> dict[_Key, list[_Value]]:
    """Return the values of each key, in their order."""
    found: dict[_Key, list[_Value]] = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


class SimilarWords:
    """An index of names or label values. A slip leaves the start or the end of a word as it was."""

    def __init__(self, words: Iterable[str]) -> None:
        self._forwards = sorted(words)
        self._backwards = sorted(word[::-1] for word in self._forwards)

    def near(self, word: str) -> set[str]:
        """Return the few words that share the longest start or the longest end with this one."""
        by_end = (each[::-1] for each in _neighbours(self._backwards, word[::-1]))
        return {*_neighbours(self._forwards, word), *by_end}


def _neighbours(ordered: list[str], word: str) -> list[str]:
    middle = min(max(bisect_left(ordered, word), _NEIGHBOURS), len(ordered) - _NEIGHBOURS)
    return ordered[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
