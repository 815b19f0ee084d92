"""The states of a pod's containers, for the table `containers` and the pod's own counts."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from analyzer.kinds.columns import NOT_SHOWN
from analyzer.kinds.declaration import Details
from analyzer.kinds.forms import Description, Section
from analyzer.kinds.pod_specs import described_containers, with_init_flag
from analyzer.kinds.values import Fields, flag, get_map, integer, parse_time, text
from analyzer.schema.objects import CONTAINERS
from analyzer.schema.table import Row

_Status: TypeAlias = tuple[bool, Fields]
"""Whether it is an init container, and its status as a manifest has it."""

_STATES = ("running", "waiting", "terminated")
_DESCRIBED_KEYS = {
    "exitCode": "Exit Code",
    "startedAt": "Started",
    "finishedAt": "Finished",
    "reason": "Reason",
    "message": "Message",
}


def restarts(fields: Fields) -> int:
    """Return the restarts of all the containers of a pod."""
    return _restarts(_statuses(fields))


def described_restarts(description: Description) -> Any:
    return _restarts(_described_statuses(description)) if "Containers" in description else NOT_SHOWN


def ready_count(fields: Fields) -> int:
    """Return how many containers of a pod are ready, without init containers."""
    return _ready_count(_statuses(fields))


def described_ready_count(description: Description) -> Any:
    return _ready_count(_described_statuses(description)) if description.is_whole else NOT_SHOWN


def _restarts(statuses: Iterable[_Status]) -> int:
    total = 0
    for _, status in statuses:
        total += integer(status.get("restartCount")) or 0
    return total


def _ready_count(statuses: Iterable[_Status]) -> int:
    total = 0
    for is_init, status in statuses:
        if not is_init and flag(status.get("ready")):
            total += 1
    return total


def _statuses(fields: Fields) -> list[_Status]:
    return with_init_flag(fields.get("status"), "initContainerStatuses", "containerStatuses")


def _described_statuses(description: Description) -> list[_Status]:
    return [
        (
            is_init,
            {
                "name": name,
                "ready": container["Ready"].value,
                "restartCount": container["Restart Count"].value,
                "state": _described_state(container["State"]),
                "lastState": _described_state(container["Last State"]),
            },
        )
        for is_init, name, container in described_containers(description)
    ]


def _described_state(state: Section) -> Fields:
    run = {field: state[key].value for field, key in _DESCRIBED_KEYS.items()}
    return {state.value.lower(): run}


def _runs(statuses: Iterable[_Status], pod: Row) -> Iterator[Row]:
    for is_init, container in statuses:
        for key in ("state", "lastState", "lastTerminationState"):
            if key not in container:
                continue
            for state, run in get_map(container, key).items():
                if state in _STATES and isinstance(run, dict):
                    yield {
                        "pod": pod["name"],
                        "node": pod["node"],
                        "name": text(container.get("name")),
                        "init": is_init,
                        "ready": flag(container.get("ready")),
                        "restarts": integer(container.get("restartCount")),
                        "previous": key != "state",
                        "state": state,
                        "reason": text(run.get("reason")),
                        "message": text(run.get("message")),
                        "exit_code": integer(run.get("exitCode")),
                        "started": parse_time(run.get("startedAt")),
                        "finished": parse_time(run.get("finishedAt")),
                    }


RUNS = Details(
    CONTAINERS,
    lambda fields, pod: _runs(_statuses(fields), pod),
    describe=lambda description, pod: _runs(_described_statuses(description), pod),
)
