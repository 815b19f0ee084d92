"""Every credential here is synthetic."""

import base64
import json
import re
from urllib.parse import quote

import polars as pl
import pytest
from support import klog, load, pod_log

from analyzer.credentials import clean_contexts, head, mask_frame
from analyzer.rulekit import counting_rule


def encoded(text):
    return base64.b64encode(text.encode()).decode()


# Secrets of a known format are put together here, so that a scanner does not flag this file.
JWT = ".".join(encoded(part).rstrip("=") for part in ('{"alg":"none"}', '{"sub":"planted"}', "x"))
PULL_SECRET = {"auths": {"quay.io": {"auth": encoded("planted:planted")}}}
PRIVATE = "PRIVATE" + " KEY-----"
PEM_LINE = "q7x/" + "Planted0" * 7 + "ends"

# The line with a place for the secret, and the secret.
PLANTED = [
    ("Authorization: Bearer {} from 10.0.0.1", "plantedlower"),
    ('curl -H "authorization: Basic {}" -k', "cGxhbnRlZDpwdw=="),
    ("headers=map[Authorization:[Bearer {}] Accept:[*/*]]", "planted-opaque-1"),
    ("got bearer {}, refused", "plantedopaquevalue1"),
    ("Cookie: session={}", "planted; csrf=planted"),
    ("token {} has expired", JWT),
    ("oc login --token={} --server=x", "sha256~" + "Planted0" * 4),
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
    ("login with password: {} for admin", "sunshine"),
    ("the password is {} for now", "OpenSesame"),
    ("sent AUTH {}", "sunshine"),
    ("sent AUTH {}", "bob sunshine"),
    ("UID=sa; PWD={};Timeout=5", "planted"),
    ('{{"password": "{}", "user": "x"}}', "it's planted"),
    ('body="{{\\"token\\":\\"{}\\"}}"', "planted"),
    ('rest.Config{{Password:"{}", QPS:5}}', "planted"),
    ("config {{User:x Password:{} QPS:5}}", "planted"),
    ("  token: {}", "plantedplantedplanted"),
    ("GET /cb?access_token={}&state=1", "planted"),
    ('"aadClientSecret": "{}"', "planted~value"),
    ("aws_secret_access_key = {}", "Planted/0+" * 3),
    ("using key {} in us-east-1", "AKIA" + "PLANTED2" * 2),
    ("AccountName=x;AccountKey={};Suffix=y", "cGxhbnRlZA=="),
    ("PUT /blob?sv=2020&sig={}&se=1", "planted%2Bsig"),
    ('{{"auths":{{"quay.io":{{"auth":"{}"}}}}}}', "cGxhbnRlZDpwdw=="),
    ("clone failed for {}", "ghp_" + "planted0" * 4),
    (f"-----BEGIN RSA {PRIVATE}{{}}-----END RSA {PRIVATE}", f"\\n{PEM_LINE}\\n"),
    ("Mar 05 10:00:00 worker-1 sh[9]: {}", PEM_LINE),
    ('{{"kind":"Secret","data":{{{}}},"type":"Opaque"}}', '"a":"cGxhbnRlZA==","b.c":"planted0"'),
    ('applied="{{\\"data\\":{{{}}},\\"kind\\":\\"Secret\\"}}"', '\\"db\\":\\"planted0\\"'),
    ('{{"stringData":{{{}}}}}', '"db":"planted words"'),
    ("&Secret{{Data:map[string][]byte{{{}}},}}", "db: [112 108],"),
    ("EnvVar{{Name:DB_PASSWORD,Value:{},ValueFrom:nil,}}", "planted"),
    ('{{"name": "API_TOKEN", "value": "{}"}}', "planted"),
    ("cfg {{ClientSecret:{} QPS:5}}", "planted07"),
    ('"password" : "{}"', "planted"),
    ("tls.key: {}", encoded(f"-----BEGIN {PRIVATE}")),
    # Names
    ("      DB_PASSWORD:        {}", "two planted words"),
    ("step 3:   SMTP_PASS:\t{}", "planted"),
    ("  - bindPassword: {}", "planted words"),
    ("MYSQL_PWD={} mysqld", "planted;a&b,c"),
    ("DSN=x;UID=sa;PWD={};", "planted"),
    ("user=app pwd={} port=1", "planted"),
    ("user=app pass={} port=1", "planted1"),
    ("GITHUB_APP_PRIVATE_KEY={}", "plantedplanted"),
    ("      SSH_PRIVATE_KEY:  {}", "planted"),
    ("STRIPE_KEY={}", "planted"),
    ("-Djavax.net.ssl.keyStorePassword={} -jar", "planted"),
    ('"passwordHash":"{}"', "planted"),
    ("X-Api-Key: {} sent", "planted0planted0"),
    ('secret="{}"', "Planted0Planted"),
    ("    auth: {}", encoded("planted:planted")),
    ("certificateKey: {}", "0123456789abcdef" * 4),
    ("env DB_PASSWORD: {} is set", "planted"),
    ("[{{API_TOKEN {} nil}}]", "planted"),
    ("Using certificate key: {}", "0123456789abcdef" * 4),
    ("user: kubeadmin, password: {} now", "plant-edpla-ntedp-lante"),
    ('{{"secret":"{}"}}', "planted0planted0"),
    ("Authorization: {} sent", "planted0planted0"),
    # Other languages
    ('{{:secret=>"{}"}}', "planted"),
    ('Parameters: {{"user"=>"x", "password"=>"{}"}}', "planted"),
    ("{{:api_key => '{}'}}", "planted"),
    ("{{'password': b'{}'}}", "planted"),
    ('1,"{{""password"":""{}""}}"', "planted"),
    ("<password>{}</password>", "two planted"),
    ('<wsse:Password Type="Text"><![CDATA[{}]]></wsse:Password>', "planted"),
    ("\\u003cclientSecret\\u003e{}\\u003c/clientSecret\\u003e", "planted"),
    ('<property name="db.password" value="{}"/>', "two planted"),
    ("{{&quot;password&quot;:&quot;{}&quot;}}", "planted"),
    ("- name: DB_PASSWORD\\n  value: {}\\n", "planted"),
    ("CREATE USER app WITH PASSWORD '{}';", "planted"),
    ("machine example.test login app password {}", "planted"),
    ("[('user', 'a'), ('password', '{}')]", "planted"),
    ("define('DB_PASSWORD', '{}');", "planted"),
    ('$p = ConvertTo-SecureString "{}" -AsPlainText', "planted"),
    ("ENV DB_PASSWORD {}", "planted0planted"),
    ("password\t{}", "planted0"),
    ("RABBITMQ_ERLANG_COOKIE={}", "PLANTEDPLANTED"),
    ("NEO4J_AUTH=neo4j/{}", "planted0"),
    ('{{"secrets":{{"adminKey":"{}"}}}}', "planted0"),
    ("rbd map a --id admin --key={} -m b", "AQB" + "Plant" * 7 + "=="),
    # Commands
    ("ETCDCTL_USER=root:{} etcdctl get /", "planted"),
    ("etcdctl user add root:{}", "planted"),
    ("subscription-manager register --activationkey={}", "planted"),
    ("govc about -u administrator@vsphere.local:{}", "planted@vc.example.test"),
    ("smbclient //a/b -U admin%{}", "planted"),
    ("iscsiadm -m node -n node.session.auth.password -v {}", "planted"),
    ("snmpwalk -v2c -c {} switch-1", "planted"),
    ("vault operator unseal {}", "Planted0Planted0"),
    ("etcdctl --user root:{} member list", "planted"),
    ("etcdctl --endpoints=https://a:2379 --user='root:{}' get /", "planted"),
    ("  --user {} \\", "root:planted"),
    ("curl -sku admin:{} https://x", "planted"),
    ("oc login -u kubeadmin -p={}", "planted"),
    ("podman login -p '{}' quay.io", "two planted"),
    ("helm registry login r.test -p{}", "planted"),
    ("deploy -u admin -p {}", "planted"),
    ("deploy -p={} now", "planted1"),
    ("skopeo copy --src-creds a:{0} --dest-creds=b@c.test:{0} x y", "planted"),
    ("sshpass -p {} ssh -p 2222 core@a", "planted"),
    ("kubeadm join --control-plane --certificate-key {}", "0123456789abcdef" * 4),
    ("create secret docker-registry x --docker-password {}", "planted"),
    ('args=["--db-password", "{}"]', "planted"),
    ("create secret generic x --from-literal=db={}", "planted"),
    ("mysql -h db -uroot -p{} shop", "planted"),
    ("redis-cli -h cache -a {} ping", "planted"),
    ("mc alias set s3 https://minio:9000 {} --api S3v4", "admin planted"),
    ("mc config host add --insecure s3 $URL {} && mc ls s3", "'admin' 'planted one'"),
    ("AUTH {}", "planted-1"),
    ("AUTH {}", "app1 planted"),
    ("AUTH default {}", "planted"),
    ("sent AUTH app {} to the cache", "planted12345"),
    ("127.0.0.1:6379> auth {}", "app planted"),
    ('1709632800.1 [0 192.0.2.1:5000] "AUTH" {}', '"app" "planted"'),
    ('192.0.2.1 %any : PSK "{}"', "planted words"),
    (": PSK {}", "0sPlantedPlanted=="),
    ("aead rfc4106(gcm(aes)) {} 128", "0x" + "5a" * 20),
    ('{{"userID":"a","userKey":"{}"}}', "planted"),
    ('{{"adminKey":"{}"}}', "planted"),
    ("userKey: {}", "Planted+1234=="),
    ("ldapsearch -x -w {} -b x", "planted"),
    ("ipmitool -I lanplus -U root -P {} power status", "planted"),
    ("keytool -list -storepass {}", "planted"),
    ("htpasswd -c -B -b users.htpasswd jo {}", "planted"),
    ("echo {} | docker login -u a --password-stdin", "planted"),
    ('curl -H "Authorization: Bearer {0}" -u a:{0} https://x', "planted"),
    # URLs and DSNs
    ("https://{}@git.example.test/a.git", "planted0planted0planted0"),
    ("https://{}@git.example.test/a.git", "planted0"),
    ("https://{}@git.example.test/a.git", "planted0planted0planted0:x-oauth-basic"),
    ("smtp://{}@mail.example.test:587", "planted@example.test:planted"),
    ("https://{}@example.test", "planted%40example.test:planted"),
    ("amqp://app:{}@queue/", "planted/planted+1"),
    ("dsn=app:{}@tcp(db:3306)/shop", "planted"),
    ("jdbc:oracle:thin:app/{}@db:1521/x", "planted"),
    ("proxy app:{}@proxy.example.test:3128", "planted1"),
    ('Post "https://hooks.slack.com/services/{}": EOF', "T0/B0/planted"),
    ("https://a.webhook.office.com/webhookb2/{}", "planted@planted/IncomingWebhook/0"),
    ("https://discord.com/api/webhooks/{}", "1/planted"),
    ("https://chat.example.test/hooks/{}", "planted0" * 3),
    ("/buildconfigs/web/webhooks/{}/generic", "planted"),
    # Encodings and formats
    *(("got {} back", encoded(json.dumps(PULL_SECRET, indent=n))) for n in (None, 1, 2, 4, "\t")),
    ("source: data:,%7B%22auths%22{} mode", quote(json.dumps(PULL_SECRET)[8:])),
    ("body=%7B%22password%22%3A%22{}", "planted%22%7D"),
    ("got {} back", encoded(JWT)),
    ("got {} back", "abc8Q" + "~" + "planted0" * 4),
    ("got {} back", "K10" + "0" * 64 + "::server:planted"),
    ("jo:{}", "$2y" + "$05$" + "planted0" * 6),
    *(("got {} back", start + "planted0" * 5) for start in ("glrt-", "dop_v1_", "npm_", "glsa_")),
]

