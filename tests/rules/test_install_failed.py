"""All inputs are synthetic, in the formats of openshift-install, its log bundle and kubeadm."""

import json

import pytest
from host_inputs import ANONYMOUS, REFUSED, registering, systemd
from manifests import install
from support import alarms, check, found, iso, journal, load

RULE = "install-failed"
BUNDLE = "log-bundle-20240305/"
JOURNAL, RECORDS = f"{BUNDLE}bootstrap/journals/bootkube.log", f"{BUNDLE}bootstrap/services/"
PULL = "Error: initializing source docker://registry.example.test/release: unauthorized: authentication required"
TIMED_OUT = "failed to wait for bootstrapping to complete: timed out waiting for the condition"


def run(folder, files):
    return load(folder, files, rules=[RULE, "node-not-joined", "unit-down", "fatal-exit"])


def said(seconds, level, message):
    return f'time="{iso(seconds)}" level={level} msg="{message}"'


def bootkube(seconds, message, pid=70):
    return journal(seconds, message, "localhost", "bootkube.sh", pid)


def records(*entries):
    keys = ("timestamp", "phase", "stage", "result", "errorMessage")
    rows = [dict(zip(keys, (iso(at), *rest), strict=False)) for at, *rest in entries]
    return json.dumps([{k: v for k, v in row.items() if v} for row in rows], indent=2)


def one_try(at, stage, error=None):
    result = "failure" if error else "success"
    return [
        (at, "service start"),
        (at, "stage start", stage),
        (at + 5, "stage end", stage, result, error),
        (at + 5, "service end", None, result, error),
    ]


def notes(finding):
    return " | ".join(finding.evidence["note"])


@pytest.mark.parametrize(
    ("lines", "phase", "quoted"),
    [
        ([said(0, "debug", "Still waiting for the Kubernetes API: lookup api.a.test: no such host"),
          said(9, "error", "Failed waiting for Kubernetes API. This error usually happens"),
          said(9, "fatal", "Bootstrap failed to complete")], "api", "no such host"),
        (["INFO Waiting up to 30m0s for bootstrapping to complete...", f"FATAL {TIMED_OUT}"], "bootstrap", "timed out"),
        (["level=error msg=Cluster operator ingress Degraded is True with IngressDegraded: no workers",
          "level=fatal msg=failed to initialize the cluster: Some cluster operators are still updating: ingress"], "operators", "no workers"),
        (["ERROR Error: VcpuLimitExceeded: more vCPU capacity than your limit",
          'FATAL failed to fetch Cluster: failed to generate asset "Cluster": failed to create cluster: failed to apply Terraform'], "infrastructure", "VcpuLimit"),
        (["error execution phase preflight: [preflight] Some fatal errors occurred:",
          "\t[ERROR Port-6443]: Port 6443 is in use"], "kubeadm", "6443 is in use"),
        (["error execution phase wait-control-plane: couldn't initialize a Kubernetes cluster"], "kubeadm", "wait-control-plane"),
    ],
)  # fmt: skip
def test_the_installers_verdict(tmp_path, lines, phase, quoted):
    (finding,) = alarms(run(tmp_path, {"install.log": lines}), RULE)
    assert finding.facts["phase"] == phase
    assert quoted in notes(finding)


def test_a_timeout_that_the_install_overcame(tmp_path):
    failed = [said(0, "fatal", TIMED_OUT)]
    later = [*failed, said(900, "info", "It is now safe to remove the bootstrap resources")]
    assert not found(run(tmp_path / "a", {".openshift_install.log": later}), RULE)
    assert not found(run(tmp_path / "b", {"i.log": failed, "v.json": install(0, 900)}), RULE)


def test_the_release_image_comes_before_bootkube(tmp_path):
    tries = [
        entry
        for at in (0, 10)
        for entry in (
            (at, "stage start", "pull-release-image"),
            (at + 5, "stage end", "pull-release-image", "failure", f"Pulling...\n{PULL}\nexit"),
        )
    ]
    files = {
        f"{RECORDS}release-image.json": records((0, "service start"), *tries),
        "install.log": [said(1200, "fatal", "failed waiting for Kubernetes API: EOF")],
    }
    (finding,) = alarms(run(tmp_path, files), RULE)
    assert finding.title.endswith("release-image fails at its stage pull-release-image")
    assert finding.evidence["note"][0] == f"{PULL} (2 tries)"


