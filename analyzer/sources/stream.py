"""A forward-only byte stream that ends early on damage instead of raising."""

import lzma
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator

from analyzer.sources.limits import MIB

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["READ_ERRORS", "LimitError", "Stream", "zstd"]


class LimitError(Exception):
    """An item went past one of the limits."""


READ_ERRORS = (
    OSError,
    EOFError,
    LimitError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zstd.ZstdError,
)


class Stream:
    """Reads through `pull`, which returns some bytes up to a size, and none at the end."""

    def __init__(self, pull: Callable[[int], bytes], on_damage: Callable[[str], None]) -> None:
        self._pull = pull
        self._on_damage = on_damage
        self._ahead = b""
        self._used = 0
        self._ended = False
        self.position = 0
        self.damaged = False

    def peek(self, size: int) -> bytes:
        """Return the next bytes without consuming them."""
        if len(self._ahead) - self._used < size:
            self._ahead, self._used = self._gather(size), 0
        return self._ahead[self._used : self._used + size]

    def read(self, size: int = MIB) -> bytes:
        """Return exactly `size` bytes, unless the stream ends first."""
        data = self.peek(size)
        self._used += len(data)
        self.position += len(data)
        return data

    def chunks(self, size: int) -> Iterator[bytes]:
        """Yield the rest of the stream, `size` bytes at a time."""
        return iter(lambda: self.read(size), b"")

    def skip(self, size: int) -> None:
        while size > 0 and (data := self.read(min(size, MIB))):
            size -= len(data)

    def _gather(self, size: int) -> bytes:
        parts = [rest] if (rest := self._ahead[self._used :]) else []
        wanted = size - len(rest)
        while wanted > 0 and not self._ended:
            try:
                part = self._pull(wanted)
            except READ_ERRORS as error:
                part, self.damaged = b"", True
                self._on_damage(_describe(error))
            self._ended = not part
            wanted -= len(part)
            parts += [part] if part else []
        return b"".join(parts)


def _describe(error: Exception) -> str:
    if isinstance(error, EOFError):
        return "cut off; what came before the cut was read"
    if isinstance(error, LimitError):
        return str(error)
    cause = error.strerror if isinstance(error, OSError) and error.strerror else error
    return f"damaged ({cause}); what came before the damage was read"
