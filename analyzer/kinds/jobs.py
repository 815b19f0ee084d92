"""Jobs and CronJobs."""

from collections.abc import Iterator

from analyzer.kinds import pod_specs
from analyzer.kinds.columns import AFTER_SLASH, BEFORE_SLASH, Column, Source, matching
from analyzer.kinds.declaration import Details, GetTable, Kind
from analyzer.kinds.forms import TableRow
from analyzer.kinds.patterns import AGE, CAMEL_CASE, FRACTION
from analyzer.kinds.workloads import TEMPLATE_COLUMNS, TEMPLATE_DETAILS
from analyzer.schema.objects import CONDITIONS
from analyzer.schema.table import FLAG, INTEGER, TIME, Row


def _job_conditions(row: TableRow, _: Row) -> Iterator[Row]:
    if row.get("STATUS") in ("Complete", "Failed", "Suspended"):
        yield {"type": row["STATUS"], "status": "True"}


def _job_pods(meaning: str, field: str, word: str, get: Source = None) -> Column:
    described = "Pods Statuses", matching(rf"(\d+) {word}")
    return Column(INTEGER, meaning, f"status.{field}", describe=described, get=get, empty=0)


JOBS = Kind(
    "Job",
    "Jobs.",
    groups=["batch"],
    columns={
        "completions": Column(
            INTEGER,
            "Pods that must succeed",
            "spec.completions",
            describe="Completions",
            get=("COMPLETIONS", AFTER_SLASH),
        ),
        "active": _job_pods("Pods that are pending or running", "active", "(?:Active|Running)"),
        "succeeded": _job_pods(
            "Pods that succeeded", "succeeded", "Succeeded", ("COMPLETIONS", BEFORE_SLASH)
        ),
        "failed": _job_pods("Pods that failed", "failed", "Failed"),
        "backoff_limit": Column(
            INTEGER, "Retries before it fails", "spec.backoffLimit", describe="Backoff Limit"
        ),
        "deadline_seconds": Column(
            INTEGER,
            "How long it may run",
            "spec.activeDeadlineSeconds",
            describe=("Active Deadline Seconds?", matching(r"(\d+)")),
        ),
        "suspended": Column(
            FLAG, "Whether it is suspended", "spec.suspend", describe="Suspend", empty=False
        ),
        "started": Column(TIME, "When it started", "status.startTime", describe="Start Time?"),
        "completed": Column(
            TIME, "When it succeeded", "status.completionTime", describe="Completed At?"
        ),
        **TEMPLATE_COLUMNS,
    },
    details=[*TEMPLATE_DETAILS, Details(CONDITIONS, get=_job_conditions)],
    refs=pod_specs.SPEC_REFS,
    get=GetTable(
        ["NAME COMPLETIONS DURATION"],
        {"STATUS": CAMEL_CASE, "COMPLETIONS": rf"{FRACTION}(?: of [0-9]+)?", "DURATION": f"{AGE}?"},
        unused="DURATION",
    ),
    describe=["Pods Statuses"],
    shapes=["metadata spec.backoffLimit"],
)

CRON_JOBS = Kind(
    "CronJob",
    "CronJobs.",
    groups=["batch"],
    short=["cj"],
    columns={
        "suspended": Column(
            FLAG,
            "Whether it is suspended",
            "spec.suspend",
            describe="Suspend",
            get="SUSPEND",
            empty=False,
        ),
        "last_succeeded": Column(TIME, "When a run last succeeded", "status.lastSuccessfulTime"),
    },
    get=GetTable(["NAME SCHEDULE SUSPEND ACTIVE"]),
    describe=["Schedule, Concurrency Policy"],
)
