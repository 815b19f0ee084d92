"""Lock analysis: who waits for which lock, who holds it, and what the holder is blocked in.

A dump proves who waits, but Go records no lock's owner. The steps, in order:

- `waits`, `locks`: find the waiters and group them by lock.
- `lock_context`: collect what the waiters show about each lock, such as the struct that it is in.
- `candidate_search`, `candidate_ranking`: find and rank the goroutines that may hold it.
- `holder_selection`: name the holder if one candidate stands out.
- `cycles`, `fallback_candidates`: try weaker evidence for the locks that still have no holder.
- `chains`: follow holders that wait for further locks.
- `stalls`: follow one lock through several dumps of a process.
- `stall_causes`, `stall_detection`: choose the rule for a stall, and build its detection.
"""

from analyzer.signals.locks.table import lock_waits

__all__ = ["lock_waits"]
