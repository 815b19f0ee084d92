"""Build the lab's programs with each given Go, and run them all at once for 200 s."""

import os
import subprocess
from pathlib import Path

import click

_LAB = Path(__file__).parent
_TIMEOUT_SECONDS = 400


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--go", "compilers", multiple=True, default=["go"], help="A Go; repeatable.")
@click.option("--only", default="*/*", help="Programs, such as `deadlock/*`.")
def capture(out: Path, compilers: tuple[str, ...], only: str) -> None:
    programs = sorted(main.parent.relative_to(_LAB) for main in _LAB.glob(f"{only}/main.go"))
    folders = [_build(go, program, out) for go in compilers for program in programs]
    for run in [_start(folder) for folder in folders]:
        run.wait(_TIMEOUT_SECONDS)
    for folder in folders:
        (folder / "program").unlink()
    if failed := [str(folder) for folder in folders if not (folder / "truth.json").exists()]:
        raise click.ClickException(f"ended early: {', '.join(failed)}")


def _build(go: str, program: Path, out: Path) -> Path:
    version = subprocess.check_output([go, "version"], text=True).split()[2]
    folder = out / program / version
    (folder / "input").mkdir(parents=True)
    command = [go, "build", "-trimpath", "-o", str(folder / "program"), f"./{program}"]
    subprocess.run(command, cwd=_LAB, env={**os.environ, "CGO_ENABLED": "0"}, check=True)
    return folder


def _start(folder: Path) -> subprocess.Popen[bytes]:
    with (folder / "input" / "stderr.txt").open("wb") as stderr:
        return subprocess.Popen([folder / "program"], cwd=folder, stderr=stderr)


if __name__ == "__main__":
    capture()
