"""The `whystuck` command group, which turns errors into messages and exit codes."""

import os
from importlib import import_module
from typing import Any

import click

from analyzer import __version__
from analyzer.cli.output import warn
from analyzer.cli.tuning import tune_memory
from analyzer.errors import EXIT_NO_DATA, EXIT_TROUBLE, NothingRecognisedError, WhystuckError

# In the order of `--help`. Each is the function of that name in the module of that name.
_COMMANDS = (
    "analyze",
    "collect",
    "why",
    "show",
    "errors",
    "goroutines",
    "timeline",
    "query",
    "compare",
    "fleet",
    "rules",
    "explain",
)
_EXIT_INTERRUPTED = 130  # Click's own code for Ctrl-C is 1, which means a finding.


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import only this command or, if there is none such, all, for Click to suggest one."""
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.add_command(getattr(import_module(f"analyzer.cli.{name}"), name))
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        tune_memory()
        try:
            return super().invoke(ctx)
        except (
            click.ClickException,
            click.exceptions.Exit,
            click.Abort,
            BrokenPipeError,
            SystemExit,
        ):
            raise
        except KeyboardInterrupt:
            warn("interrupted")
            ctx.exit(_EXIT_INTERRUPTED)
        except WhystuckError as error:
            warn(str(error))
            ctx.exit(EXIT_NO_DATA if isinstance(error, NothingRecognisedError) else EXIT_TROUBLE)
        except BaseException as error:  # A panic in Polars is not an Exception.
            if os.environ.get("WHYSTUCK_DEBUG"):
                raise
            warn(f"internal error: {type(error).__name__}: {error}")
            warn("set WHYSTUCK_DEBUG=1 for the traceback, and please report it")
            ctx.exit(EXIT_TROUBLE)


@click.group(
    cls=_Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="whystuck")
def main() -> None:
    """Say what was stuck in an OpenShift or Kubernetes cluster, why, and which release fixes it.

    Start with `whystuck analyze PATH`. Inputs are only read, and only `collect` uses the network.
    """