def test_a_failing_stage_counts_while_it_is_tried_again(tmp_path):
    tries = [
        *one_try(0, "mco-bootstrap", "Error: bad config"),
        *one_try(10, "mco-bootstrap", "Error: bad config"),
    ]
    case = run(tmp_path, {f"{RECORDS}bootkube.json": records(*tries, (20, "service start"))})
    assert "bad config" in notes(alarms(case, RULE)[0])


def test_a_try_that_a_later_one_overcame_is_clear(tmp_path):
    tries = [*one_try(0, "cb-bootstrap", "Error: timed out"), *one_try(10, "cb-bootstrap")]
    assert (
        check(run(tmp_path, {f"{RECORDS}bootkube.json": records(*tries)}), RULE).status == "clear"
    )


def test_bootkube_in_a_loop(tmp_path):
    lines = [
        line
        for at in range(0, 50, 10)
        for line in (
            bootkube(at, "Error: unknown flag: --some-flag", 70 + at),
            systemd(at, "bootkube.service: Failed with result 'exit-code'.", "localhost"),
            systemd(
                at + 5,
                "bootkube.service: Scheduled restart job, restart counter is at 3.",
                "localhost",
            ),
        )
    ]
    case = run(tmp_path, {JOURNAL: lines})
    assert case.findings[0].title == "The bootstrap is stuck: bootkube fails"
    assert "unknown flag" in notes(case.findings[0])
    assert not found(case, "unit-down")


def test_failed_units(tmp_path):
    rows = [
        "  UNIT LOAD ACTIVE SUB DESCRIPTION",
        "* release-image.service loaded failed failed Download",
    ]
    (finding,) = alarms(run(tmp_path, {f"{BUNDLE}failed-units.txt": rows}), RULE)
    assert finding.facts["phase"] == "release-image"


def test_a_pull_that_is_retried(tmp_path):
    lines = [
        journal(at, message, "localhost", "release-image-download.sh")
        for at in range(0, 300, 10)
        for message in (PULL, "Pull failed. Retrying registry.example.test/release...")
    ]
    (finding,) = alarms(run(tmp_path, {"release-image.log": lines}), RULE)
    assert "authentication required" in notes(finding)


WAITING = [
    bootkube(0, "Starting cluster-bootstrap..."),
    bootkube(60, "\tPod Status:openshift-kube-apiserver/kube-apiserver\tDoesNotExist"),
    bootkube(60, "\tPod Status:openshift-cluster-version/cluster-version-operator\tReady"),
]


def test_waiting_is_a_lead_at_first(tmp_path):
    (lead,) = found(run(tmp_path, {JOURNAL: WAITING}), RULE)
    assert lead.confidence == "possible"
    assert "nothing from the control plane hosts" in lead.why


def test_a_node_that_cannot_join_explains_the_wait(tmp_path):
    kubelet = f"{BUNDLE}control-plane/192.0.2.11/journals/kubelet.log"
    case = run(tmp_path, {JOURNAL: WAITING, kubelet: registering(ANONYMOUS, 300, 1500, "cp-1")})
    assert [each.rule for each in case.findings[:2]] == ["node-not-joined", RULE]
    assert "it waits for kube-apiserver" in case.findings[1].title
    assert case.findings[1].caused_by == (case.findings[0].id,)


def test_a_bootstrap_without_an_api_explains_the_nodes(tmp_path):
    tries = [
        *one_try(0, "mco-bootstrap", "Error: bad"),
        *one_try(1400, "mco-bootstrap", "Error: bad"),
    ]
    files = {
        f"{RECORDS}bootkube.json": records(*tries),
        f"{BUNDLE}control-plane/192.0.2.11/journals/kubelet.log": registering(REFUSED, 300, 1500),
    }
    case = run(tmp_path, files)
    assert found(case, "node-not-joined")[0].caused_by == (case.findings[0].id,)


