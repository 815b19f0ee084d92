"""Add up a scan: how often each fault occurs, since when, and on which versions and platforms."""

from collections.abc import Iterable
from typing import Any, Literal

import polars as pl
from msgspec.structs import asdict

from analyzer.errors import UsageError
from analyzer.fleet.records import CASES, CLUSTER, FINDINGS, VERSION, Outcome
from analyzer.fleet.screen import render_summary
from analyzer.render.json import dumps, plain

_GROUP = ("rule", "version", "platform")


class Fleet:
    """The results of `analyzer.scan`. docs/fleet.md lists the columns."""

    def __init__(self, outcomes: Iterable[Outcome]) -> None:
        ordered = sorted(outcomes, key=lambda each: each.row.case)
        self.cases: pl.DataFrame = CASES.frame(asdict(each.row) for each in ordered)
        self.findings: pl.DataFrame = FINDINGS.frame(
            {name: getattr(each.row, name) for name in ("case", *CLUSTER)}
            | asdict(finding)
            | {"seen": finding.start or finding.end or each.row.time}
            for each in ordered
            for finding in each.findings
        )
        self.unfinished: list[str] = [each.row.case for each in ordered if not each.finished]
        """The cases with a missing path or a crash. The next scan tries them again."""

    @property
    def summary(self) -> pl.DataFrame:
        """Counts of cases and dates, for each rule with a finding, release series and platform."""
        return self._count_cases(*_GROUP)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints."""
        analysed = self.cases.filter(status="analysed")
        groups = self.summary.partition_by("rule", as_dict=True, include_key=False)
        return plain(
            {
                "schema": VERSION,
                "counts": {
                    "cases": len(self.cases),
                    "analysed": len(analysed),
                    "failed": len(self.cases) - len(analysed),
                    "with_alarms": len(analysed.filter(pl.col("alarms") > 0)),
                },
                "rules": [
                    total | {"groups": groups[total["rule"],].to_dicts()}
                    for total in self._count_cases("rule").to_dicts()
                ],
                "errors": self.cases.select("case", "status", "error").drop_nulls().to_dicts(),
            }
        )

    def render(self, format: Literal["text", "json"] = "text") -> str:
        """Return the summary as `whystuck fleet` prints it."""
        if format not in ("text", "json"):
            raise UsageError(f"unknown format {format!r}; choose from text, json")
        return (dumps if format == "json" else render_summary)(self.to_dict())

    def __repr__(self) -> str:
        return f"<Fleet of {len(self.cases)} cases: {len(self.findings)} findings>"

    def _count_cases(self, *by: str) -> pl.DataFrame:
        """Count the cases in each group. A case that a rule could not check does not count."""
        alarm, seen = pl.col("alarm"), pl.col("seen")
        found = self.findings.group_by("case", "rule").agg(
            alarm.any(), first_seen=seen.filter(alarm).min(), last_seen=seen.filter(alarm).max()
        )
        checks = (
            self.cases.select("case", "platform", version=_series(), rule="checked")
            .explode("rule")
            .join(found, on="rule", how="semi")
            .join(found, on=("case", "rule"), how="left")
        )
        counts = checks.group_by(by).agg(
            pl.col("first_seen").min(),
            pl.col("last_seen").max(),
            alarms=alarm.sum().cast(pl.Int64),
            lesser=(~alarm).sum().cast(pl.Int64),
            checked=pl.len().cast(pl.Int64),
        )
        order = [-pl.col("alarms").sum().over("rule"), pl.col("rule")]
        if "version" in by:
            numbers = pl.col("version").str.extract_all(r"\d+").cast(pl.List(pl.Int64))
            order += [pl.col("version").str.head(1), numbers, pl.col("platform")]
        columns = (*by, "alarms", "lesser", "checked", "first_seen", "last_seen")
        return counts.sort(order, nulls_last=True).select(columns)


def _series() -> pl.Expr:
    """Return the release series, such as `OpenShift 4.10`. In CI, nearly every build differs."""
    return pl.coalesce(
        product + " " + pl.col(f"{product.lower()}_version").str.extract(r"(\d{1,4}\.\d{1,4})")
        for product in ("OpenShift", "Kubernetes")
    )
