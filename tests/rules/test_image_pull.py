"""Synthetic pods, with errors reconstructed from the wordings of containerd, CRI-O and Docker."""

import pytest
from analyzer.rules.objects.image_pull.answers import AMBIGUOUS, Image, read_answer
from manifests import running, table
from starting_pods import IMAGE, POD, advice, analyse, notes, pod, waiting, warning
from support import alarms, check, found, journal, klog, load

RULE = "image-pull"
CONTAINERD = f'failed to pull and unpack image "{IMAGE}": failed to resolve reference "{IMAGE}": '
CRIO = f"initializing source docker://{IMAGE}: "
MANIFEST = f"{CRIO}reading manifest 1.4 in registry.example.com/shop/web: "
DOCKER = "rpc error: code = Unknown desc = Error response from daemon: "
HEAD = 'failed to do request: Head "https://registry.example.com/v2/shop/web/manifests/1.4": '
NO_HOST = f"{CONTAINERD}{HEAD}dial tcp: lookup registry.example.com on 10.0.0.2:53: no such host"
DENIED = f"{CONTAINERD}pull access denied, repository does not exist or may require authorization"
BACK_OFF = waiting("ImagePullBackOff", f'Back-off pulling image "{IMAGE}"')


def failed(error, name=POD, image=IMAGE, **times):
    return warning("Failed", f'Failed to pull image "{image}": {error}', name, **times)


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (f"rpc error: code = NotFound desc = {CONTAINERD}{IMAGE}: not found", "not-found"),
        (f"{CONTAINERD}quay.io/denied/unauthorized:x509: not found", "not-found"),
        (f"{MANIFEST}manifest unknown", "not-found"),
        (f"{DOCKER}manifest for nginx:denied not found: manifest unknown", "not-found"),
        (f"{CONTAINERD}failed to authorize: failed to fetch anonymous token: 401", "unauthorized"),
        (f"{CONTAINERD}pulling from host x failed with status code: 403 Forbidden", "unauthorized"),
        (f"{CRIO}unable to retrieve auth token: invalid username/password", "unauthorized"),
        (f"{DOCKER}Get https://x.example/v2/a: no basic auth credentials", "unauthorized"),
        (f"{DENIED}: authorization failed: no basic auth credentials", "unauthorized"),
        (f"{DENIED}: server message: insufficient_scope: authorization failed", AMBIGUOUS),
        (f"{MANIFEST}requested access to the resource is denied", AMBIGUOUS),
        (NO_HOST, "unreachable"),
        (f"{CONTAINERD}failed to authorize: dial tcp 192.0.2.1:443: i/o timeout", "unreachable"),
        (f'{CRIO}pinging container registry x: Get "https://x/v2/": EOF', "unreachable"),
        (f"{DOCKER}request canceled (Client.Timeout exceeded while awaiting)", "unreachable"),
        (f"{CONTAINERD}429 Too Many Requests - Server message: toomanyrequests", "rate-limited"),
        ("pull QPS exceeded", "rate-limited"),
        (f"{CONTAINERD}{HEAD}x509: certificate signed by unknown authority", "certificate"),
        (f"{CONTAINERD}{HEAD}http: server gave HTTP response to HTTPS client", "certificate"),
        (f"{CONTAINERD}no match for platform in manifest: not found", "platform"),
        ("choosing image instance: no image found in manifest list for architecture", "platform"),
        ("no matching manifest for linux/arm64/v8 in the manifest list entries", "platform"),
        ("failed to extract layer: write /var/lib/x: no space left on device", "no-space"),
        ("Source image rejected: A signature was required, but no signature exists", "signature"),
        ("rpc error: code = Canceled desc = context canceled", None),
    ],
)
def test_the_answer_gives_the_cause(error, cause):
    assert read_answer(f'Failed to pull image "{IMAGE}": {error}').cause == cause


@pytest.mark.parametrize(
    ("name", "repository"),
    [
        ("redis", "docker.io/library/redis"),
        ("acme/web:1", "docker.io/acme/web"),
        ("localhost:5000/web", "localhost:5000/web"),
        ("quay.io:443/a/b:1@sha256:00ff", "quay.io:443/a/b"),
        ("quay.io/a/b@sha256:00ff", "quay.io/a/b"),
    ],
)
def test_an_image_name_is_completed(name, repository):
    assert Image.parse(name).repository == repository


@pytest.mark.parametrize("init", [False, True])
def test_a_missing_tag_is_quoted_beside_the_tag_that_runs(tmp_path, init):
    old = pod(running(0), name="web-7c9b8d6d5f-9lm2z", ready=True, container={"image": f"{IMAGE}0"})
    case = analyse(tmp_path, pod(BACK_OFF, init=init), old, failed(f"{MANIFEST}manifest unknown"))
    [finding] = alarms(case, RULE)
    assert (finding.facts["cause"], finding.facts["image"]) == ("not-found", IMAGE)
    assert "manifest unknown" in notes(finding)
    assert f"runs {IMAGE}0" in notes(finding)
    assert "docker://registry.example.com/shop/web " in advice(finding)


def test_the_waiting_message_is_enough(tmp_path):
    state = waiting(
        "ImagePullBackOff", f'Back-off pulling image "{IMAGE}": ErrImagePull: {NO_HOST}'
    )
    [finding] = alarms(analyse(tmp_path, pod(state)), RULE)
    assert finding.facts["cause"] == "unreachable"


