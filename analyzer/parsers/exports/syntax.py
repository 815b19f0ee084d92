"""Patterns for a program's own record, and for the stamps that other tools put before it.

Each is valid in both Python's and Rust's regex syntax.
"""

CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?"
_DATE = r"[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}"
_ZONE = r"(?:Z| ?[+-][0-9]{2}:?[0-9]{2}(?: UTC)?| (?:UTC|GMT|[A-Z]{1,3}[SDE]T)\b)"

KLOG = rf"[IWEF][01][0-9][0-3][0-9] {CLOCK}[ \t]+[0-9]+ [!-~]+:[0-9]+\]"
JSON_RECORD = r'\{ ?"(?:level|ts|kind": ?"Event", ?"apiVersion)": ?["0-9]'
TEXT_RECORD = (
    rf"{KLOG}"
    rf"|{_DATE} {CLOCK} [CEWNIDT] \| |raft{_DATE} {CLOCK} "  # etcd before 3.5
    rf'|(?:time|ts)="?{_DATE}[T ]{CLOCK}[^=]{{0,12}} (?:level|caller|msg)='  # logfmt
    rf'|level=[a-z]+ (?:time|ts)="?{_DATE}'
    rf"|{_DATE}T{CLOCK}{_ZONE}\t(?:DEBUG|INFO|WARN|ERROR|info|error)\t"  # zap's console format
)
RECORD = f"(?:{TEXT_RECORD}|{JSON_RECORD})"
"""The start of a record that a program wrote."""

MONTH_NAMES = (
    *("jan|ene|gen", "feb|f[eé]v", "m[aä]r|mrt", "a[pvb]r", "ma[iyg]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ao[uû]|ago", "se[pt]", "o[ck]t|ott|out", "nov", "d[eéi][cz]"),
)
"""How each month's name begins, in the languages of western Europe."""

_MONTH = rf"(?:(?i:{'|'.join(MONTH_NAMES)})[a-zéû]{{0,6}}\.?|[0-9]{{1,2}}[月월])"
STAMP = (
    rf"(?:(?:(?:[A-Za-z]{{2,3}}\.? )?{_DATE}(?:T|,? )"
    rf"|(?:[A-Z][a-z]{{2}} )?{_MONTH} +[0-9]{{1,2}}(?:,? [0-9]{{4}}(?: @|,)?)? "
    r"|[0-9]{1,2}[/.][0-9]{1,2}[/.][0-9]{4},? "
    rf")?{CLOCK}(?: [AP]M)?{_ZONE}?"
    r"|\b1[0-9]{9}(?:\.[0-9]+|[0-9]{3,9})?\b"
    r"|\[ *[0-9]+\.[0-9]{6}\])"
)
"""A time in any common notation: a date and clock, a clock alone, Unix time or uptime."""

_HOST, _TAG = r"[A-Za-z0-9_.-]+", r"[!-9;-Z^-~]+"
PROCESS = rf"{STAMP} (?P<host>{_HOST}) (?:(?P<tag>{_TAG})\[(?P<pid>[0-9]+)\]|(?P<kernel>kernel)): "
"""The start of a journal's line."""

SYSLOG = (
    rf"<[0-9]+>1 {STAMP} (?P<host>{_HOST}) (?P<tag>[!-~]+) (?:(?P<pid>[0-9]+)|[!-~]+) [!-~]+"
    r" (?:-|(?:\[[^\]]*\])+) "
)
"""The start of a line in the format of RFC 5424."""

RUNTIME = rf"{_DATE}T{CLOCK}{_ZONE} (?P<pipe>stdout|stderr) (?P<flag>[FP])(?: |$)"
"""The start of a line in a container runtime's log file."""

LEADING_STAMP = rf"(?:[A-Z]{{4}})?\[?{STAMP}\]?(?: [0-9a-f]{{2}}[OE][ +]|[ \t]|$)"
"""What a CI system puts before every line: a stamp, perhaps with a level or a stream's number."""

LOG_LINE = rf"(?:{STAMP} (?:std(?:out|err) [FP] |{_HOST} {_TAG}(?:\[[0-9]+\])?: )?)?{RECORD}"
"""A record as a log has it: alone, or after a runtime's or a journal's prefix."""

ESCAPED_LINE = rf"\\n(?:{STAMP} |{KLOG}|{_DATE} {CLOCK} |\{{\\?.(?:level|ts)|(?:time|ts|level)=)"
"""The start of a log's next line, inside a quoted string."""

_OUTSIDE_STRINGS = r'(?:[^"\\]|\\.|"(?:[^"\\]|\\.)*")*?'
UNQUOTED_LINES = rf"^(?:{_OUTSIDE_STRINGS}{ESCAPED_LINE}){{2}}"
"""A log with escaped line ends, which was copied out of its string without the quotes."""

_PAIR = r'[\w.]+=(?:"[^"]*"|[^ "]*) '
RELAY = (
    rf"(?:{LEADING_STAMP})?(?:(?:{_PAIR})+(?:msg|line)="
    rf'|{KLOG} (?:"[^"]*" (?:{_PAIR})*line=|[\w.-]+[:=] ?)?)'
)
"""A logfmt or klog record up to its field `line`, or up to its message and any label before it."""

RELAYED = rf'^({RELAY}"?){LOG_LINE}'
"""A record whose message is another program's record, as an installer or a test relays it."""

CELL_OR_FIELD = (
    r'(?:\S  +\S.*){3}|^ +[A-Za-z|-]|^(?:Message|message): |^ +"message": |"apiVersion": ?"'
    r"|^\s*\[ERROR [\w-]+\]: "
)
"""What comes before a record that a table, a description, a manifest or kubeadm only quotes."""

CONTROL_CODES = r"\x1b\[[0-9;]*[A-Za-z]|[\r\x00]"
"""What is removed from any file's text, but that an export may hold in an escaped form."""

TABLE_HEADER = r"[A-Z][A-Z -]*[A-Z]  +[A-Z]"
PROMPT = r"(?:\S{0,80}[$#]|\+{1,3}) (?:oc|kubectl|etcdctl) "
COMMAND_OUTPUT = rf"(?:{TABLE_HEADER}|{PROMPT}|apiVersion: |Name:  +\S|\| +(?:ENDPOINT|ID) +\|)"
"""A line that shows a terminal session rather than a log."""
