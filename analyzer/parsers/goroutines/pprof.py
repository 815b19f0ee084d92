"""Parse binary pprof profiles, as defined by `profile.proto` in google/pprof.

Goroutine profiles use five flat messages, which is too little to justify a protobuf runtime.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import TypeAlias

from analyzer.parsers.goroutines.stacks import Frame, Stack
from analyzer.sources.source import Source

_Message: TypeAlias = defaultdict[int, list[int | bytes]]

# The numbers of the fields that are read, a line for each message.
_SAMPLE_TYPE, _SAMPLE, _LOCATION, _FUNCTION, _STRING, _TIME_NANOS = 1, 2, 4, 5, 6, 9
_TYPE_NAME, _TYPE_UNIT = 1, 2
_SAMPLE_LOCATIONS, _SAMPLE_VALUES, _SAMPLE_LABELS = 1, 2, 3
_LABEL_KEY, _LABEL_VALUE = 1, 2
_LOCATION_ID, _LOCATION_LINES = 1, 4
_LINE_FUNCTION, _LINE_NUMBER = 1, 2
_FUNCTION_ID, _FUNCTION_NAME, _FUNCTION_FILE = 1, 2, 4

_LAST_FIELD = 15
_VARINT, _BYTES = 0, 2  # Wire types
_MOST_GOROUTINES = 1 << 40


class ProfileError(ValueError):
    """The file is cut off or damaged."""


class Profile:
    """A decoded profile of any kind."""

    def __init__(self, data: bytes) -> None:
        self._fields = _message(data)
        self._strings = [text.decode(errors="replace") for text in _blobs(self._fields, _STRING)]

    @property
    def kind(self) -> str:
        """Return the sample type: `goroutine`, `goroutineleak`, `alloc_objects` and so on."""
        types = _children(self._fields, _SAMPLE_TYPE)
        return self._string(types[0], _TYPE_NAME) if types else ""

    @property
    def time_nanos(self) -> int:
        return _number(self._fields, _TIME_NANOS)

    def samples(self) -> Iterator[tuple[int, Stack, str | None]]:
        """Yield the size, stack and labels of each group."""
        locations = self._locations()
        for sample in _children(self._fields, _SAMPLE):
            size = next(iter(_numbers(sample, _SAMPLE_VALUES)), 0)
            if size > _MOST_GOROUTINES:
                raise ProfileError("a count is out of range")
            ids = _numbers(sample, _SAMPLE_LOCATIONS)
            frames = [frame for each in ids for frame in locations.get(each, ())]
            labels = ", ".join(
                f'"{self._string(label, _LABEL_KEY)}":"{self._string(label, _LABEL_VALUE)}"'
                for label in _children(sample, _SAMPLE_LABELS)
            )
            yield size, Stack(tuple(frames)), f"labels: {{{labels}}}" if labels else None

    def _locations(self) -> dict[int, list[Frame]]:
        functions = {
            _number(each, _FUNCTION_ID): (
                self._string(each, _FUNCTION_NAME),
                self._string(each, _FUNCTION_FILE),
            )
            for each in _children(self._fields, _FUNCTION)
        }

        def frame(line: _Message) -> Frame:
            name, file = functions.get(_number(line, _LINE_FUNCTION), ("?", "?"))
            return Frame(name, file, _number(line, _LINE_NUMBER) % 2**31)

        # A location has several lines where calls were inlined, innermost first.
        return {
            _number(each, _LOCATION_ID): list(map(frame, _children(each, _LOCATION_LINES)))
            for each in _children(self._fields, _LOCATION)
        }

    def _string(self, message: _Message, field: int) -> str:
        index = _number(message, field)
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
    return seen == {_TYPE_NAME, _TYPE_UNIT}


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
