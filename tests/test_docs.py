"""The examples in the manual work as they are printed."""

import re
from functools import partial

from support import ROOT, journal, klog, load, write


def test_the_example_rules_fire(tmp_path):
    page = (ROOT / "docs/writing-rules.md").read_text()
    files = dict(re.findall(r"`(my_rules/\S+)`:\n\n```\w+\n(.*?)```", page, re.S))
    lines = [journal(second, klog(second, "failed calling webhook")) for second in range(5)]
    lines += [journal(9, klog(9, 'Successfully pulled image "db:1" in 3m20.1s (3m21s in all)'))]

    pack = write(tmp_path, files) / "my_rules"
    case = load(tmp_path / "case", {"kubelet.log": lines}, rule_packs=[pack])

    assert [each.title for each in case.findings] == [
        "db:1 took 200 s to pull",
        "Calls to an admission webhook keep failing",
    ]
    assert case.findings[0].advice.now[0].command == "ssh worker-1 sudo ip route"


def test_the_contributors_example_passes_its_own_tests(tmp_path):
    page = (ROOT / "CONTRIBUTING.md").read_text()
    files = dict(re.findall(r"`((?:rules|tests)/\S+)`:\n\n```\w+\n(.*?)```", page, re.S))
    pack = write(tmp_path, files) / "rules" / "objects"
    exec(files["tests/rules/test_backup_failed.py"], module := {})
    module["load"] = partial(load, rule_packs=[pack])

    tests = [each for name, each in module.items() if name.startswith("test_")]
    assert len(tests) == 2
    for test in tests:
        test(tmp_path / test.__name__)


def test_the_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/commands.md").read_text(), re.S)[1], {})
    assert "958 missing" in capsys.readouterr().out
