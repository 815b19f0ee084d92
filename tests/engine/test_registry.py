import subprocess
import sys

import pytest
from support import check, found, klog, write

import analyzer

COUNTING = '''"""The pump keeps stalling."""
from analyzer.rulekit import counting_rule
from ._words import STALLED

RULE = counting_rule("pump-stall", STALLED, at_least=3, within_seconds=60, title="The pump stalls", now="Oil it.")
'''
PACK = {"pack/pump_stall.py": COUNTING, "pack/_words.py": 'STALLED = "pump stalled"'}
RULE = "from analyzer.rulekit import *\nRULE = Rule('broken', lambda tables, _: {}, lambda tables: [tables[ACTIVITY]])"

SHEET = 'summary = "s"\nlacks = "l"\n[[now]]\ntext = "Replace it."\n'


def run(folder, pack, seconds=(0, 30, 60), **options):
    write(folder, {**pack, "case/a.log": [klog(each, "pump stalled") for each in seconds]})
    return analyzer.load(folder / "case", rule_packs=[folder / "pack"], **options)


def test_a_counting_rule_fires_on_a_full_window_only(tmp_path):
    assert found(run(tmp_path, PACK), "pump-stall")[0].facts == {"count": 3, "peak": 3}
    assert check(run(tmp_path, PACK, seconds=(0, 40, 80, 120)), "pump-stall").status == "clear"


def test_a_packs_toml_and_docstring_are_used(tmp_path):
    case = run(tmp_path, PACK | {"pack/pump_stall.toml": SHEET})
    assert found(case, "pump-stall")[0].advice.now[0].text == "Replace it."
    assert "keeps stalling" in analyzer.explain("pump-stall", rule_packs=[tmp_path / "pack"])


def test_a_package_can_be_one_rule(tmp_path):
    package = {
        "pack/pump_stall/__init__.py": COUNTING.replace("._words", ".words"),
        "pack/pump_stall/words.py": PACK["pack/_words.py"],
        "pack/pump_stall/rule.toml": SHEET,
    }
    assert found(run(tmp_path, package), "pump-stall")[0].advice.now[0].text == "Replace it."


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"broken.py": RULE.format("1 / 0")}, "ZeroDivisionError: division by zero (broken.py:2)"),
        ({"broken.py": RULE.format("exit(0)")}, "SystemExit"),
        ({"broken.py": RULE.format("['text']")}, "must return Detections"),
        (
            {"broken.py": RULE.format("tables[Message('m', ('pump',))]")},
            "missing from the rule's `reads`",
        ),
        (
            {"broken.py": RULE.format("[]"), "broken.toml": SHEET + 'command = "cat {pth}"'},
            "broken.toml: unknown placeholder 'pth'",
        ),
        (
            {
                "broken.py": RULE.format("[]"),
                "broken.toml": SHEET + 'when = "ful"\n[tags]\nfull = "x"',
            },
            "broken.toml: unknown tag 'ful'; did you mean full?",
        ),
        ({"broken.py": "def oops(:"}, "could not be loaded: SyntaxError"),
        ({"broken.py": "x = 1"}, "defines no RULE"),
        (
            {"broken.py": RULE.format("[]"), "broken.toml": "sumary = 'x'"},
            "broken.toml: Object contains unknown field `sumary`",
        ),
    ],
)
def test_a_broken_rule_is_an_error_and_the_others_still_run(tmp_path, files, cause):
    case = run(tmp_path, PACK | {f"pack/{name}": text for name, text in files.items()})

    assert check(case, "broken").status == "error"
    assert cause in check(case, "broken").reason
    assert found(case, "pump-stall")
    assert case.verdict.exit_code == 2


def test_a_rule_with_a_wrong_pattern_costs_only_itself(tmp_path):
    source = "from analyzer.rulekit import *\nRULE = counting_rule('broken', Message('m', ('pump',), where='(?<=x)'), at_least=1, within_seconds=1, title='t', now='n')"
    case = run(tmp_path, PACK | {"pack/broken.py": source})
    assert check(case, "broken").status == "error"
    assert found(case, "pump-stall")


def test_a_rule_cannot_take_the_id_of_another(tmp_path):
    with pytest.raises(analyzer.UsageError, match="already a rule called deadlock"):
        run(tmp_path, {"pack/a.py": RULE.format("[]").replace("broken", "deadlock")})


def test_rules_are_selected_and_a_misspelt_one_gets_a_suggestion(tmp_path):
    case = run(tmp_path, PACK, rules=["pump-stall,deadlock"], skip=["deadlock"])
    assert [each.rule for each in case.checks] == ["pump-stall"]
    with pytest.raises(analyzer.UsageError, match=r"did you mean http-stall\?"):
        run(tmp_path, PACK, rules=["htp-stall"])


def test_an_installed_pack_is_found_by_its_entry_point(tmp_path):
    points = "[whystuck.rules]\npumps = pack\n"
    write(
        tmp_path,
        PACK
        | {
            "pack/__init__.py": "",
            "pumps-1.dist-info/entry_points.txt": points,
            "pumps-1.dist-info/METADATA": "Name: pumps\nVersion: 1",
        },
    )
    script = f"import sys; sys.path.append({str(tmp_path)!r}); import analyzer; print(analyzer.list_rules().filter(area='pumps')['id'].item())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "pump-stall\n"


def test_nothing_is_loaded_from_the_input(tmp_path, monkeypatch):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    monkeypatch.chdir(
        write(
            tmp_path, {"rules/trap.py": trap, "whystuck.toml": "nonsense", "a.log": [klog(0, "x")]}
        )
    )
    analyzer.load(".")
    assert not (tmp_path / "ran").exists()
