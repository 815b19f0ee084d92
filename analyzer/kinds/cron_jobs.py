"""CronJobs."""

from analyzer.kinds.columns import Column
from analyzer.kinds.declaration import GetTable, Kind
from analyzer.schema.table import FLAG, TIME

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