def test_a_completed_bootstrap_is_only_partly_clear(tmp_path):
    case = run(tmp_path, {JOURNAL: [*WAITING, bootkube(2000, "bootkube.service complete")]})
    assert (check(case, RULE).status, check(case, RULE).partial) == ("clear", True)


def test_nodes_that_cannot_reach_a_running_bootstrap_api_are_the_cause(tmp_path):
    no_network = '"Container runtime network not ready" networkReady="NetworkPluginNotReady"'
    timed_out = one_try(1200, "cb-bootstrap", "Error: error while checking pod status: timed out")
    files = {
        JOURNAL: WAITING,
        f"{RECORDS}bootkube.json": records(*timed_out),
        f"{BUNDLE}bootstrap/journals/kubelet.log": [
            journal(at, no_network, "localhost") for at in range(0, 1500, 10)
        ],
        f"{BUNDLE}control-plane/192.0.2.11/journals/kubelet.log": registering(REFUSED, 300, 1500),
    }
    nodes, stuck = run(tmp_path, files).findings
    assert (nodes.facts["cause"], stuck.caused_by) == ("api-unreachable", (nodes.id,))
    assert "it waits for kube-apiserver" in stuck.title


@pytest.mark.parametrize(
    "lines",
    [
        [
            journal(at, "Pull failed. Retrying in 10s...", tag="deploy.sh")
            for at in range(0, 900, 10)
        ],
        [
            journal(0, "Pod Status: Pending now", tag="test.sh"),
            journal(4000, "done", tag="test.sh"),
        ],
        [
            journal(0, "error execution phase preflight: x", tag="cloud-init"),
            journal(200_000, "ok"),
        ],
    ],
)
def test_other_scripts_and_old_runs_are_not_an_install(tmp_path, lines):
    assert not found(run(tmp_path, {"journal.log": lines}), RULE)


def test_the_installer_names_the_release_image(tmp_path):
    lines = [
        "ERROR Failed waiting for Kubernetes API. This error usually happens",
        "ERROR The bootstrap machine failed to download the release image",
        f"INFO {PULL}",
        "FATAL Bootstrap failed to complete",
    ]
    (finding,) = alarms(run(tmp_path, {"out.txt": lines}), RULE)
    assert finding.facts["phase"] == "release-image"
    assert "authentication required" in notes(finding)


@pytest.mark.parametrize(
    "message",
    [
        'failed to fetch Cluster: Cluster.cluster.x-k8s.io \\"edge\\" not found',
        "Failed to initialize the cluster. The store is not ready",
        "Cluster initialization failed because the seed node is down",
        "Bootstrap failed to complete within the timeout",
    ],
)
def test_other_programs_with_like_words_are_not_the_installer(tmp_path, message):
    assert not found(run(tmp_path, {"manager.log": [said(0, "error", message)]}), RULE)


def test_another_scripts_success_does_not_clear_the_check(tmp_path):
    case = run(tmp_path, {"journal.log": [journal(0, "Install complete!", tag="setup.sh")]})
    assert check(case, RULE).status == "not_checked"


@pytest.mark.parametrize("done", [said(0, "info", "Install complete!"), "INFO Install complete!"])
def test_a_completed_install_is_clear(tmp_path, done):
    assert check(run(tmp_path, {"install.log": [done]}), RULE).status == "clear"


def test_a_log_that_is_newest_first(tmp_path):
    lines = [
        said(0, "fatal", TIMED_OUT),
        said(900, "info", "It is now safe to remove the bootstrap resources"),
        said(
            3000, "fatal", "failed to initialize the cluster: Cluster operator dns is not available"
        ),
    ]
    (finding,) = alarms(run(tmp_path, {"install.log": lines[::-1]}), RULE)
    assert finding.facts["phase"] == "operators"


