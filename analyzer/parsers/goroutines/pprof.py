"""Parse binary pprof profiles, as defined by `profile.proto` in google/pprof.

Goroutine profiles use five flat messages, which is too little to justify a protobuf runtime.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from analyzer.parsers.goroutines.stacks import Frame, Stack
from analyzer.sources.source import Source

_Message: TypeAlias = defaultdict[int, list[int | bytes]]

_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING, _TIME_NANOS = 1, 2, 4, 5, 6, 9
_LAST_FIELD = 15
_VARINT, _BYTES = 0, 2
_MOST_GOROUTINES = 1 << 40


class ProfileError(ValueError):
    pass


class Profile:
    def __init__(self, data: bytes) -> None:
        self._fields = _message(data)
        self._strings = [text.decode(errors="replace") for text in _blobs(self._fields, _STRING)]

    @property
    def kind(self) -> str:
        """Return the sample type: `goroutine`, `goroutineleak`, `alloc_objects` and so on."""
        types = _children(self._fields, _SAMPLE_TYPE)
        return self._string(_number(types[0], 1)) if types else ""

    @property
    def time_nanos(self) -> int:
        return _number(self._fields, _TIME_NANOS)

    def samples(self) -> Iterator[tuple[int, Stack, str | None]]:
        """Yield the size, stack and labels of each group."""
        locations = self._locations()
        for sample in _children(self._fields, _SAMPLE):
            size = next(iter(_numbers(sample, 2)), 0)
            if size > _MOST_GOROUTINES:
                raise ProfileError("a count is out of range")
            frames = [frame for at in _numbers(sample, 1) for frame in locations.get(at, ())]
            labels = ", ".join(
                f'"{self._string(_number(label, 1))}":"{self._string(_number(label, 2))}"'
                for label in _children(sample, 3)
            )
            yield size, Stack(tuple(frames)), f"labels: {{{labels}}}" if labels else None

    def _locations(self) -> dict[int, list[Frame]]:
        functions = {
            _number(each, 1): (self._string(_number(each, 2)), self._string(_number(each, 4)))
            for each in _children(self._fields, _FUNCTION)
        }
        # A location has several lines where calls were inlined, innermost first.
        return {
            _number(location, 1): [
                Frame(*functions.get(_number(line, 1), ("?", "?")), _number(line, 2) % 2**31)
                for line in _children(location, 4)
            ]
            for location in _children(self._fields, _LOCATION)
        }

    def _string(self, index: int) -> str:
        if index >= len(self._strings):
            raise ProfileError("its table of names is incomplete")
        return self._strings[index]


def is_profile(source: Source) -> bool:
    """Return True if a binary file begins like a profile. Its kind is only known at its end."""
    seen = set()
    try:
        for field, value in _fields(source.head):
            if not 1 <= field <= _LAST_FIELD:
                return False
            if field == _SAMPLE_TYPE and isinstance(value, bytes):
                seen |= set(_message(value))
    except ProfileError:
        pass  # The head may end anywhere.
    return seen == {1, 2}


def _message(data: bytes) -> _Message:
    message: _Message = defaultdict(list)
    for field, value in _fields(data):
        message[field].append(value)
    return message


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        key, at = _varint(data, at)
        value, at = _varint(data, at)
        if key & 7 == _VARINT:
            yield key >> 3, value
        elif key & 7 == _BYTES and at + value <= len(data):
            yield key >> 3, data[at : at + value]
            at += value
        else:
            raise ProfileError("it is cut off or damaged")


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, at + index + 1
    raise ProfileError("it is cut off or damaged")


def _blobs(message: _Message, field: int) -> list[bytes]:
    return [value for value in message[field] if isinstance(value, bytes)]


def _children(message: _Message, field: int) -> list[_Message]:
    return [_message(blob) for blob in _blobs(message, field)]


def _numbers(message: _Message, field: int) -> list[int]:
    """Return a repeated number field, packed or not."""
    numbers = [value for value in message[field] if isinstance(value, int)]
    for packed in _blobs(message, field):
        at = 0
        while at < len(packed):
            number, at = _varint(packed, at)
            numbers.append(number)
    return numbers


def _number(message: _Message, field: int) -> int:
    return next((value for value in message[field] if isinstance(value, int)), 0)
