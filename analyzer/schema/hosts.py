"""The state of a host: its systemd units, its filesystems, and the steps of a bootstrap."""

from analyzer.schema.table import FLAG, INTEGER, NUMBER, QUOTED, TEXT, TIME, Columns, Table

_ON_HOST: Columns = {**QUOTED, "node": (TEXT, "The host, if the prompt or the path names it")}

UNITS = Table(
    "units",
    "systemd units, from `systemctl status`, `list-units` and `--failed`.",
    {
        **_ON_HOST,
        "unit": (TEXT, "Its name, without `.service`"),
        "form": (TEXT, "`status` or `list`"),
        "load": (TEXT, "`loaded`, `not-found`, `masked`, ..."),
        "enabled": (FLAG, "Whether it starts at boot; false too if its start condition is unmet"),
        "active": (TEXT, "`active`, `inactive`, `activating`, `failed`, ..."),
        "detail": (TEXT, "Such as `running`, `dead` or `auto-restart`"),
        "since": (TIME, "When it entered that state; null if the zone's name is ambiguous"),
        "age_seconds": (NUMBER, "How long it has been in that state"),
        "exit": (TEXT, "How its process last failed, such as `status=1/FAILURE`"),
    },
)

FILESYSTEMS = Table(
    "filesystems",
    "Filesystems, from `df` and `df -i`.",
    {
        **_ON_HOST,
        "source": (TEXT, "The device, or a name such as `tmpfs`"),
        "mount": (TEXT, "Where it is mounted"),
        "resource": (TEXT, "`space` or `inodes`"),
        "used_percent": (INTEGER, "How much of that is used"),
    },
)

BOOTSTRAP_STEPS = Table(
    "bootstrap_steps",
    "What the services of an OpenShift bootstrap host recorded. A file is named after its service.",
    {
        **QUOTED,
        "time": (TIME, "When it was recorded"),
        "phase": (TEXT, "Such as `service start` or `stage end`"),
        "stage": (TEXT, "The stage of the service"),
        "result": (TEXT, "`success` or `failure`, for an end"),
        "message": (TEXT, "The service's last three journal lines, for a failure"),
    },
)
