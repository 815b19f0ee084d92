"""The `whystuck` command group, which turns errors into messages and exit codes."""

import atexit
import gc
import os
from typing import Any

import click

from analyzer import __version__
from analyzer.cli.analyze import analyze
from analyzer.cli.collect import collect
from analyzer.cli.compare import compare
from analyzer.cli.errors import errors
from analyzer.cli.fleet import fleet
from analyzer.cli.goroutines import goroutines
from analyzer.cli.output import warn
from analyzer.cli.query import query
from analyzer.cli.rules import explain, rules
from analyzer.cli.show import show
from analyzer.cli.timeline import timeline
from analyzer.cli.why import why
from analyzer.errors import EXIT_NO_DATA, EXIT_TROUBLE, NothingRecognisedError, WhystuckError


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        # Collect garbage less often: imports and parsers make millions of objects and few cycles.
        gc.set_threshold(50_000)
        # The collections at exit would only search memory that the system is about to take back.
        atexit.register(gc.freeze)
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            warn("interrupted")
            ctx.exit(130)  # Click's own code for this is 1, which means a finding.
        except WhystuckError as error:
            warn(str(error))
            ctx.exit(EXIT_NO_DATA if isinstance(error, NothingRecognisedError) else EXIT_TROUBLE)
        except SystemExit:
            raise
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


for _command in (
    analyze,
    collect,
    why,
    show,
    errors,
    goroutines,
    timeline,
    query,
    compare,
    fleet,
    rules,
    explain,
):
    main.add_command(_command)
