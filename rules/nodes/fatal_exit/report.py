"""Decide whether a program's exits are a failure, and describe it by the last of them."""

import re
from collections.abc import Sequence
from textwrap import shorten

from analyzer.rulekit import Detection, Limits, Row, Subject, Tables, cite, counted
from analyzer.signals.collection_time import COLLECTION_DURATION, collection_end
from analyzer.signals.exit_reasons import ExitReason
from analyzer.signals.rollouts import rollouts
from analyzer.signals.workloads import CONTROL_PLANE

_VITAL = (*CONTROL_PLANE, "kubelet", "crio", "containerd", "dockerd", "k3s", "rke2-server")
# OpenShift runs each of these once, and retries in a new pod, so a failed one stays failed.
_RETRIED_POD = re.compile(r"(?:installer|revision-pruner)-\d+-")
_LONGEST_TITLE = 90
# Advice or data follows the sentence that ends a chain of errors.
_LATER_SENTENCES = re.compile(r"(?<=[a-z]{3})[.!] (?!.*: [a-z]+ [a-z]+).*")
_CALL_ON_A_PATH = re.compile(r"^(\w+_\w+) /\S+$")


def describe(exits: Sequence[Row], tables: Tables, limits: Limits) -> Detection | None:
    """Return None for exits that it soon recovered from, or that are doubtful and matter little."""
    first, last, count = exits[0], exits[-1], sum(each["count"] for each in exits)
    is_repeated, has_recovered = count >= limits["repeated"], last["has_recovered"]
    is_planned = bool(rollouts(tables).explains(first["time"], last["time"], last["node"]))
    seconds = (last["time"] - first["time"]).total_seconds() if first["time"] else 0
    was_long = is_repeated and last["is_sure"] and seconds >= limits["long"]
    if has_recovered and (is_planned or not was_long):
        return None

    now = collection_end(tables)
    is_recent = not (now and last["time"]) or now - last["time"] <= COLLECTION_DURATION
    is_vital, is_certain = last["component"] in _VITAL, last["is_sure"] or is_repeated
    is_stray_process = last["in_journal"] and not is_repeated and not is_vital
    if not is_certain and (is_stray_process or not is_recent):
        return None

    # A journal and a bundle hold the logs of much that has no need to run any more.
    must_run = is_vital or not (last["in_journal"] or last["pod"])
    is_one_off = is_stray_process or _RETRIED_POD.match(last["pod"] or "")
    is_fault = has_recovered or must_run or (is_recent and not is_one_off)
    is_over = has_recovered or (is_planned and not is_recent)

    reason, program = ExitReason(last), last["component"] or last["pod"] or last["workload"]
    times = f" {count} times" if count > 1 else ""
    verb = "exited" if is_certain else "may have exited"
    evidence = [reason.cite()]
    if count > 1:
        note = f"the first of {counted(count, 'exit')}: {ExitReason(first).words}"
        evidence.append(cite(first, "Before", shorten(note, 200, placeholder=" ...")))
    nodes = sorted({each["node"] for each in exits} - {None})
    return Detection(
        title=_title(f"{program or 'A program'} {verb}{times}", reason.words),
        severity="low" if is_over else "high" if is_vital and is_repeated else "medium",
        confidence="confirmed" if is_certain and is_fault else "possible",
        subject=Subject("Program", last["pod"] or program, last["namespace"], last["node"]),
        evidence=evidence,
        why="It has run since." if has_recovered else "Its log shows no lasting run since.",
        start=first["time"],
        end=last["time"],
        ongoing=False if has_recovered else is_recent or None,
        facts={
            "program": program,
            "message": reason.words,
            "exits": count,
            "nodes": nodes,
            "citation": reason.citation,
        },
        tags={"unit"} if last["in_journal"] else {"pod"} if last["pod"] else (),
        hosts=nodes,
        identity=f"{program} {re.sub(r'[0-9]+', '', reason.words)[:_LONGEST_TITLE]}",
    )


def _title(opening: str, error: str) -> str:
    """Return a title that keeps the end of a chain of errors, since that names the cause."""
    if len(f"{opening}: {error}") > _LONGEST_TITLE:
        error = _LATER_SENTENCES.sub("", error)
    *contexts, cause = error.split(": ")
    while contexts and len(": ".join((opening, *contexts, cause))) > _LONGEST_TITLE:
        at = contexts.index(max(contexts, key=len))
        # In `inotify_add_watch PATH: no space left on device`, the call says what ran out.
        contexts[at : at + 1] = _CALL_ON_A_PATH.findall(contexts[at])
    return shorten(": ".join((opening, *contexts, cause)), _LONGEST_TITLE, placeholder=" ...")
