"""The options that several commands share. Most are named as the keywords of `analyzer.load`."""

from collections.abc import Callable
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(dir_okay=False)


def _combined(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def formats(*choices: str, note: str = "") -> Decorator:
    """Return the option `--format`, whose default is the first choice."""
    help = f"Format of stdout. {note}".strip()
    return click.option("--format", type=click.Choice(choices), default=choices[0], help=help)


def everything(help: str) -> Decorator:
    return click.option("--all", "everything", is_flag=True, help=help)


def rule_ids(*names: str, help: str) -> Decorator:
    return click.option(
        *names, multiple=True, metavar="ID,...", shell_complete=complete_rule_id, help=help
    )


def complete_rule_id(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    """Complete the last id of a comma-separated list."""
    from analyzer.engine.registry import Registry

    done, comma, last = typed.rpartition(",")
    return [done + comma + each.rule.id for each in Registry() if each.rule.id.startswith(last)]


paths = click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(allow_dash=True, readable=False),
)
redact = click.option(
    "--redact",
    is_flag=True,
    help="Replace hosts, addresses, users, ids and local paths with aliases.",
)
period = _combined(
    click.option("--since", metavar="TIME", help="Keep only what lasted until this time or later."),
    click.option("--until", metavar="TIME", help="Keep only what began by this time."),
)
clock = _combined(
    click.option(
        "--tz",
        metavar="ZONE",
        help="Zone of times that state none, such as Europe/Prague or +02:00.",
    ),
    click.option("--year", type=int, metavar="N", help="Year of times that state none."),
)
rule_packs = click.option(
    "--rule-pack",
    "rule_packs",
    multiple=True,
    metavar="DIR",
    type=click.Path(file_okay=False),
    help="Also load the rules in this folder.",
)
analysis = _combined(
    clock,
    click.option(
        "--cluster-version",
        metavar="VERSION",
        help="The OpenShift or Kubernetes version, for judging fixes.",
    ),
    rule_ids("--rule", "rules", help="Run only these rules."),
    rule_ids("--skip", help="Do not run these rules."),
    rule_packs,
    click.option(
        "--config", metavar="FILE", type=FILE, help="Thresholds, severities and selection, in TOML."
    ),
)
"""The options of every command that runs the rules."""
