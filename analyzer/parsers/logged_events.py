"""Read the Kubernetes events that a program also logged. They last longer in a log."""

import polars as pl

from analyzer.schema.logs import Message
from analyzer.schema.objects import EVENTS

_QUOTED = r'"((?:[^"\\]|\\.)*)"'
_REFERENCE = r"Event\(v1\.ObjectReference\{"

LOGGED_EVENT = Message(
    "logged_event",
    ("Event(v1.ObjectReference{", '"Event occurred"'),
    # A record that merely quotes one, as "Server rejected event" does, is no new occurrence.
    where=rf'^(?:[^"]*?[\] ])?(?:{_REFERENCE}Kind:".*?\}}\): type: \'|"Event occurred" )',
    fields={
        "kind": rf'{_REFERENCE}Kind:"(\w*)"| kind="(\w*)"',
        "object": rf'{_REFERENCE}Kind:"\w*", (Namespace:"[^"]*", Name:"[^"]*)"| object="([^"]*)"',
        "type": r"""\}\): type: '(\w*)'| type="(\w*)\"""",
        "reason": rf"\}}\): type: '\w*' reason: '([^']*)'| reason={_QUOTED}",
        "said": r"\}\): type: '\w*' reason: '[^']*' ?((?s:.*))",
        "said_quoted": rf' reason="[^"]*" (?:action="[^"]*" )?(?:message|note)={_QUOTED}',
        "said_block": r' reason="[^"]*" (?:message|note)=<\n((?s:.*))\n\s*>',
    },
    budget_per="reason",
)

_GO_ESCAPES = {r"\"": '"', r"\\": "\\", r"\n": "\n", r"\t": "\t"}


def events_from_logs(hits: pl.DataFrame) -> pl.DataFrame:
    """Return rows of `EVENTS` for the records of `LOGGED_EVENT`."""
    if hits.is_empty():
        return EVENTS.frame()
    subject = pl.col("object").str.replace(r'^Namespace:"([^"]*)", Name:"', "${1}/")
    # A very frequent reason loses its fields in the log pass, which reports that.
    events = hits.drop_nulls("reason").select(
        *("path", "line", "text", "type", "reason", "component", "count"),
        pl.col("kind").replace("", None),
        form=pl.lit("log"),
        listing="path",
        # The API keeps the events of cluster-scoped objects in `default`.
        namespace=subject.str.extract(r"^([^/]+)/").fill_null("default"),
        name=subject.str.extract(r"([^/]+)$"),
        message=pl.coalesce(
            "said",
            pl.col("said_quoted").str.replace_many(_GO_ESCAPES),
            pl.col("said_block").str.replace_all(r"(?m)^\t", ""),
        ).str.strip_chars_end(),
        host="node",
        first_time="time",
        time=pl.coalesce("last_time", "time"),
    )
    return EVENTS.conform(events)
