"""Build the lab's programs with each given Go, and run them all at once for 200 s.

A Go that has the goroutineleak profile gives a second, short run, which writes that profile.
"""

import os
import subprocess
from pathlib import Path

import click

_LAB = Path(__file__).parent
_TIMEOUT_SECONDS = 400
_FIRST_WITH_LEAK_PROFILE = 26


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@click.option("--go", "compilers", multiple=True, default=["go"], help="A Go; repeatable.")
@click.option("--only", default="*/*", help="Programs, such as `deadlock/*`.")
def capture(out: Path, compilers: tuple[str, ...], only: str) -> None:
    programs = sorted(main.parent.relative_to(_LAB) for main in _LAB.glob(f"{only}/main.go"))
    commands: dict[Path, list[str]] = {}
    for go in compilers:
        version = subprocess.check_output([go, "version"], text=True).split()[2]
        minor = int(version.split(".")[1])
        for program in programs:
            binary = out / program / version / "program"
            _build(go, minor, program, binary)
            commands[binary.parent] = [str(binary)]
            if minor >= _FIRST_WITH_LEAK_PROFILE:
                commands[out / program / f"{version}-leaks"] = [str(binary), "leaks"]
    for run in [_start(command, folder) for folder, command in commands.items()]:
        run.wait(_TIMEOUT_SECONDS)
    for folder in commands:
        (folder / "program").unlink(missing_ok=True)
    if failed := [str(folder) for folder in commands if not (folder / "truth.json").exists()]:
        raise click.ClickException(f"ended early: {', '.join(failed)}")


def _build(go: str, minor: int, program: Path, binary: Path) -> None:
    environment = {**os.environ, "CGO_ENABLED": "0"}
    if minor == _FIRST_WITH_LEAK_PROFILE:
        environment["GOEXPERIMENT"] = "goroutineleakprofile"
    binary.parent.mkdir(parents=True)
    command = [go, "build", "-trimpath", "-ldflags=-w", "-o", str(binary), f"./{program}"]
    subprocess.run(command, cwd=_LAB, env=environment, check=True)


def _start(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    (folder / "input").mkdir(parents=True)
    with (folder / "input" / "stderr.txt").open("wb") as stderr:
        return subprocess.Popen(command, cwd=folder, stderr=stderr)


if __name__ == "__main__":
    capture()
