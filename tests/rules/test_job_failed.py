"""Synthetic objects, with messages reconstructed from Kubernetes' wordings."""

import pytest
from manifests import condition, ended, event, gather, node, pod, resource, table
from support import alarms, check, found, iso, load

RULE = "job-failed"
LIMIT = "Job has reached the specified backoff limit"


def analyse(folder, files):
    return load(folder, files, rules=[RULE])


def job(name="migrate", at=-60, reason="BackoffLimitExceeded", cron_job=None, **status):
    if reason:
        status["conditions"] = [condition("Failed", "True", at, LIMIT, reason)]
    metadata = {"ownerReferences": [{"kind": "CronJob", "name": cron_job}]} if cron_job else {}
    spec = {"backoffLimit": 2, "activeDeadlineSeconds": 300}
    return resource("batch/v1", "Job", name, "shop", at - 300, metadata, spec=spec, status=status)


def attempt(suffix="x2k4p", created=-100, code=1, reason="Error"):
    state = ended(created, created + 5, code, reason)
    item = pod(f"migrate-{suffix}", state, phase="Failed", created=created)
    item["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "migrate"}]
    return item


def run(minute, **more):
    return job(f"report-{28493000 + minute}", 60 * minute - 9000, cron_job="report", **more)


def test_hit_quotes_the_last_pod(tmp_path):
    files = {
        **gather(0, job(failed=3), attempt("q8zzt", -300), attempt()),
        "migrate-q8zzt.log": ["OSError: earlier"],
        "migrate-x2k4p.log": ["ValueError: no such column"],
    }
    [finding] = load(tmp_path, files).findings
    assert (finding.title, finding.is_alarm) == ("Job shop/migrate failed after 3 attempts", True)
    assert finding.evidence["note"].to_list() == [
        LIMIT,
        "ValueError: no such column",
        "app of migrate-x2k4p exited with code 1",
    ]
    assert [each.name for each in finding.chain] == ["migrate", "migrate-x2k4p"]
    assert not any(" logs " in (step.command or "") for step in finding.advice.now)


def test_without_the_log_it_asks_for_that(tmp_path):
    [finding] = alarms(analyse(tmp_path, gather(0, job(), attempt())), RULE)
    assert finding.advice.now[0].command.startswith("kubectl -n shop logs migrate-x2k4p")


def test_a_deadline(tmp_path):
    [finding] = alarms(analyse(tmp_path, gather(0, job(reason="DeadlineExceeded"))), RULE)
    assert finding.title == "Job shop/migrate did not finish within its deadline of 5m00s"


def test_an_oom_kill_leads(tmp_path):
    case = load(tmp_path, gather(0, job(), attempt(code=137, reason="OOMKilled")))
    kill, failure = case.findings
    assert (kill.rule, failure.caused_by) == ("oom-kill", (kill.id,))


@pytest.mark.parametrize(
    "items",
    [
        pytest.param(
            [job(reason=None, failed=2, succeeded=1), attempt(), attempt("q8zzt")], id="completed"
        ),
        pytest.param([job(reason=None, failed=1, active=1), attempt()], id="one attempt"),
        pytest.param([run(0), run(60, reason=None, succeeded=1)], id="a later run succeeded"),
        pytest.param(
            [
                run(0),
                resource(
                    "batch/v1", "CronJob", "report", "shop", status={"lastSuccessfulTime": iso(-9)}
                ),
            ],
            id="and was deleted",
        ),
    ],
)
def test_near_miss(tmp_path, items):
    assert check(analyse(tmp_path, gather(0, *items)), RULE).status == "clear"


def test_the_runs_of_a_cron_job_are_one_finding(tmp_path):
    files = gather(0, run(0, reason=None, succeeded=1), run(60), run(120))
    [finding] = alarms(analyse(tmp_path, files), RULE)
    assert (finding.subject.kind, finding.facts["job"]) == ("CronJob", "report-28493120")


def test_an_old_failure_is_low(tmp_path):
    [finding] = found(analyse(tmp_path, gather(0, job(at=-900_000))), RULE)
    assert (finding.severity, finding.ongoing) == ("low", False)


def test_retries_are_a_lead(tmp_path):
    [finding] = found(analyse(tmp_path, gather(0, job(reason=None, failed=2))), RULE)
    assert finding.confidence == "possible"


def test_a_table(tmp_path):
    rows = (
        ("NAME", "STATUS", "COMPLETIONS", "DURATION", "AGE"),
        ("seed", "Failed", "0/1", "9m", "9m"),
    )
    [finding] = alarms(analyse(tmp_path, {"jobs.txt": table(*rows)}), RULE)
    assert finding.title == "Job seed failed"


def test_an_event_alone_is_a_lead(tmp_path):
    files = gather(0, event(-60, "BackoffLimitExceeded", LIMIT, "Job/seed"))
    assert [each.confidence for each in found(analyse(tmp_path, files), RULE)] == ["possible"]


def test_missing_input(tmp_path):
    assert check(analyse(tmp_path, gather(0, node("w1"))), RULE).status == "not_checked"
