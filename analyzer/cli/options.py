"""Options that several commands share. Their names are the keywords of `analyzer.load`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

import analyzer
from analyzer.cli.output import progress_bar, warn
from analyzer.errors import EXIT_TROUBLE
from analyzer.wording import listed

if TYPE_CHECKING:
    from analyzer.case import Case
    from analyzer.engine.result import Result

Command = TypeVar("Command", bound=Callable[..., Any])


def _combined(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def complete_rule_id(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from analyzer.engine.registry import Registry

    done, comma, last = typed.rpartition(",")
    return [done + comma + each.rule.id for each in Registry() if each.rule.id.startswith(last)]


def rule_option(*names: str, help: str) -> Callable[[Command], Command]:
    return click.option(
        *names, multiple=True, metavar="ID,...", shell_complete=complete_rule_id, help=help
    )


def path_arguments(command: Command) -> Command:
    kind = click.Path(allow_dash=True, readable=False)
    return click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=kind)(command)


def redact_option(command: Command) -> Command:
    return click.option(
        "--redact",
        is_flag=True,
        help="Replace hosts, addresses, users, ids and local paths with aliases.",
    )(command)


def config_option(command: Command) -> Command:
    return click.option(
        "--config",
        metavar="FILE",
        type=click.Path(dir_okay=False),
        help="Thresholds, severities and selection, in TOML.",
    )(command)


def clock_options(command: Command) -> Command:
    return _combined(
        click.option(
            "--tz",
            metavar="ZONE",
            help="Zone of times that state none, such as Europe/Prague or +02:00.",
        ),
        click.option("--year", type=int, metavar="N", help="Year of times that state none."),
    )(command)


def period_options(command: Command) -> Command:
    return _combined(
        click.option(
            "--since", metavar="TIME", help="Keep only what lasted until this time or later."
        ),
        click.option("--until", metavar="TIME", help="Keep only what began by this time."),
    )(command)


def pack_option(command: Command) -> Command:
    return click.option(
        "--rule-pack",
        "rule_packs",
        multiple=True,
        metavar="DIR",
        type=click.Path(file_okay=False),
        help="Also load the rules in this folder.",
    )(command)


def rule_options(command: Command) -> Command:
    return _combined(
        click.option(
            "--cluster-version",
            metavar="VERSION",
            help="The OpenShift or Kubernetes version, for judging fixes.",
        ),
        rule_option("--rule", "rules", help="Run only these rules."),
        rule_option("--skip", help="Do not run these rules."),
        pack_option,
    )(command)


def load_case(paths: Sequence[str], **options: Any) -> "Case":
    with progress_bar() as progress:
        return analyzer.load(*paths, progress=progress, **options)


def warn_of_problems(case: "Case | Result", limit: int = 5) -> None:
    """Print the case's problems, for a command whose own output does not list them."""
    for problem in case.problems[:limit]:
        place = problem.path if problem.line is None else f"{problem.path}:{problem.line}"
        warn(f"{place}: {problem.message}")
    if len(case.problems) > limit:
        warn(f"and {len(case.problems) - limit} more problems; `whystuck analyze --all` lists them")


def warn_of_assumptions(case: "Case | Result") -> None:
    for message in dict.fromkeys(each.message for each in case.assumptions):
        paths = [each.path for each in case.assumptions if each.message == message]
        warn(f"{listed(paths, 1)}: {message}")


def exit_if_a_rule_failed(case: "Case") -> None:
    from analyzer.engine.result import crashes

    failed = crashes(case.checks)
    for sentence in failed:
        warn(sentence)
    if failed:
        raise click.exceptions.Exit(EXIT_TROUBLE)
