"""All inputs are synthetic, except those from `captured`."""

import pytest
from etcd_lines import IDS, UNRELATED, alert, campaigns, captured, elected, event, survivor, text
from manifests import install
from support import check, found, klog, load

RULE = "etcd-leader-churn"


def churn(folder, files, **options):
    return found(load(folder, files, rules=[RULE], **options), RULE)


def terms(count, every=30, voter="a"):
    return [elected(every * index, voter, "ab"[index % 2], 3 + index) for index in range(count)]


def test_hit_on_the_capture_counts_each_term_once():
    [finding] = found(captured("etcd-leader-churn", rules=[RULE]), RULE)
    assert (finding.facts["elections"], finding.confidence) == (7, "confirmed")


def test_hit_from_the_errors_of_clients(tmp_path):
    lines = [
        klog(40 * n + d, "etcdserver: leader changed", "E") for n in range(6) for d in (0, 1, 2)
    ]
    [finding] = churn(tmp_path, {"api.log": lines})
    assert (finding.facts["elections"], finding.confidence) == (6, "probable")


@pytest.mark.parametrize(("changes", "reported"), [(2.5, False), (7.5, True)])
def test_the_operators_metrics(tmp_path, changes, reported):
    message = f'Detected leader change increase of {changes} over 5 minutes on "AWS"'
    assert (
        bool(churn(tmp_path, {"event.json": event("EtcdLeaderChangeMetrics", message, 0)}))
        == reported
    )


def test_hit_from_the_alert(tmp_path):
    assert churn(tmp_path, {"alerts.json": alert("etcdHighNumberOfLeaderChanges")})[0].is_alarm


def test_near_miss_five_terms_logged_by_every_member(tmp_path):
    assert not churn(tmp_path, {f"{n}.log": survivor(*terms(5, voter=n), name=n) for n in "abc"})


def test_near_miss_spread_over_more_than_the_window(tmp_path):
    assert not churn(tmp_path, {"a.log": survivor(*terms(9, every=130))})


def test_handovers_are_not_counted(tmp_path):
    handover = f"{IDS['a']} starts leadership transfer from {IDS['a']} to {IDS['b']}"
    handovers = [text(30 * index - 0.1, handover, "etcdserver") for index in range(8)]
    assert not churn(tmp_path, {"a.log": survivor(*terms(8), *handovers)})


def test_a_member_that_is_cut_off_elects_nobody(tmp_path):
    assert not churn(tmp_path, {"c.log": survivor(*campaigns("c", 0, 300), name="c")})


def test_a_few_too_many_in_an_install_are_low(tmp_path):
    files = {"a.log": survivor(*terms(7)), "version.json": install(-900, 900)}
    assert [finding.severity for finding in churn(tmp_path, files)] == ["low"]


def test_healthy():
    assert check(captured("etcd-slow-disk", rules=[RULE]), RULE).status == "clear"


def test_missing_input(tmp_path):
    assert check(load(tmp_path, UNRELATED, rules=[RULE]), RULE).status == "not_checked"


@pytest.mark.parametrize("excerpt", [terms(3), [klog(0, "etcdserver: leader changed", "E")]])
def test_an_excerpt_of_a_few_elections_is_a_lead(tmp_path, excerpt):
    assert [each.confidence for each in churn(tmp_path, {"paste.txt": excerpt})] == ["possible"]


@pytest.mark.parametrize(("until", "ongoing"), [(400, None), (900, False)])
def test_it_is_over_after_a_whole_window_with_no_election(tmp_path, until, ongoing):
    [finding] = churn(tmp_path, {"a.log": survivor(*terms(7), until=until)})
    assert finding.ongoing is ongoing
    assert ("have stopped" in finding.advice.now[0].text) == (ongoing is False)
