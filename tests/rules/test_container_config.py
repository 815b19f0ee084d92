"""Synthetic pods, with errors reconstructed from the kubelet's and the runtimes' wordings."""

import pytest
from manifests import ended, listing, resource, running, table
from starting_pods import NOW, POD, advice, analyse, database, notes, pod, waiting, warning
from support import alarms, check, found, journal, klog, load, pod_log

RULE = "container-config"
NO_SECRET = waiting("CreateContainerConfigError", 'secret "db" not found')
CREATING = waiting("ContainerCreating")
SET_UP = 'MountVolume.SetUp failed for volume "conf" : '
RUNC = (
    "failed to create containerd task: failed to create shim task: OCI runtime create failed:"
    " runc create failed: unable to start container process: "
)


@pytest.mark.parametrize(
    ("message", "cause", "subject"),
    [
        ('secret "db" not found', "missing-secret", "db"),
        ('configmaps "settings" not found', "missing-configmap", "settings"),
        ("couldn't find key url in Secret shop/db", "missing-key", "db"),
        ("Couldn't find key url in ConfigMap shop/settings", "missing-key", "settings"),
        ("container has runAsNonRoot and image will run as root", "runs-as-root", "web"),
        ("container has runAsNonRoot and image has non-numeric user (app)", "runs-as-root", "web"),
        ("failed to sync secret cache: timed out waiting for the condition", None, "web"),
    ],
)
@pytest.mark.parametrize("init", [False, True])
def test_the_waiting_message_gives_the_cause(tmp_path, message, cause, subject, init):
    stuck = pod(waiting("CreateContainerConfigError", message), init=init)
    [finding] = alarms(analyse(tmp_path, stuck), RULE)
    assert finding.facts["cause"] == cause
    assert finding.subject.name.startswith(subject)
    assert message in notes(finding)


@pytest.mark.parametrize("has_mounted", [False, True])
def test_a_trimmed_list_does_not_outweigh_the_kubelet(tmp_path, has_mounted):
    stuck = pod(CREATING, spec={"volumes": [{"name": "conf", "configMap": {"name": "settings"}}]})
    events = [warning("FailedCreatePodSandBox", "no IP addresses available")] * has_mounted
    paste = ["$ kubectl -n shop get cm", *table(("NAME", "DATA", "AGE"), ("other", 1, "3h"))]
    case = analyse(tmp_path, stuck, *events, files={"paste.txt": paste})
    assert [each.rule for each in case.findings] == ["sandbox-failed" if has_mounted else RULE]


def test_one_secret_is_one_finding_and_ends_the_chain(tmp_path):
    other = pod(NO_SECRET, name="cart-6d5f7c9b8d-9lm2z")
    elsewhere = resource("v1", "Secret", "db", "staging", 0)
    [finding] = found(analyse(tmp_path, pod(NO_SECRET), other, elsewhere), RULE)
    assert (finding.chain[-1].name, finding.chain[-1].state) == ("db", "does not exist")
    assert "Secret staging/db exists" in notes(finding)


@pytest.mark.parametrize(
    ("error", "cause", "title"),
    [
        ('configmap "settings" not found', "missing-configmap", "settings does not exist"),
        ("configmap references non-existent config key: a.ini", "missing-key", "has no key a.ini"),
    ],
)
def test_a_volume_names_its_source(tmp_path, error, cause, title):
    volumes = {"volumes": [{"name": "conf", "configMap": {"name": "settings"}}]}
    timeout = warning("FailedMount", "Unable to attach or mount volumes: timed out", ago=5)
    mount = warning("FailedMount", SET_UP + error)
    case = analyse(tmp_path, pod(CREATING, spec=volumes), mount, timeout)
    [finding] = case.findings
    assert (finding.rule, finding.facts["cause"]) == (RULE, cause)
    assert finding.title.endswith(title)


def test_a_secret_that_now_exists_is_not_missing(tmp_path):
    mount = warning("FailedMount", f'{SET_UP}secret "tls" not found', over=60)
    case = analyse(
        tmp_path, pod(CREATING, age=80), mount, resource("v1", "Secret", "tls", "shop", NOW)
    )
    assert not found(case, RULE)


def test_an_operator_has_a_minute_to_create_a_mounted_secret(tmp_path):
    mount = warning("FailedMount", f'{SET_UP}secret "tls" not found', over=15)
    assert not alarms(analyse(tmp_path, pod(CREATING, age=30), mount), RULE)


