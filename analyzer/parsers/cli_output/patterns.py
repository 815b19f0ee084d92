"""Patterns of command output, in the syntax that Python's and Rust's regular expressions share."""

from analyzer.kinds.patterns import AGE, MACHINE_PHASE, NAME, NODE_STATUS

REPEATED_AGE = rf"{AGE}(?: \(x[0-9]+ over {AGE}\))?"
DESCRIBED_DATE = r"[A-Z][a-z]{2}, [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8} [+-][0-9]{4}"
READY_ROW = r"[+-][0-9]{4}\s+(?:KubeletReady|KubeletNotReady|NodeStatusUnknown)\b"
MEMBER_ID = r"[0-9a-f]{12,16}"
SOCKET_HEADER = r"(?:\w+\s+){0,2}Recv-Q\s+Send-Q\s"
SS_STATE = (
    "(?:ESTAB|SYN-SENT|SYN-RECV|FIN-WAIT-1|FIN-WAIT-2|TIME-WAIT|CLOSE-WAIT|LAST-ACK|LISTEN|CLOSING)"
)
UNIT_NAME = r"[\w:@.\\-]+\.(?:service|mount|socket|target|timer|path|swap|scope|device|automount)"
UNIT_LOAD = "(?:loaded|not-found|masked|bad-setting|error)"
DF_HEADER = r"Filesystem\s.*\sMounted on"
MARKDOWN_HEADER = r"\|[\s*]*(?:NAME|NAMESPACE|LAST SEEN)[\s*]*\|"
OPENING_TAGS = r"(?:\s*<[^<>]*>)*?\s*<pre(?: [^<>]*)?>(?:<code[^<>]*>)?"

_SIGNS = (
    # Commands, and answers of one line.
    r"(?:\S+ ){0,5}(?:oc|kubectl|k) (?:\S+ ){0,4}(?:get|describe) [a-z]",
    r"No resources found|Error from server \(NotFound\)",
    r"(?:Server|Kubernetes) Version: |openshift v3\.|kubernetes v1\.",
    r'machine\S* "\S+" deleted|ALERTS\{',
    # The header of a table.
    r"(?:NAME|NAMESPACE|LAST ?SEEN|FIRSTSEEN|EVENT|TIME|CREATED|TYPE|REASON)\s+[A-Z]{2}",
    MARKDOWN_HEADER,
    # Events without their header.
    rf"(?:\S+\s+)?{REPEATED_AGE}\s+(?:Normal|Warning)\s",
    rf"(?:\S+\s+)?{AGE}\s+{AGE}\s+[0-9]+\s.*\s(?:Normal|Warning)\s",
    rf"(?:Normal|Warning)\s+\w+\s+{AGE}\s",
    # Machines, nodes, pods, operators, CSRs, revisions and API services without their header.
    rf"(?:{NAME}\s+){{1,2}}(?:{MACHINE_PHASE}|{NODE_STATUS}|[0-9]+/[0-9]+)\s.*{AGE}",
    rf"{NAME}\s+(?:\S+\s+)?(?:(?:True|False|Unknown)\s+){{3}}",
    rf"csr-\w+\s+{AGE}\s|(?:revision-status-[0-9]+|installer-[0-9]+-\S+)\s",
    r"v[0-9]\w*\.\S*\s+\S+/\S+\s+(?:True|False) ",
    # A description, or a part of one.
    r"Name:\s+\S|(?:Last )?State:\s+(?:Waiting|Terminated)",
    rf".*{DESCRIBED_DATE}\s+[A-Z]|.*{READY_ROW}",
    # YAML and JSON.
    r"(?:- )?(?:apiVersion|kind|last(?:Heartbeat|Probe|Transition)Time): ",
    r"(?:items|metadata|serverVersion):\s*$",
    r'[\[{ ]*"(?:apiVersion|kind|metadata|items|header|[Ee]ndpoint|gitVersion|major|alertname)" ?:',
    r'\{"(?:type":"[A-Z]+","object|status":"success","data|clientVersion)"',
    # etcdctl, and `get componentstatuses`.
    r"\S+ is (?:un)?healthy: |member \w+ is |Failed to get the status of |memberID:",
    rf"[|│]\s+(?:ENDPOINT|ID)\s+[|│]|(?:\S+, )?{MEMBER_ID}(?:, |: name=|\[unstarted\])",
    r"etcd-[0-9]+\s+(?:Healthy|Unhealthy)\s",
    # The API server's priority levels, and the counts of etcd's keys.
    r'PriorityLevelName, |\{"[a-z][a-z0-9.-]*": ?"[0-9]+", ?"[a-z][a-z0-9.-]*": ?"[0-9]+"',
    # ss, netstat, df and systemctl.
    SOCKET_HEADER,
    rf"(?:tcp[46]?\s+)?(?:{SS_STATE}\s+)?[0-9]+\s+[0-9]+\s+\S+:[0-9a-z-]+\s+\S+:",
    DF_HEADER,
    rf"Loaded: {UNIT_LOAD}|(?:\S )?{UNIT_NAME} +{UNIT_LOAD} |[0-9]+ loaded units listed",
)
# Unicode's word characters would make it take over twice as long to compile.
TRIGGER = rf"^(?:{OPENING_TAGS})?[\s`]*(?:{'|'.join(_SIGNS)})".replace(r"\w", "[[:word:]]")
"""A pattern for Polars. Every reader's output has a line that matches it."""
