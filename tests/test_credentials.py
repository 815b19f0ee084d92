"""Every credential here is synthetic."""

import json

import polars as pl
import pytest
from support import klog, load

from analyzer.credentials import head, mask_frame
from analyzer.rulekit import counting_rule

JWT = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJwbGFudGVkIn0.c2lnbmF0dXJl"
PEM_LINE = "q7x/MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7plantedZ"

# The line with a place for the secret, and the secret.
PLANTED = [
    ("Authorization: Bearer {} from 10.0.0.1", "plantedlower"),
    ('curl -H "authorization: Basic {}" -k', "cGxhbnRlZDpwdw=="),
    ("headers=map[Authorization:[Bearer {}] Accept:[*/*]]", "planted-opaque-1"),
    ("got bearer {}, refused", "plantedopaquevalue1"),
    ("Cookie: session={}", "planted; csrf=planted"),
    ("token {} has expired", JWT),
    ("oc login --token={} --server=x", "sha256~PlantedPlantedPlanted0123456789"),
    ("kubeadm join --token {} --v=2", "plant1.0123456789abcdef"),
    ("oc login -u kubeadmin -p {} https://api:6443", "Plant-edPla-ntedP-lante"),
    ("curl -k -u admin:{} https://x", "planted"),
    ("Get https://admin:{}@proxy.example.com:3128/x", "pl@nted"),
    ("dial redis://:{}@cache:6379", "planted"),
    ("dsn user=app password={} dbname=x", "abc"),
    ("Server=db;Pwd={};Timeout=5", "planted"),
    ("DB_PASSWORD={} started", "planted"),
    ('password="{}" user="x"', 'two \\"planted\\" words'),
    ("password = '{}'", "two planted"),
    ("password: {}", "planted"),
    ("password: {} for admin", "planted2"),
    ('{{"password": "{}", "user": "x"}}', "it's planted"),
    ('body="{{\\"token\\":\\"{}\\"}}"', "planted"),
    ('rest.Config{{Password:"{}", QPS:5}}', "planted"),
    ("config {{User:x Password:{} QPS:5}}", "planted"),
    ("  token: {}", "plantedplantedplanted"),
    ("GET /cb?access_token={}&state=1", "planted"),
    ('"aadClientSecret": "{}"', "planted~value"),
    ("aws_secret_access_key = {}", "Planted/K7MDENG+bPxRfiCY"),
    ("using key {} in us-east-1", "AKIAPLANTEDPLANTED12"),
    ("AccountName=x;AccountKey={};Suffix=y", "cGxhbnRlZA=="),
    ("PUT /blob?sv=2020&sig={}&se=1", "planted%2Bsig"),
    ('{{"auths":{{"quay.io":{{"auth":"{}"}}}}}}', "cGxhbnRlZDpwdw=="),
    ("clone failed for {}", "ghp_" + "planted0" * 4),
    ("-----BEGIN RSA PRIVATE KEY-----{}-----END RSA PRIVATE KEY-----", f"\\n{PEM_LINE}\\n"),
    ("Mar 05 10:00:00 worker-1 sh[9]: {}", PEM_LINE),
    ('{{"kind":"Secret","data":{{{}}},"type":"Opaque"}}', '"a":"cGxhbnRlZA==","b.c":"planted0"'),
    ('applied="{{\\"data\\":{{{}}},\\"kind\\":\\"Secret\\"}}"', '\\"db\\":\\"planted0\\"'),
    ('{{"stringData":{{{}}}}}', '"db":"planted words"'),
    ("&Secret{{Data:map[string][]byte{{{}}},}}", "db: [112 108],"),
    ("EnvVar{{Name:DB_PASSWORD,Value:{},ValueFrom:nil,}}", "planted"),
    ('{{"name": "API_TOKEN", "value": "{}"}}', "planted"),
    ("cfg {{ClientSecret:{} QPS:5}}", "planted07"),
    ('"password" : "{}"', "planted"),
    ("tls.key: {}", "LS0tLS1CRUdJTiBQUklWQVRFIEtFWS0tLS0t"),
]

