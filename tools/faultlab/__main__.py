"""Capture one fault: `python -m tools.faultlab FAULT FOLDER`, as root. See README.md here."""

from pathlib import Path

import click

from tools.faultlab.cluster import cluster
from tools.faultlab.faults import FAULTS


@click.command()
@click.argument("fault", type=click.Choice(sorted(FAULTS)))
@click.argument("folder", type=click.Path(path_type=Path))
def main(fault: str, folder: Path) -> None:
    """Inject FAULT into a new cluster, and write its logs to FOLDER/input."""
    if folder.exists():
        raise click.BadParameter(f"{folder} exists already", param_hint="FOLDER")
    with cluster(folder) as lab:
        FAULTS[fault](lab)


if __name__ == "__main__":
    main()
