"""Set up Python and Polars for one run of the command. Polars reads its settings on import."""

import atexit
import gc
import math
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

# Up to this size, handing each small query to more threads costs CPU time and saves no wall time.
_SMALL_INPUT_BYTES = 64 << 20
_MOST_FILES = 2_000  # Measuring more would cost as much as it saves.
_USUAL_COMPRESSION = 16


def tune_memory() -> None:
    """Set up Python's garbage collector and Polars' allocator."""
    # Collect garbage less often: imports and parsers make millions of objects and few cycles.
    gc.set_threshold(500_000)
    # The collections at exit would only search memory that the system is about to take back.
    atexit.register(gc.freeze)
    # With one arena in jemalloc for all threads and sizes, each can reuse what another has freed.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,oversize_threshold:0,muzzy_decay_ms:0")


def tune_threads(paths: Iterable[str]) -> None:
    """Give Polars one thread if the input is small, unless the user has chosen a number."""
    sizes = list(islice(_sizes(paths), _MOST_FILES + 1))
    if len(sizes) <= _MOST_FILES and sum(sizes) < _SMALL_INPUT_BYTES:
        os.environ.setdefault("POLARS_MAX_THREADS", "1")


def _sizes(paths: Iterable[str]) -> Iterator[float]:
    """Yield a guess at the text in each file. One that is named directly may be an archive."""
    try:
        for path in map(Path, paths):
            if path.is_dir():
                yield from _sizes_below(os.fspath(path))
            else:
                yield path.stat().st_size * _USUAL_COMPRESSION if path.is_file() else math.inf
    except (OSError, RecursionError):  # The analysis reports it.
        yield math.inf


def _sizes_below(folder: str) -> Iterator[int]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _sizes_below(entry.path)
        else:
            yield entry.stat(follow_symlinks=False).st_size
