"""Recognise a block from the inside of a huge dump, so that other parsers need not search it."""

import re

_LEAST_BYTES = 1 << 20
_SAMPLES = 64
_SAMPLE_BYTES = 2048
_FRAME = re.compile(rb"\)\n\t\S+\.go:\d+")


def is_inside_huge_dump(data: bytes) -> bool:
    """Return True for a large block with unprefixed frames at both ends and all the way through."""
    last = len(data) - _SAMPLE_BYTES
    starts = (last * number // _SAMPLES for number in range(_SAMPLES + 1))
    return len(data) >= _LEAST_BYTES and all(
        _FRAME.search(data, start, start + _SAMPLE_BYTES) for start in starts
    )
