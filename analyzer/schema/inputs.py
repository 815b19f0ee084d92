"""Tables about the input itself: its files, their damage and their clocks."""

from analyzer.schema.table import CITATION, FLAG, INTEGER, TEXT, TIME, Columns, Table

ORIGIN: Columns = {
    "node": (TEXT, "The host, from the journal line, the export or the path; may be a short name"),
    "namespace": (TEXT, "The pod's namespace, from the path or the export"),
    "pod": (TEXT, "The pod, from the path or the export"),
    "container": (TEXT, "The container, from the path or the export"),
    "component": (TEXT, "The program, such as `kubelet`, `etcd` or `audit`; null if unknown"),
}

EVIDENCE_KINDS = "log|dump|objects|paste"
"""Matches the `kind` of a file that there is something to analyse in."""

CUT_LINES_KIND = "cut-lines"
"""In the `kind` of a log whose long lines were cut. It can show a fault, but not its absence."""

FILES = Table(
    "files",
    "Every file that was read, archive members included.",
    {
        "path": CITATION["path"],
        "kind": (TEXT, "What it held, such as `log`, `dump+log` or `empty`; null if unrecognised"),
        "bytes": (INTEGER, "Size of its text; 0 for a binary file"),
        "log_lines": (INTEGER, "Physical lines of log in it, embedded dumps included"),
        "copy_of": (TEXT, "The file that this log repeats; a copy counts once"),
        "gather": (TEXT, "The root of the bundle that holds it"),
        "taken_at": (TIME, "When it was collected, if its path or its bundle says"),
        **ORIGIN,
    },
)

PROBLEMS = Table(
    "problems",
    "What could not be read, and why.",
    {
        **CITATION,
        "message": (TEXT, "The cause, and what was saved"),
        "blind": (FLAG, "Whether the lost part could have been of any kind"),
    },
)

ASSUMPTIONS = Table(
    "assumptions",
    "What had to be assumed, such as a year or a zone.",
    {"path": CITATION["path"], "message": (TEXT, "The assumption and its basis")},
)

CLOCKS = Table(
    "clocks",
    "Statements of the date or zone, from which incomplete times are completed.",
    {
        **CITATION,
        "kind": (TEXT, "`collected`, `log-begins`, `log-ends`, `log-holds` or `described`"),
        "time": (TIME, "The time stated"),
        "offset_seconds": (INTEGER, "The host's offset from UTC, if the statement shows it"),
    },
)
