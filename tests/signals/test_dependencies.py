"""Programs that crash because a database is down. All inputs are synthetic."""

import pytest
from starting_pods import NOW, POD, analyse, crashing, database, waiting
from support import found, pod_log

LOG = f"namespaces/shop/pods/{POD}/app/app/logs/previous.log"
NO_IMAGE = waiting("ImagePullBackOff")


@pytest.mark.parametrize(
    ("error", "service"),
    [
        ("Caused by: java.net.ConnectException: Connection refused", "db"),
        ("FATAL: cannot connect to api.example.com:443", None),
        ("FATAL: the setting `mode` is missing", None),
    ],
)
def test_a_failure_to_connect_that_names_no_host_waits_for_the_database(tmp_path, error, service):
    case = analyse(
        tmp_path, crashing(), *database(NO_IMAGE), files={LOG: [pod_log(NOW - 21, error)]}
    )
    [finding] = found(case, "crash-loop")
    assert finding.facts["service"] == service
    assert not service or case.findings[0].rule == "image-pull"


def test_several_programs_that_crash_with_no_log_wait_for_the_database(tmp_path):
    both = crashing(), crashing(name="cart-6d5f7c9b8d-2xk4q")
    case = analyse(tmp_path, *both, *database(NO_IMAGE))
    assert case.findings[0].rule == "image-pull"
    assert all("inferred" in each.why for each in found(case, "crash-loop"))
