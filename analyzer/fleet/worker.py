"""The worker process. It reads jobs from stdin and writes outcomes to stdout, as JSON lines."""

import os
import queue
import sys
import threading
from datetime import datetime
from typing import BinaryIO

import msgspec

from analyzer.api.case import Case
from analyzer.api.finding import Finding
from analyzer.api.loading import load
from analyzer.engine.result import crashes, has_judged
from analyzer.errors import NothingRecognisedError, WhystuckError
from analyzer.fleet.records import RELEASE, CaseRow, FindingRow, Job, Outcome, failure
from analyzer.sources.folders import printable

# An idle worker exits to free its memory, since its Dask worker keeps running after the scan.
_IDLE_SECONDS = 30


def main() -> None:
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A rule may print.
    jobs: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    requests = os.fdopen(os.dup(sys.stdin.fileno()), "rb")
    threading.Thread(target=_read_jobs, args=(requests, jobs), daemon=True).start()
    while True:
        try:
            job = msgspec.json.decode(jobs.get(timeout=_IDLE_SECONDS), type=Job)
        except queue.Empty:
            os._exit(0)
        responses.write(msgspec.json.encode(_analyse(job)) + b"\n")
        responses.flush()


def _read_jobs(requests: BinaryIO, jobs: queue.SimpleQueue[bytes]) -> None:
    for line in requests:
        jobs.put(line)
    os._exit(0)  # The parent has exited or was killed.


def _analyse(job: Job) -> Outcome:
    if job.release != RELEASE:
        return failure(job.case, f"the worker has whystuck {RELEASE}, not {job.release}")
    try:
        return _outcome(job, load(os.fsdecode(job.absolute_path), **job.options))
    except NothingRecognisedError as error:
        # The message's last line lists what is accepted, which is the same for every case.
        causes = _with_given_path(job, str(error)).splitlines()[:-1]
        return failure(job.case, " ".join(causes), finished=True)
    except WhystuckError as error:
        return failure(job.case, _with_given_path(job, str(error)))
    except BaseException as error:  # A panic in Polars is not an Exception.
        return failure(job.case, printable(f"internal error: {type(error).__name__}: {error}"))


def _outcome(job: Job, case: Case) -> Outcome:
    # A guessed year must not appear as "first seen".
    is_dated = not case.is_year_unknown
    cluster, crashed = case.cluster, [each for each in case.checks if each.status == "error"]
    row = CaseRow(
        case=job.case,
        status="analysed",
        error="; ".join(crashes(case.checks)) or None,
        cluster_id=cluster.id,
        openshift_version=cluster.openshift_version,
        kubernetes_version=cluster.kubernetes_version,
        platform=cluster.platform,
        time=_time(case) if is_dated else None,
        files=case.counts.files,
        bytes=case.counts.bytes,
        problems=len(case.problems),
        findings=len(case.findings),
        alarms=sum(each.is_alarm for each in case.findings),
        checked=tuple(each.rule for each in case.checks if has_judged(each)),
        crashed=tuple(each.rule for each in crashed),
    )
    findings = tuple(_finding_row(job, each, is_dated) for each in case.findings)
    return Outcome(row, findings, finished=not crashed)


def _time(case: Case) -> datetime | None:
    ends = (each.end for each in case.coverage)
    return case.cluster.collected_at or max(ends, default=None)


def _finding_row(job: Job, finding: Finding, is_dated: bool) -> FindingRow:
    subject, first = finding.subject, finding.citations[0]
    return FindingRow(
        id=finding.id,
        fingerprint=finding.fingerprint,
        rule=finding.rule,
        severity=finding.severity,
        confidence=finding.confidence,
        alarm=finding.is_alarm,
        title=finding.title,
        kind=subject.kind,
        namespace=subject.namespace,
        name=subject.name,
        node=subject.node,
        start=finding.start if is_dated else None,
        end=finding.end if is_dated else None,
        ongoing=finding.ongoing,
        caused_by=finding.caused_by,
        fix_status=finding.advice.fix_status,
        facts=msgspec.json.encode(finding.facts).decode(),
        path=_with_given_path(job, first.path),
        line=first.line,
    )


def _with_given_path(job: Job, text: str) -> str:
    """Return a text with the case's absolute path replaced by the one that the user gave."""
    return printable(text).replace(job.absolute_path.decode(errors="replace"), job.case.rstrip("/"))


if __name__ == "__main__":
    main()