@pytest.mark.parametrize(
    ("reason", "cause"), [("InvalidImageName", "invalid-name"), ("ErrImageNeverPull", "never-pull")]
)
def test_the_status_in_a_table_can_be_the_cause(tmp_path, reason, cause):
    rows = table(["NAME", "READY", "STATUS", "RESTARTS", "AGE"], [POD, "0/1", reason, 0, "9s"])
    [finding] = alarms(load(tmp_path, {"paste.txt": rows}), RULE)
    assert finding.facts["cause"] == cause


def test_without_the_answer_the_advice_fetches_it(tmp_path):
    [finding] = alarms(analyse(tmp_path, pod(BACK_OFF)), RULE)
    assert finding.facts["cause"] is None
    assert finding.advice.now[0].command == f"kubectl -n shop describe pod {POD}"


def test_an_unreachable_registry_is_one_finding(tmp_path):
    names = [f"{each}-6d5f7c9b8d-2xk4q" for each in ("web", "cart", "mail")]
    items = [x for name in names for x in (pod(BACK_OFF, name=name), failed(NO_HOST, name))]
    [finding] = found(analyse(tmp_path, *items), RULE)
    assert (finding.subject.kind, finding.subject.name) == ("Registry", "registry.example.com")


@pytest.mark.parametrize(
    ("source", "cause", "registry"),
    [
        ("dial tcp 192.0.2.1:443: i/o timeout", "not-found", "mirror.example:5000"),
        ("registry x is blocked in registries.conf", "not-found", "mirror.example:5000"),
        ("unauthorized: authentication required", "unauthorized", "registry.example.com"),
    ],
)
def test_a_mirror_matters_where_the_source_is_out_of_reach(tmp_path, source, cause, registry):
    mirror = "mirror.example:5000/shop/web:1.4: reading manifest 1.4 in x: manifest unknown"
    error = f"{CRIO}(Mirrors also failed: [{mirror}]): {IMAGE}: {source}"
    [finding] = alarms(analyse(tmp_path, pod(BACK_OFF), failed(error)), RULE)
    assert (finding.facts["cause"], finding.facts["registry"]) == (cause, registry)


def test_an_ambiguous_answer_names_both_causes(tmp_path):
    [finding] = alarms(analyse(tmp_path, pod(BACK_OFF), failed(DENIED)), RULE)
    assert finding.facts["cause"] is None
    assert "absent or private" in finding.title


def test_a_pod_that_runs_the_repository_shows_that_it_is_private(tmp_path):
    secrets = {"imagePullSecrets": [{"name": "robot"}]}
    other = pod(running(0), name="job-7c9b8d6d5f-9lm2z", ready=True, spec=secrets)
    [finding] = alarms(analyse(tmp_path, pod(BACK_OFF), other, failed(DENIED)), RULE)
    assert finding.facts["cause"] == "unauthorized"
    assert "with the pull secret robot" in notes(finding)


def test_an_official_image_is_never_private(tmp_path):
    misspelt = pod(waiting("ErrImagePull"), container={"image": "ngnix"})
    [finding] = alarms(analyse(tmp_path, misspelt, failed(DENIED, image="ngnix")), RULE)
    assert finding.facts["cause"] == "not-found"


def test_a_missing_pull_secret_is_the_subject(tmp_path):
    message = "Unable to retrieve some image pull secrets (robot); attempting to pull the image"
    missing = warning("FailedToRetrieveImagePullSecret", message)
    [finding] = alarms(analyse(tmp_path, pod(BACK_OFF), failed(DENIED), missing), RULE)
    assert (finding.facts["cause"], finding.subject.name) == ("unauthorized", "robot")


def test_one_network_error_of_a_new_pod_is_no_alarm(tmp_path):
    case = analyse(tmp_path, pod(BACK_OFF, age=12), failed(NO_HOST, over=0, count=1))
    assert [each.confidence for each in found(case, RULE)] == ["possible"]


def test_the_old_events_of_a_running_pod_are_clear(tmp_path):
    case = analyse(tmp_path, pod(running(3500), ready=True), failed(NO_HOST, ago=200))
    assert check(case, RULE).status == "clear"


@pytest.mark.parametrize(("ago", "leads"), [(120, 0), (900, 1)])
def test_a_long_pull_is_a_lead(tmp_path, ago, leads):
    pulling = warning("Pulling", f'Pulling image "{IMAGE}"', ago=ago, over=0, count=1)
    case = analyse(tmp_path, pod(waiting("ContainerCreating")), pulling)
    assert [each.confidence for each in found(case, RULE)] == ["possible"] * leads


@pytest.mark.parametrize(
    "message",
    [
        r'"Error syncing pod, skipping" err="failed to \"StartContainer\" for \"app\" with'
        rf' ErrImagePull: \"{MANIFEST}manifest unknown\"" pod="shop/{POD}" podUID="1f"',
        f'Error syncing pod 1f ("{POD}_shop(1f)"), skipping: failed to "StartContainer" for "app"'
        f' with ErrImagePull: "rpc error: code = Unknown desc = {MANIFEST}manifest unknown"',
    ],
)
def test_a_line_of_the_kubelet_is_a_lead(tmp_path, message):
    [finding] = found(load(tmp_path, {"a.log": [journal(0, klog(0, message, "E"))]}), RULE)
    assert (finding.confidence, finding.facts["cause"]) == ("possible", "not-found")
    assert (finding.facts["namespace"], finding.facts["pod"]) == ("shop", POD)


def test_the_error_of_kubectl_logs_is_a_lead(tmp_path):
    error = (
        f'Error from server (BadRequest): container "app" in pod "{POD}" is waiting to start:'
        " trying and failing to pull image"
    )
    [finding] = found(load(tmp_path, {"paste.txt": [f"$ kubectl logs {POD}", error]}), RULE)
    assert (finding.confidence, finding.facts["pod"]) == ("possible", POD)
