"""Who waits for which lock, who holds it, and what the holder is stuck in.

`waits` and `locks` read what a dump proves. `clues`, `lineup`, `suspects` and `verdicts` infer the
holder, `chains` follows it to the root, and `stalls` joins the dumps of a process into one story.
"""

from analyzer.signals.locks.frame import lock_waits

__all__ = ["lock_waits"]
