"""Run a command on the samples, in this process."""

from click.testing import CliRunner
from support import SAMPLES

from analyzer.cli import main

HANG = SAMPLES / "etcd-member-hang"
DRAIN = SAMPLES / "serialized-drain"
HEALTHY = SAMPLES / "healthy"


def run(*words, code=0, **options):
    result = CliRunner().invoke(main, list(map(str, words)), **options)
    assert result.exit_code == code, result.output
    return result
