import json

import pytest
from support import at, iso, load

from analyzer.engine.fix_status import Version, status_of
from analyzer.engine.version_history import History
from analyzer.rulekit.sheet import Release


def releases(product, *versions):
    return [
        Release(product=product, version=each.rstrip("?"), verified="?" not in each)
        for each in versions
    ]


BACKPORTED = releases("Kubernetes", "1.17.9?", "1.18.18", "1.19.5", "1.20.0")
OPENSHIFT = releases("OpenShift", "4.10.z", "4.11.0")


@pytest.mark.parametrize(
    ("fixed_in", "running", "status"),
    [
        (BACKPORTED, "1.16.15", "missing"),
        (BACKPORTED, "1.17.20", "unknown"),
        (BACKPORTED, "v1.18.17", "missing"),
        (BACKPORTED, "1.18.18", "present"),
        (BACKPORTED, "1.19.4", "missing"),
        (BACKPORTED, "1.19", "unknown"),
        (BACKPORTED, "1.20.0-rc.1", "unknown"),
        (BACKPORTED, "v1.20.0-eks-1a2b", "present"),
        (BACKPORTED, "1.34.3+k3s1", "present"),
        (BACKPORTED, "3.11.135", "missing"),
        (BACKPORTED, "4.6.40", "unknown"),
        (BACKPORTED, "4.7.0", "present"),
        (OPENSHIFT, "4.9.59", "missing"),
        (OPENSHIFT, "4.10.3", "unknown"),
        (OPENSHIFT, "4.11.0-0.nightly-2022-01-01-000000", "unknown"),
        (OPENSHIFT, "4.12.0-ec.1", "present"),
        (OPENSHIFT, "5.0.0", "present"),
        (releases("Kubernetes", "1.36.0"), "5.0.1", "present"),
        (releases("Kubernetes", "1.37.0"), "5.0.1", "missing"),
        (OPENSHIFT, "1.25.0", "unknown"),
        ([], "4.12.0", "unknown"),
    ],
)
def test_a_fix_is_judged_per_release_series(fixed_in, running, status):
    assert status_of(fixed_in, [Version.parse(running)]) == status


@pytest.mark.parametrize(
    ("upgrade", "state", "status"),
    [
        ((900, 1000), "Completed", "missing"),
        ((-100, 1000), "Completed", "unknown"),
        ((-900, -100), "Completed", "present"),
        ((-900, -100), "Partial", "unknown"),  # Another update replaced it before it finished.
    ],
)
def test_the_version_at_the_time_of_the_finding_counts(tmp_path, upgrade, state, status):
    history = [
        {
            "version": "4.11.2",
            "state": state,
            "startedTime": iso(upgrade[0]),
            "completionTime": iso(upgrade[1]),
        },
        {
            "version": "4.10.3",
            "state": "Completed",
            "startedTime": iso(-9000),
            "completionTime": iso(-8000),
        },
    ]
    version = {
        "apiVersion": "config.openshift.io/v1",
        "kind": "ClusterVersion",
        "metadata": {"name": "version"},
        "status": {"history": history},
    }
    case = load(tmp_path, {"version.json": json.dumps(version)})
    running = History(case._tables, None).running(at(0), None)

    assert case.cluster.openshift_version == "4.11.2"
    assert status_of([Release(product="OpenShift", version="4.11.0")], running) == status
