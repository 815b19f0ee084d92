"""Lock analysis: who waits for which lock, who holds it, and what the holder is blocked in.

A dump proves who waits, but Go records no lock's owner. The steps, in order:

- `waits`, `waiter_groups`, `locks`: find the waiters and group them by lock.
- `owners`, `lock_context`: collect what the waiters show about each lock, such as its struct.
- `candidate_search`: find the goroutines that may hold it.
- `candidate_ranking`, with `object_matching` and `holder_heuristics`: rank them as `candidates`.
- `dump_analysis`: run these steps for each dump of a process.
- `holder_selection`: name the holder if one candidate stands out.
- `cycles`, `fallback_candidates`: try weaker evidence for the locks that still have no holder.
- `chains`, `workers`: follow holders that wait for further locks, or for their own workers.
- `stalls`: follow one lock through several dumps of a process.
- `stall_causes`: choose the rule for a stall.
- `stall_detection`, `stall_evidence`, `table`: build its detection, and the table `lock_waits`.
"""

from analyzer.signals.locks.table import lock_waits

__all__ = ["lock_waits"]
