"""The inference, on dumps of real programs that recorded their own holders."""

import json

import pytest
from support import DATA

import analyzer

CAPTURES = DATA / "goroutines"
UNDECIDABLE = {"lease_regrant"}  # A decoy on the same object stands at the holder's very line.
TRUTHS = sorted(CAPTURES.glob("*/*/truth.json"))


@pytest.mark.parametrize("record", TRUTHS, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_the_rule_and_the_root_are_those_that_the_program_recorded(record):
    truth, case = json.loads(record.read_text()), analyzer.load(record.parent / "input")
    waits = case.lock_waits

    assert [each.rule for each in case.findings if each.is_alarm] == truth["rule"].split()
    if truth["rule"]:
        assert set(waits["holder"].drop_nulls()) <= set(truth["holders"] or ())
        is_decidable = truth["roots"] and record.parts[-3] not in UNDECIDABLE
        assert bool(waits["root"].count()) == bool(is_decidable)
        assert set(waits["root"].drop_nulls()) <= set(truth["roots"] or ())


@pytest.mark.parametrize(
    ("program", "activity"),
    [
        ("three_locks", "retry sleep"),
        ("package_lock", "rate limiter"),
        ("fan_out", "retry sleep"),
        ("busy_holder", "running"),
    ],
)
def test_what_the_root_is_doing(program, activity):
    waits = analyzer.load(CAPTURES / program / "go1.26.3/input").lock_waits
    assert set(waits["root_activity"]) == {activity}


def test_a_reader_is_blamed_for_the_writer_and_the_readers_behind_it():
    waits = analyzer.load(CAPTURES / "slow_reader/go1.13.15/input").lock_waits
    assert set(waits["wants"]) == {"drain", "read", "write"}
    assert waits.select("lock", "holder").n_unique() == 1
