"""Run calls a few at a time, and keep a record of how each ended."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict
from typing import TypeAlias

import orjson

from analyzer.collect.plan import PARALLEL_CALLS
from analyzer.schema.collection import RECORD_KEY, RECORD_VERSION, Call

Task: TypeAlias = Callable[[], Sequence[Call]]
Progress: TypeAlias = Callable[[int, int], None]


class Calls:
    """The calls so far. `progress` gets the steps that are done, and those known in all."""

    def __init__(self, progress: Progress | None) -> None:
        self.made: list[Call] = []
        self._progress = progress
        self._done = self._total = 0

    def run(self, tasks: Iterable[Task]) -> list[Call]:
        """Run the tasks, and return their calls in the tasks' order."""
        with ThreadPoolExecutor(PARALLEL_CALLS) as pool:
            futures = [pool.submit(task) for task in tasks]
            self.expect(len(futures))
            try:
                for future in as_completed(futures):
                    future.result()
                    self.advance()
            finally:
                pool.shutdown(cancel_futures=True)
        calls = [call for future in futures for call in future.result()]
        self.made += calls
        return calls

    def expect(self, steps: int) -> None:
        self._total += steps

    def advance(self) -> None:
        self._done += 1
        if self._progress:
            self._progress(self._done, self._total)

    def as_json_lines(self, header: dict[str, str | None]) -> bytes:
        """Return the record for the archive. A field with no value is left out."""
        rows = [{RECORD_KEY: RECORD_VERSION, **header}, *map(asdict, self.made)]
        stated = ({key: value for key, value in row.items() if value} for row in rows)
        return b"".join(orjson.dumps(row) + b"\n" for row in stated)
