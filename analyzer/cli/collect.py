"""`whystuck collect`."""

import re
import shlex
import signal
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

import analyzer
from analyzer.cli import options
from analyzer.cli.output import emit, progress_bar, warn
from analyzer.errors import EXIT_NO_DATA
from analyzer.render.quoting import safe
from analyzer.wording import listed, size

if TYPE_CHECKING:
    from analyzer.collect.collector import Collection

_DURATION = re.compile(r"(?:(\d+)h)?(?:(\d+)m)?(?:(\d+(?:\.\d+)?)s)?")


def _seconds(_: click.Context, __: click.Parameter, given: str) -> float:
    """Parse a duration such as `1m30s`. A bare number is in seconds."""
    match = _DURATION.fullmatch(f"{given}s" if re.fullmatch(r"[\d.]+", given) else given)
    if not given or not match:
        raise click.BadParameter(f"{given!r} is not a duration such as 90, 90s or 5m")
    hours, minutes, seconds = map(float, match.groups("0"))
    return hours * 3600 + minutes * 60 + seconds


@click.command()
@click.argument("file", required=False, type=click.Path(readable=False))
@click.option(
    "--node",
    "nodes",
    multiple=True,
    metavar="NAME,...",
    help="Also read the log and goroutines of these nodes' kubelets.",
)
@click.option(
    "--namespace",
    "-n",
    "namespaces",
    multiple=True,
    metavar="NAME,...",
    help="Read only these namespaces, and the objects that are in none.",
)
@options.rule_ids("--rule", "rules", help="Collect only what these rules need.")
@options.rule_packs
@click.option("--context", metavar="NAME", help="The kubeconfig context; by default the current.")
@click.option("--kubeconfig", type=options.FILE, help="The kubeconfig to use.")
@click.option("--client", metavar="PROGRAM", help="By default oc if installed, else kubectl.")
@click.option(
    "--interval",
    default="2m",
    show_default=True,
    metavar="DURATION",
    callback=_seconds,
    help="Time between the two goroutine dumps.",
)
@click.option(
    "--timeout",
    default="30s",
    show_default=True,
    metavar="DURATION",
    callback=_seconds,
    help="Time allowed for each call.",
)
@click.option("--dry-run", is_flag=True, help="Print the commands, and run none.")
def collect(file: str | None, dry_run: bool, **collect_options: Any) -> None:
    """Read a live cluster into an archive for `analyze`.

    FILE is a new tar.gz. This runs your own oc or kubectl, and only reads. It never fetches
    Secrets, and leaves out ConfigMap data and environment values.
    """
    if dry_run:
        emit(analyzer.collect_commands(**collect_options))
        return
    if not file:
        raise click.UsageError("Missing argument 'FILE'.")
    with _signals_as_ctrl_c(), progress_bar("Collecting") as progress:
        collection = analyzer.collect_bundle(
            file, progress=progress, notice=_warn_above_bar if progress else warn, **collect_options
        )
    _warn_of_gaps(collection)
    if collection.is_empty:
        warn(f"nothing could be read; {file} records why")
        sys.exit(EXIT_NO_DATA)
    written = size(collection.path.stat().st_size)
    emit(f"Wrote {file} ({written}). Next: whystuck analyze {shlex.quote(file)}\n")


@contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    """Let a `kill` or a lost terminal also leave a readable archive."""
    with ExitStack() as stack:
        for number in (each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")):
            if signal.getsignal(number) == signal.SIG_DFL:  # `nohup` ignores SIGHUP.
                signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


def _warn_above_bar(message: str) -> None:
    # The bar makes room only for what is written to `sys.stderr` itself, and `warn` goes past it.
    with suppress(OSError):
        print(f"whystuck: {safe(message)}", file=sys.stderr)


def _warn_of_gaps(collection: "Collection") -> None:
    """Name what failed, and what a kubelet does not serve."""
    of_kubelets = [x for x in collection.calls if x.node and x.outcome == "not-served"]
    gaps = defaultdict(list)
    for call in (*collection.failed, *of_kubelets):
        gaps[call.part, call.outcome, call.outcome == "not-served" and call.message].append(call)
    for (_, outcome, _), calls in gaps.items():
        why = f" ({calls[0].message})" if calls[0].message else ""
        warn(f"{outcome.replace('-', ' ')}: {listed([each.subject for each in calls])}{why}")
