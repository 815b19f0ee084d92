"""Certificate signing requests."""

from collections.abc import Sequence

from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import GetTable, Kind
from analyzer.kinds.patterns import AGE
from analyzer.kinds.values import Fields, get_map, get_maps, text, texts
from analyzer.schema.table import FLAG, TEXT


def _request_state(conditions: Sequence[str]) -> str:
    return next(
        (each for each in ("Denied", "Failed", "Approved") if each in conditions), "Pending"
    )


def _stated_request_state(fields: Fields) -> str:
    conditions = get_maps(get_map(fields, "status").get("conditions"))
    return _request_state(texts([each.get("type") for each in conditions]))


CSRS = Kind(
    "CertificateSigningRequest",
    "Certificate signing requests, without the request or the certificate.",
    groups=["certificates.k8s.io"],
    short=["csr"],
    namespaced=False,
    columns={
        "signer": Column(
            TEXT,
            "Such as `kubernetes.io/kubelet-serving`",
            "spec.signerName",
            describe="Signer",
            get="SIGNERNAME",
        ),
        "requester": Column(
            TEXT,
            "Such as `system:node:worker-1`",
            "spec.username",
            describe="Requesting User",
            get="REQUESTOR",
        ),
        "state": Column(
            TEXT,
            "`Pending` (no condition), `Approved`, `Denied` or `Failed`",
            _stated_request_state,
            describe=("Status", lambda status: _request_state(texts(status))),
            get=("CONDITION", lambda cell: _request_state(texts(cell))),
        ),
        "phase": Column(TEXT, "Always null; see `state`"),
        "issued": Column(
            FLAG,
            "Whether the certificate was issued",
            ("status.certificate", lambda certificate: text(certificate) is not None),
            describe=("Status", lambda status: "Issued" in status),
            get=("CONDITION", lambda cell: "Issued" in cell),
        ),
    },
    get=GetTable(
        ["NAME AGE REQUESTOR CONDITION"],
        {
            "NAME": r"\S+",
            "SIGNERNAME": r"\S+/\S+|<none>",
            "REQUESTEDDURATION": f"(?:{AGE}|<none>)",
            "CONDITION": r"(?:Pending|Approved|Denied|Failed)(?:,\w+)*",
        },
        headerless=[
            (f"NAME AGE {middle} CONDITION", {"NAME": r"csr-\w+"})
            for middle in (
                "SIGNERNAME REQUESTOR REQUESTEDDURATION",
                "SIGNERNAME REQUESTOR",
                "REQUESTOR",
            )
        ],
    ),
    describe=["Requesting User"],
    shapes=["metadata spec.username spec.usages"],
)
