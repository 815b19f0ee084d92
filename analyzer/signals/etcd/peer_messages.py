"""What a member logs about its peers, in the text format and in JSON."""

from analyzer.schema.logs import Message

ID = r"([0-9a-f]{8,16})"
HOST = r"(?:\[([0-9a-fA-F:]+)\]|([\w.-]+))"

SILENT = "i/o timeout|no route to host|connection timed out|network is unreachable|host is down"
STOPPED = "connection refused|connection reset|broken pipe|EOF"
UNRESOLVED = "dial tcp: "
"""Go names the address that it dialled, unless the DNS lookup failed."""
_NO_REPLY = "TLS handshake timeout|Client.Timeout exceeded"
NO_ABSENCE = "context canceled|x509: |remote error: |cluster ID mismatch"
"""The writer is stopping, or the peer is up and one of the two turns the other away."""

PEER_TROUBLE = Message(
    "etcd-peer-trouble",
    (
        " became inactive",
        "lost TCP streaming connection with remote peer",
        " on stream Message (",
        " on stream MsgApp v2 (",
        " on pipeline (",
        "health check for peer ",
        "prober detected unhealthy status",
        "failed to reach the peer",
        "cannot get the version of member",
        '"failed to get version"',
    ),
    fields={
        "peer": rf'(?:peer|member|to \w+) {ID}\b|(?:peer|remote-member)-id":"{ID}"',
        "local": rf'"local-member-id":"{ID}"',
        "address": rf"(?:dial tcp |tcp \S+->|peerURL\(https?://){HOST}:\d+",
        "cause": f"({UNRESOLVED}|{SILENT}|{STOPPED}|{_NO_REPLY}|{NO_ABSENCE})",
        "one_stream": "(lost) TCP streaming",
        "dialling": "(dial) tcp",
        "probe": "(health check|prober|reach the peer|get the version|get version)",
    },
)
PEER_BACK = Message(
    "etcd-peer-active",
    (" became active",),
    fields={"peer": rf'peer {ID} became active|"peer-id":"{ID}"'},
)
