"""`make bench`."""

import compileall
import os
import platform
from pathlib import Path

import click

from tools.bench import workloads
from tools.bench.measuring import Bench

_WORKLOADS = {
    each.__name__: each
    for each in (
        workloads.start,
        workloads.logs,
        workloads.goroutines,
        workloads.sick,
        workloads.scale,
    )
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(_WORKLOADS)))
@click.option(
    "--bundle",
    "bundles",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="A real bundle to measure too.",
)
@click.option(
    "--work",
    default=".bench",
    type=click.Path(path_type=Path),
    show_default=True,
    help="Where inputs are kept; all of them take 20 GB.",
)
@click.option("--seed", default=1, show_default=True)
@click.option("--scale", default=1.0, show_default=True, help="Multiplies every size.")
@click.option(
    "--repeats", default=3, show_default=True, help="Short runs report the best of these."
)
def main(
    names: tuple[str, ...],
    bundles: tuple[Path, ...],
    work: Path,
    seed: int,
    scale: float,
    repeats: int,
) -> None:
    """Measure the named workloads; all of them if neither they nor a bundle are given."""
    work.mkdir(parents=True, exist_ok=True)
    bench = Bench(work, seed, scale, repeats)
    machine = f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}"
    print(f"{machine}, scale {scale:g}")
    # pip compiles a package as it installs it, but not one that stays in its checkout.
    for package in ("analyzer", "rules"):
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    for name in names or (() if bundles else _WORKLOADS):
        print(name)
        _WORKLOADS[name](bench)
    for path in bundles:
        print("bundle")
        workloads.bundle(bench, path)


main()