ORDINARY = [
    "Unable to authenticate the request due to an error: invalid bearer token, token lookup failed",
    "[invalid bearer token, service account token has been invalidated]",
    "failed to refresh token: StatusCode=429 Retry-After=900",
    'failed to fetch token: Post "https://10.0.0.1:6443/api/v1/token": i/o timeout',
    "reload interval=10m0s username=false token=true",
    'MountVolume.SetUp failed for volume "default-token-x7k2p" : secret "serving-cert" not found',
    'Caches populated secret="openshift-etcd/etcd-all-certs"',
    'new revision 7 triggered by "secret/localhost-recovery-client-token has changed"',
    "--token-auth-file=/etc/kubernetes/tokens.csv --password-file=/etc/pw",
    "EnvVar{Name:DB_PASSWORD,Value:,ValueFrom:&EnvVarSource{}} EnvVar{Name:PORT,Value:80,}",
    '{"kind":"ConfigMap","data":{"config.yaml":"apiVersion: v1"}}',
    "open /etc/passwd: permission denied",
    "diff: &{osUpdate:true passwd:false files:false}",
    'Config{Password:"", BearerToken:"", Token:<nil>}',
    "dial tcp: Get https://api.example.com:6443/apis/user@example: EOF",
    "Stopping container " + "0123456789abcdef" * 4,
    "quay.io/openshift/origin@sha256:" + "0123456789abcdef" * 4,
    "AWSEBSCSIDriverOperatorCRAWSEBSDriverControllerServiceControllerProgressing",
    "k8s.io/client-go/util/flowcontrol.(*tokenBucketRateLimiter).Wait(0xc000123456)",
]


def masked(line):
    return mask_frame(pl.DataFrame({"text": [line]}))["text"].item()


@pytest.mark.parametrize(("line", "secret"), PLANTED)
def test_the_secret_goes_and_the_rest_of_the_line_stays(line, secret):
    once = masked(line.format(secret))
    assert once == line.format("***")
    assert masked(once) == once


@pytest.mark.parametrize("line", ORDINARY)
def test_an_ordinary_line_is_untouched(line):
    assert masked(line) == line


def test_lists_are_masked_and_paths_still_open():
    rows = pl.DataFrame({"path": ["a/token=abcdef1"], "context": [["token=abcdef1", None]]})
    assert mask_frame(rows).row(0) == ("a/token=abcdef1", ["token=***", None])


@pytest.mark.parametrize(
    ("characters", "kept"), [(12, "saw "), (22, "saw db.corp.example:53"), (2, "sa")]
)
def test_a_cut_drops_the_word_that_it_splits(characters, kept):
    text = pl.lit("saw db.corp.example:53 fail")
    assert pl.select(head(text, characters)).item() == kept


def test_no_output_holds_a_planted_secret(tmp_path):
    lines = [
        klog(second, "login refused: " + line.format(secret))
        for second, (line, secret) in enumerate(PLANTED)
    ]
    lines += [klog(99, "login refused: " + "x" * pad + f" {JWT}") for pad in range(140, 180, 4)]
    event = {"kind": "Event", "apiVersion": "v1", "type": "Warning", "reason": "Failed"}
    event |= {"message": f"pull failed: token={JWT}", "lastTimestamp": "2024-03-05T10:00:05Z"}
    event |= {"metadata": {"name": "a.1"}, "involvedObject": {"kind": "Pod", "name": "a"}}
    rule = counting_rule(
        "refusals",
        "login refused",
        at_least=2,
        within_seconds=600,
        title="Logins fail",
        now="Look.",
    )
    files = {"app.log": lines, "event.json": json.dumps(event)}
    case = load(tmp_path, files, rules=["refusals"], rule_packs=[rule])

    formats = [
        case.render(each, all=True) for each in ("text", "json", "markdown", "junit", "html")
    ]
    tables = case.logs.collect(), case.events, case.timeline(), case.findings[0].evidence
    shown = "\n".join([*formats, *(each.write_json() for each in tables)])
    assert "Bearer *** from" in formats[1]
    assert "pull failed: token=***" in formats[-1]
    assert "planted" not in shown.lower().replace(tmp_path.name, "")
    assert "eyJ" not in shown