@pytest.mark.parametrize(("seconds", "confidence"), [(300, "possible"), (1500, "probable")])
def test_records_that_end_within_a_stage(tmp_path, seconds, confidence):
    files = {
        f"{RECORDS}bootkube.json": records(
            (0, "service start"), (1, "stage start", "cb-bootstrap")
        ),
        JOURNAL: [bootkube(seconds, "still running")],
    }
    (finding,) = found(run(tmp_path, files), RULE)
    assert finding.title.endswith("bootkube is at its stage cb-bootstrap")
    assert finding.confidence == confidence


def test_a_failure_that_a_later_try_got_past_is_not_named(tmp_path):
    failed = systemd(-60, "bootkube.service: Failed with result 'exit-code'.", "localhost")
    (lead,) = found(run(tmp_path, {JOURNAL: [failed, *WAITING]}), RULE)
    assert "Failed with result" not in notes(lead)


def test_a_verdict_that_reads_like_a_sentence_decides_the_phase(tmp_path):
    lines = [
        'ERROR Bootstrap failed to complete: Get "https://api.example.test:6443/version": EOF',
        "ERROR Failed waiting for Kubernetes API. This error usually happens when there is a problem on the bootstrap host that prevents creating a temporary control plane.",
    ]
    [finding] = alarms(run(tmp_path, {"paste.txt": lines}), RULE)
    assert finding.facts["phase"] == "api"


@pytest.mark.parametrize(
    "verdict",
    [
        "Bootstrap failed to complete",
        "waiting for Kubernetes API: context deadline exceeded",
        "failed to fetch Cluster: failed to generate asset: quota exceeded",
        "failed to initialize the cluster: Cluster operator dns is not available",
    ],
)
def test_a_fatal_verdict_is_one_finding(tmp_path, verdict):
    case = run(tmp_path, {"install.log": [said(0, "fatal", verdict)]})
    assert [each.rule for each in case.findings] == [RULE]
    assert check(case, "fatal-exit").status == "not_checked"


def test_kubeadm_output_that_is_mostly_advice(tmp_path):
    lines = [
        "[api-check] The API server is not healthy after 4m0.5s",
        *["\t- 'systemctl status kubelet'"] * 20,
        "error execution phase wait-control-plane: could not initialize a Kubernetes cluster",
    ]
    assert alarms(run(tmp_path, {"paste.txt": lines}), RULE)


def test_a_preflight_error_that_quotes_a_record(tmp_path):
    lines = [
        "error execution phase preflight: [preflight] Some fatal errors occurred:",
        f"\t[ERROR CRI]: container runtime is not running: output: {said(0, 'fatal', 'unknown service')}",
    ]
    [finding] = run(tmp_path, {"paste.txt": lines}).findings
    assert "unknown service" in finding.evidence["note"][1]


def test_a_failed_check_of_kubeadm_is_a_lead_until_it_succeeds(tmp_path):
    failed = "[kubelet-check] The HTTP call equal to 'curl -sSL http://localhost:10248/healthz' failed with error: connection refused."
    [lead] = found(run(tmp_path / "a", {"paste.txt": [failed]}), RULE)
    assert (lead.title, lead.confidence) == ("kubeadm waits for the kubelet", "possible")
    done = "Your Kubernetes control-plane has initialized successfully!"
    assert not found(run(tmp_path / "b", {"paste.txt": [failed, done]}), RULE)


@pytest.mark.parametrize(
    "lines",
    [
        [systemd(0, "bootkube.service: Scheduled restart job, restart counter is at 80.")],
        [
            "● bootkube.service - Bootstrap a Kubernetes cluster",
            "   Loaded: loaded (/etc/systemd/system/bootkube.service; static)",
            "   Active: activating (auto-restart) (Result: exit-code) since Tue 2024-03-05 10:00:00 UTC; 2s ago",
        ],
    ],
)
def test_bootkube_between_two_tries(tmp_path, lines):
    case = run(tmp_path, {"paste.txt": lines})
    assert [each.title for each in alarms(case, RULE)] == ["The bootstrap is stuck: bootkube fails"]
    assert check(case, "unit-down").status == "not_checked"
