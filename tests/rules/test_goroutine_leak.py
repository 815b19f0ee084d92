from dumps import dump, frame, goroutine, holder, named, waiter
from support import SAMPLES, alarms, check, found, klog, load

import analyzer

RULE = "goroutine-leak"


def senders(numbers, state="chan send"):
    call = frame("example.test/app/fetch.Get.func1", 21)
    return [goroutine(number, state, call, minutes=number % 9) for number in numbers]


def two_dumps(first, second):
    return {named(0): dump(*first), named(300): dump(*second, uptime=35)}


LEAK = two_dumps(senders(range(100, 250)), senders(range(100, 550)))


def test_hit(tmp_path):
    (finding,) = alarms(load(tmp_path, LEAK), RULE)
    assert (finding.facts["counts"], finding.facts["per_minute"]) == ([150, 450], 60)
    assert finding.facts["function"] == "fetch.Get.func1"


def test_hit_where_go_itself_marks_the_leak(tmp_path):
    text = dump(*senders([9, 18], "chan send (leaked)"))
    assert alarms(load(tmp_path, {"dump": text}), RULE)[0].confidence == "confirmed"


def test_one_dump_gives_only_a_lead(tmp_path):
    (finding,) = found(load(tmp_path, {"dump": dump(*senders(range(100, 1200)))}), RULE)
    assert finding.confidence == "possible"


def test_near_miss_a_pool_whose_members_come_and_go(tmp_path):
    files = two_dumps(senders(range(100, 250)), senders(range(1000, 1450)))
    assert not found(load(tmp_path, files), RULE)


def test_near_miss_a_queue_behind_a_lock(tmp_path):
    queues = ([holder(), *map(waiter, range(100, end))] for end in (250, 550))
    assert not found(load(tmp_path, two_dumps(*queues)), RULE)


def test_healthy():
    assert check(analyzer.load(SAMPLES / "healthy"), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, {"a.log": [klog(0, "started")]}), RULE).status == "not_checked"