ORDINARY = [
    "NOAUTH Authentication required.",
    "ERR AUTH <password> called without any password configured for the default user",
    "redis: AUTH failed",
    "AUTH failed: WRONGPASS",
    "smtp: server doesn't support AUTH command",
    "mc alias set s3 https://minio:9000 failed",
    "IKE_AUTH request 1 failed: PSK authentication failed",
    "missing ID field 'userKey' in secrets",
    "Unable to authenticate the request due to an error: invalid bearer token, token lookup failed",
    "[invalid bearer token, service account token has been invalidated]",
    "failed to refresh token: StatusCode=429 Retry-After=900",
    'failed to fetch token: Post "https://10.0.0.1:6443/api/v1/token": i/o timeout',
    "reload interval=10m0s username=false token=true",
    'MountVolume.SetUp failed for volume "default-token-x7k2p" : secret "serving-cert" not found',
    'Caches populated secret="openshift-etcd/etcd-all-certs"',  # pragma: allowlist secret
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
    'secret "db" not found; secret "db-password": not found',
    "couldn't find key DB_PASSWORD in Secret shop/db",
    "failed to get secret: Unauthorized",
    "failed to sync secret cache: timed out waiting for the condition",
    "the token expired; invalid token: expired",
    "failed to get token: InvalidIdentityToken: no provider",
    "reading manifest 1.0: invalid username/password: unauthorized: access denied",
    "unable to retrieve auth token: invalid username/password: unauthorized",
    "Access denied for user 'app'@'db' (using password: YES)",
    "run.sh: line 3: DB_PASSWORD: unbound variable",
    "      DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false",
    "password:  12 bytes",
    "failed to hash password: crypto/bcrypt: cost 40 is outside allowed range",
    "could not read Password: terminal prompts disabled",
    "invalid username/password: authentication required",
    "the password is incorrect; API_TOKEN: not set; oauth2: cannot fetch token: invalid_grant",
    'secret="default-token-x7k2p" secret="shop/db2-credentials"',  # pragma: allowlist secret
    "DB_PASSWORD=$(DB_PASSWORD) --token=${TOKEN}",
    "--tls-private-key=/etc/tls/tls.key --client-key /etc/pki/a.key",
    "--password flag is required; Using --password via the CLI is insecure",
    "core : TTY=pts/0 ; PWD=/var/home/core ; USER=root",
    "core : TTY=pts/0 ; PWD=/root ; USER=root",
    "--- PASS: TestDrain (0.01s) pass=12 bypass=cache",
    "docker run -u 1000 -p 8080:80 --user 1000:1000 -p=127.0.0.1:80:80 web",
    "kubectl logs -p web-0; kubectl logs -p=true web-0; mkdir -p /a/b; ssh -p 2222 a",
    "journalctl -u kubelet -p warning",
    """kubectl patch pvc a -p='{"metadata":{"finalizers":null}}' -p={"a":1}""",
    "oc adm policy add-role-to-user view --user=system:serviceaccount:shop:web",
    "mysql -h db -P 3306 -p shop",
    "docker-pullable://nginx:1.25@sha256:" + "0123456789abcdef" * 4,
    "docker://registry.example.test:5000/a/b@sha256:" + "0123456789abcdef" * 4,
    "kubeadm join --discovery-token-ca-cert-hash sha256:" + "0123456789abcdef" * 4,
    "ssh://git@example.test/a.git",
    'failed calling webhook: Post "https://a.b.svc:443/webhook/validate-pods?timeout=10s"',
    'Syncing serviceKey="shop/web" key="shop/web-0"',  # pragma: allowlist secret
    "DB_PASSWORD environment variable is not set, and API_TOKEN unavailable",
    "vault login succeeded for role web",
    "no basic auth credentials: NoCredentialProviders: no valid providers",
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


def test_a_variable_on_two_lines_is_masked():
    lines = ["- name: DB_PASSWORD", "  value: planted", "- name: PORT", "  value: '80'"]
    shown = mask_frame(pl.DataFrame({"message": lines}))["message"].to_list()
    assert shown == [lines[0], "  value: ***", *lines[2:]]


@pytest.mark.parametrize(
    "command",
    [
        "$ unlock planted",
        "# ./unlock planted",
        "[root@a ~]# unlock planted",
        "jo@a:~/case$ unlock planted",
        "jo@a case % unlock planted",
        "sh-5.1# unlock planted",
        "PS C:\\case> unlock planted",
        "  512  unlock planted",
        ": 1700000000:0;unlock planted",
        "2024-03-05T10:00:00Z + unlock planted",
        "Mar 05 10:00:00 a sudo[1]: jo : PWD=/ ; USER=root ; COMMAND=/bin/unlock planted",
        "ETCDCTL_API=3 etcdctl user add planted",
    ],
)
def test_a_shell_command_is_not_context(command):
    output = klog(0, "lost the lease"), "#\t0x43a1 main.run+0x1", "# labels: {}"
    contexts = [("a.txt", [command, *output]), ("b.txt", []), ("c.txt", ["token=planted"])]
    assert clean_contexts(contexts) == [output, (), ("token=***",)]


def test_a_history_file_gives_no_context():
    assert clean_contexts([("sos/root/.bash_history", ["unlock planted"])]) == [()]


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
    assert re.findall(".{0,40}planted", shown.lower().replace(tmp_path.name, "")) == []
    assert "eyJ" not in shown


def test_a_report_quotes_no_shell_history(tmp_path):
    lines = [pod_log(second, klog(second, "login refused")) for second in range(6)]
    lines.insert(1, "[root@a ~]# ./unlock planted")
    rule = counting_rule("no", "refused", at_least=2, within_seconds=9, title="No", now="Look.")
    case = load(tmp_path, {"session.txt": lines}, rules=["no"], rule_packs=[rule])
    assert case.findings[0].citations[0].context
    assert "unlock" not in case.render("json") + case.render("html")
