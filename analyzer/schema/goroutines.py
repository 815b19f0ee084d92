"""Goroutine dumps."""

from analyzer.schema.table import CITATION, CLOCK, FLAG, INTEGER, QUOTED, TEXT, TIME, Table

DUMPS = Table(
    "dumps",
    "One row per goroutine dump; a file may hold several.",
    {
        **CITATION,
        "dump": (TEXT, "Identifies the dump"),
        "form": (TEXT, "`debug=2`, `debug=1`, `pprof`, `signal` or `crash`"),
        "time": (TIME, "When it was taken, from its log or its file's name"),
        "node": (TEXT, "The host, from the journal or the path"),
        "component": (TEXT, "The program, from the journal or the path"),
        "goroutines": (INTEGER, "Goroutines in it"),
        "truncated": (FLAG, "Whether a part is missing"),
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
