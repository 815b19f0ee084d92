"""OpenShift's checks of the connections between its control plane's pods."""

from collections.abc import Iterator

from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import Details, DetailsTable, Kind, Ref
from analyzer.kinds.values import Fields, get_map, get_maps, parse_time, text
from analyzer.schema.table import TEXT, TIME, Row

CONNECTIVITY_OUTAGES = DetailsTable(
    "connectivity_outages",
    "The periods in which a connectivity check failed.",
    {
        "start": (TIME, "The first failure"),
        "end": (TIME, "The first success after it; null if it goes on"),
        "reason": (TEXT, "The reason of the first failure, such as `TCPConnectError`"),
        "message": (TEXT, "Its message"),
    },
)


def _outages(fields: Fields, _: Row) -> Iterator[Row]:
    for outage in get_maps(get_map(fields, "status").get("outages")):
        logs = get_maps(outage.get("startLogs"))  # The newest comes first.
        first = logs[-1] if logs else outage
        yield {
            "start": parse_time(outage.get("start")),
            "end": parse_time(outage.get("end")),
            "reason": text(first.get("reason")),
            "message": text(first.get("message")),
        }


CONNECTIVITY_CHECKS = Kind(
    "PodNetworkConnectivityCheck",
    "OpenShift's checks of a connection from one pod; see `connectivity_outages`.",
    groups=["controlplane.operator.openshift.io"],
    columns={
        "source_pod": Column(TEXT, "The pod that connects", "spec.sourcePod"),
        "target": Column(TEXT, "The host and port that it connects to", "spec.targetEndpoint"),
    },
    details=[Details(CONNECTIVITY_OUTAGES, _outages)],
    refs=[Ref("source", "Pod", "source_pod")],
    shapes=["metadata spec.targetEndpoint"],
)
