"""Synthetic cases for the rule in data/scripted_pack, which finds whatever it is told to."""

from click.testing import CliRunner
from support import DATA, klog, load, pod_log

from analyzer.cli import main

PACK = DATA / "scripted_pack"
FORMATS = DATA / "formats"
ONLY = {"rules": ["scripted"], "rule_packs": [PACK]}
ONLY_OPTIONS = ("--rule", "scripted", "--rule-pack", PACK)


def order(verb, about="worker-1", sure="probable", seconds=0):
    """`verb` is a severity, or `idle`, `crash`, `die` or `wait`."""
    return pod_log(seconds, klog(seconds, f"SCRIPTED {verb} sure={sure} about={about}"))


def chatter(lines=3):
    return [pod_log(second, klog(second, f"serving request {second}")) for second in range(lines)]


def scripted(folder, *orders, **options):
    return load(folder / "logs", {"app.log": [*chatter(), *orders]}, **ONLY | options)


def whystuck(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
