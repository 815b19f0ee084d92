"""The command behind `make bench`."""

import compileall
import os
import platform
from pathlib import Path

import click

from tools.bench.measuring import Bench
from tools.bench.workloads import NEED_BUNDLE, WORKLOADS

_PROJECT = Path(__file__).parents[2]


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(WORKLOADS)))
@click.option(
    "--bundle",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help=f"A real, unpacked bundle, for the workloads {', '.join(NEED_BUNDLE)}.",
)
@click.option(
    "--dump",
    default=_PROJECT / "sample_dumps/healthy/kubelet-goroutines.txt",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The goroutine dump whose stacks are repeated.  [default: the healthy sample's]",
)
@click.option("--against", metavar="COMMAND", help="Another whystuck to run on the same inputs.")
@click.option("--scale", default=1.0, show_default=True, help="Multiplies every size.")
@click.option(
    "--repeats", default=3, show_default=True, help="Runs of under 30 s give the best of these."
)
@click.option(
    "--work",
    default=".bench",
    type=click.Path(path_type=Path),
    show_default=True,
    help="Where inputs are kept for later runs; all of them take 20 GB.",
)
def main(
    names: tuple[str, ...],
    bundle: Path | None,
    dump: Path,
    against: str | None,
    scale: float,
    repeats: int,
    work: Path,
) -> None:
    """Measure the named workloads, or all of them."""
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(work, scale, repeats, against, bundle, dump)
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}, scale {scale:g}")
    # pip compiles a package as it installs it, but not one that stays in its checkout.
    for package in ("analyzer", "rules"):
        compileall.compile_dir(_PROJECT / package, quiet=1)
    for name in names or WORKLOADS:
        print(name)
        if name in NEED_BUNDLE and bundle is None:
            print("  not measured: it needs --bundle")
        else:
            WORKLOADS[name](bench)


main()
