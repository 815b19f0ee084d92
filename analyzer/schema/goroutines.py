"""The tables of goroutine dumps."""

import polars as pl

from analyzer.schema.table import CITATION, CLOCK, FLAG, INTEGER, QUOTED, TEXT, TEXTS, TIME, Table

SHORTENED_DUMP = (
    "only the first goroutine of this dump was kept, as the case has many dumps of the same crash; "
    "analyze this file alone to see the others"
)
"""The problem of a file that lost only goroutines. It affects the checks that look at dumps."""

DUMPS = Table(
    "dumps",
    "One row per goroutine dump; a file may hold several.",
    {
        **CITATION,
        "dump": (TEXT, "Identifies the dump"),
        "form": (TEXT, "`debug=2`, `debug=1`, `pprof`, `signal` or `crash`"),
        "time": (TIME, "When it was taken, from its log or its file's name"),
        "node": (TEXT, "The host, from the journal or the path"),
        "namespace": (TEXT, "The pod's namespace, from the path"),
        "pod": (TEXT, "The pod, from the path"),
        "component": (TEXT, "The program, from the journal or the path"),
        "pid": (INTEGER, "Process id, from the journal or a klog header"),
        "goroutines": (INTEGER, "Goroutines in it"),
        "truncated": (FLAG, "Whether a part is missing"),
        "leaks_only": (FLAG, "Whether it is a `goroutineleak` profile, which lists only leaks"),
        "cause": (TEXT, "What ended the process: `panic`, `fatal error`, `fatal log` or `signal`"),
        "text": (TEXT, "The line that gives the cause, which `line` then points to"),
        "tests": (TEXTS, "The tests that ran when `go test` timed out, such as `TestSync (30s)`"),
        **CLOCK,
    },
)

GOROUTINES = Table(
    "goroutines",
    "One row per goroutine, or per group of equal ones in a profile.",
    {
        **QUOTED,
        "dump": (TEXT, "Its dump"),
        "id": (INTEGER, "Goroutine id; null in a profile"),
        "count": (INTEGER, "Goroutines that this row stands for"),
        "state": (TEXT, "State or wait reason; null in a profile"),
        "minutes": (INTEGER, "The `N minutes` of its header"),
        "stack": (INTEGER, "Its stack in `stack_frames`"),
        "parent": (INTEGER, "The goroutine that started it; printed from Go 1.21"),
        "arguments": (TEXT, "Each frame's argument list, one a line; partly null in a huge dump"),
        "notes": (TEXT, "The rest of its header, such as `locked to thread`, or its labels"),
        "leaked": (FLAG, "Whether Go's leak detector proved that it can never wake"),
    },
)

STACKS = Table(
    "stacks",
    "One row per distinct stack.",
    {
        "stack": (INTEGER, "Identifies the stack"),
        "created_by": (TEXT, "The function whose `go` statement started it; null in a profile"),
        "created_file": (TEXT, "Source file of that statement"),
        "created_line": (INTEGER, "Its line in the source file"),
        "partial": (FLAG, "Whether the runtime left frames out"),
    },
)

STACK_FRAMES = Table(
    "stack_frames",
    "The frames of each distinct stack, innermost first.",
    {
        "stack": (INTEGER, "Identifies the stack"),
        "depth": (INTEGER, "0 is the innermost frame"),
        "function": (TEXT, "Full symbol without a vendor prefix, such as `net/http.(*Client).Do`"),
        "file": (TEXT, "Source file"),
        "file_line": (INTEGER, "Line in the source file"),
    },
)

LOCK_WAITS = Table(
    "lock_waits",
    "One row per goroutine that waits for a lock. Waiters are observed; holders are inferred.",
    {
        **CITATION,
        "dump": (TEXT, "Its dump"),
        "waiter": (INTEGER, "The goroutine that waits; null in a profile"),
        "count": (INTEGER, "Goroutines that this row stands for"),
        "minutes": (INTEGER, "The `N minutes` of the waiter's header"),
        "wants": (TEXT, "`lock`, `read`, `write` (behind a writer) or `drain` (behind readers)"),
        "function": (TEXT, "The function that asked for the lock"),
        "lock": (TEXT, "Identifies the lock within its dump"),
        "basis": (TEXT, "What tells the lock apart: `address`, `receiver`, `type` or `call site`"),
        "holder": (INTEGER, "The goroutine that holds it; null unless that is at least probable"),
        "reason": (TEXT, "Why that one, or why none is named"),
        "candidates": (pl.List(INTEGER), "Other goroutines that may hold it, likeliest first"),
        "root": (INTEGER, "The last holder down the chain; null if unknown or in a cycle"),
        "root_activity": (TEXT, "What the end of the chain is doing, such as `retry sleep`"),
        "cycle": (FLAG, "Whether the chain ends in a cycle"),
    },
)
