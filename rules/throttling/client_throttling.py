"""A client's own rate limiter held its API requests back for a long time.

client-go lets 5 requests a second through by default, after a burst of 10. A controller that wants
more queues inside its own process: the API server is idle while the controller falls behind.

Evidence: the waits that client-go logs (`Waited for ... due to client-side throttling`, and its
older and newer forms), measured by their length and by how long they went on; requests that the
limiter refused because the wait would outlast their deadline; goroutines that have waited minutes
in the limiter.

Look-alikes: waits of a few seconds, which every operator logs; one burst at a start; the discovery
of API groups; `rate limiter Wait returned an error: context deadline exceeded`, where the
deadline had already passed for another reason; a 429 from the server (`api-throttling`).
"""

from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.rulekit import Detection, Limits, Rule, Subject, Tables, span
from analyzer.schema.goroutines import DUMPS, GOROUTINES
from analyzer.schema.logs import ACTIVITY, Message
from analyzer.schema.table import Row
from analyzer.signals.episodes import ECHO, episodes, program
from analyzer.signals.goroutines.waiting import waiting_in
from analyzer.signals.rollouts import rollouts

from .._crowd import worst_and_the_rest
from .._planned import during
from ._spells import cite_spell, picture, planned_change, records_of, worst

_WAIT = r"(?:request took |Waited for |delay\W{1,4})"
_WAITED = Message(
    "client-waited",
    ("Throttling request took", "client-side throttling"),
    # Waits of under two seconds come in bulk from every healthy operator. So do those of discovery,
    # which asks for every API group at once and has a limiter of its own.
    unless=_WAIT + r'(?:[\d.]+ms|1(?:\.\d+)?s)\b|/apis/[\w.-]+/v\w+(?:[?"]|\s*$)',
    value=_WAIT + r"([\d.hms]+s)",
)
_REFUSED = Message(
    "client-limiter-refused",
    ("client rate limiter Wait returned an error: rate: Wait",),
    unless=ECHO,
)


def detect(tables: Tables, limits: Limits) -> list[Detection]:
    return worst_and_the_rest(_spells(tables, limits), "spells of throttling inside clients")


def _spells(tables: Tables, limits: Limits) -> Iterator[Detection]:
    waits = pl.concat([tables[_WAITED], *_waiting_goroutines(tables)])
    hits = pl.concat([waits.filter(pl.col("most") >= limits["wait_seconds"]), tables[_REFUSED]])
    if hits.is_empty():
        return
    spells = episodes(tables, hits, gap_seconds=limits["gap_seconds"], by=["stream"])
    sustained = (pl.col("seconds") >= limits["sustained_seconds"]) & (
        pl.col("count") >= limits["waits"]
    )
    harmful = sustained | (pl.col("most") >= limits["long_wait_seconds"])
    for spell in worst(spells, harmful=harmful):
        yield _detection(spell, records_of(spell, hits), planned_change(spell, tables, limits))


def _waiting_goroutines(tables: Tables) -> Iterator[pl.DataFrame]:
    if tables[GOROUTINES].is_empty():
        return
    limiter = pl.col("function").str.contains(r"\(\*Request\)\.tryThrottle(?:WithInfo)?$")
    yield _WAITED.table.conform(waiting_in(tables, limiter).filter(pl.col("minutes") > 0))


def _detection(spell: Row, records: pl.DataFrame, change: str | None) -> Detection:
    name, longest = program(spell), spell["most"]
    held = f"by up to {span(longest)}" if longest else "past their deadlines"
    length = f" for {span(spell['seconds'])}" if spell["seconds"] >= 1 else ""
    why = "The requests had not left the process, so this says nothing about the API server's load."
    return Detection(
        title=f"The rate limiter of {name} delayed its requests {held}{length}",
        severity="medium" if spell["harmful"] and not change else "low",
        confidence="confirmed" if longest else "probable",
        subject=Subject("Process", name, spell["namespace"], spell["node"]),
        evidence=cite_spell(
            spell, records, "a request is held back", f"a wait of {span(longest or 0)}"
        ),
        why=during(why, change),
        start=spell["time"],
        end=spell["last_time"],
        ongoing=spell["ongoing"],
        facts={
            "longest_wait_seconds": longest and round(longest, 1),
            "duration_seconds": round(spell["seconds"]),
            "waits": spell["count"],
            "pod": spell["pod"],
        },
        picture=picture(records),
    )


def looks_at(tables: Tables) -> Iterable[pl.DataFrame]:
    clients = pl.col("component").str.contains("^kube|operator|controller")
    return tables[ACTIVITY].filter(clients), tables[_WAITED], tables[_REFUSED], tables[DUMPS]


RULE = Rule("client-throttling", detect, looks_at, reads=(_WAITED, _REFUSED, rollouts))
