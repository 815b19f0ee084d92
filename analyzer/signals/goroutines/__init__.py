"""Goroutine dumps as objects, for the rules that read them.

- `traces`, `goroutine`, `dumps`, `processes`: a stack, a goroutine that stands in it, a dump of
  many goroutines, and the dumps of one process.
- `groups`: the goroutines of a process that stand at the same lines.
- `activity`, `idle`, `running_tests`: what a goroutine is doing.
- `descriptions`, `evidence`: how a finding words and cites it.
- `waiting`: goroutines as log records, for rules that otherwise read logs.
"""