def test_old_events_of_a_running_pod_are_clear(tmp_path):
    mount = warning("FailedMount", f'{SET_UP}secret "tls" not found', ago=300)
    failed = warning("Failed", 'Error: secret "db" not found', ago=200)
    case = analyse(tmp_path, pod(running(3500), ready=True), mount, failed)
    assert check(case, RULE).status == "clear"


def test_the_yaml_of_one_pod_does_not_show_that_it_is_new(tmp_path):
    assert alarms(load(tmp_path, {"pod.json": listing(pod(NO_SECRET))}), RULE)


@pytest.mark.parametrize(
    "error",
    [
        f'{RUNC}exec: "serve": executable file not found in $PATH: unknown',
        "container create failed: executable file `serve` not found in $PATH",
    ],
)
def test_a_command_that_cannot_start_is_the_cause_of_the_back_off(tmp_path, error):
    last = ended(0, NOW - 60, 128, "StartError")
    last["terminated"]["message"] = error
    case = analyse(tmp_path, pod(waiting("CrashLoopBackOff"), last=last, restarts=9))
    finding = case.findings[0]
    assert (finding.rule, finding.facts["cause"]) == (RULE, "start-failed")
    assert "its command serve cannot be run" in finding.title


def test_a_memory_limit_that_is_too_low_is_left_to_its_rule(tmp_path):
    error = f"{RUNC}container init was OOM-killed (memory limit too low?): unknown"
    assert not found(analyse(tmp_path, pod(waiting("RunContainerError", error))), RULE)


def test_a_table_alone_ends_with_the_command_that_fetches_the_message(tmp_path):
    row = [POD, "0/1", "Init:CreateContainerConfigError", 0, "2h"]
    rows = table(["NAME", "READY", "STATUS", "RESTARTS", "AGE"], row)
    [finding] = alarms(load(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.facts["cause"] is None
    assert f"get pod {POD}" in finding.advice.now[0].command


def test_an_init_container_that_never_ends_is_quoted(tmp_path):
    log = {f"namespaces/shop/pods/{POD}/app/app/logs/current.log": [pod_log(NOW, "waiting for db")]}
    [finding] = alarms(analyse(tmp_path, pod(running(NOW - 1800), init=True), files=log), RULE)
    assert finding.facts["cause"] == "init-unfinished"
    assert "waiting for db" in notes(finding)
    assert " logs " not in advice(finding)


def test_a_sidecar_is_not_waited_for(tmp_path):
    sidecar = pod(running(NOW - 1800), init=True, container={"restartPolicy": "Always"})
    assert not found(analyse(tmp_path, sidecar), RULE)


@pytest.mark.parametrize(
    "message",
    [
        r'"Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with'
        rf' CreateContainerConfigError: \"secret \\\"db\\\" not found\"" pod="shop/{POD}"',
        'Operation for "x" failed. Error: MountVolume.SetUp failed for volume "conf" (UniqueName:'
        f' "kubernetes.io/secret/1f-conf") pod "{POD}" (UID: "1f") : secret "db" not found',
    ],
)
def test_a_line_of_the_kubelet_is_a_lead(tmp_path, message):
    [finding] = found(load(tmp_path, {"a.log": [journal(0, klog(0, message, "E"))]}), RULE)
    assert (finding.confidence, finding.subject.name) == ("possible", "db")


@pytest.mark.parametrize(
    ("error", "names"),
    [
        ('[failed to sync configmap cache: timed out, secret "tls" not found]', ["tls"]),
        ('kubernetes.io/csi: failed to find the secret with error: secrets "key" not found', []),
    ],
    ids=["projected volume", "storage driver"],
)
def test_only_the_pods_own_sources_count(tmp_path, error, names):
    case = analyse(tmp_path, pod(CREATING), warning("FailedMount", SET_UP + error))
    assert [each.subject.name for each in found(case, RULE)] == names


def test_an_init_container_waits_for_the_stuck_service_that_it_names(tmp_path):
    log = {f"namespaces/shop/pods/{POD}/app/app/logs/current.log": [pod_log(NOW, "waiting for db")]}
    items = pod(running(NOW - 1800), init=True), *database(waiting("ImagePullBackOff"))
    [finding] = analyse(tmp_path, *items, files=log).findings
    assert [each.name for each in finding.chain][-3:] == [POD, "db", "db-0"]
