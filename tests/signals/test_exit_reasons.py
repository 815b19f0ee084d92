"""All logs here are synthetic, in the forms that each runtime prints."""

import pytest
from manifests import ended, gather, listing, pod, resource, running, table
from support import journal, klog, load, pod_log

from analyzer.schema.run_ends import RUN_ENDS
from analyzer.signals.blockers import blocker_graph
from analyzer.signals.exit_reasons import ExitReason, exit_reason
from analyzer.sources import limits

POD = "cart-7d9c5b6f48-x2k4p"
WAITING = {"waiting": {"reason": "CrashLoopBackOff"}}
GO_STACK = ["", "goroutine 1 [running]:", "main.(*S).run(0xc0, {0x1, 0x2})", "\t/a/b.go:9 +0x1d"]
JVM_STACK = ["\tat com.shop.ErrorHandler.fail(ErrorHandler.java:7)"] * 90 + ["\t... 12 more"]

# The output, and the words that are quoted from it.
FORMS = {
    "go panic": (["panic: nil map", *GO_STACK], "panic: nil map"),
    "klog": ([klog(0, "no config", "F"), *GO_STACK * 900], "no config"),
    "command failed": (
        [klog(0, '"command failed" err="bad flag \\"x\\""', "E")],
        'command failed: bad flag "x"',
    ),
    "java": (
        [
            'Exception in thread "main" com.shop.StartException: connection refused',
            *JVM_STACK,
            "Caused by: java.sql.SQLException: no pool",
            *JVM_STACK,
            "Caused by: java.net.UnknownHostException: db",
            *JVM_STACK,
        ],
        "java.net.UnknownHostException: db",
    ),
    "spring": (
        ["APPLICATION FAILED TO START", "", "Description:", "", "Port 80 is taken.", "", "Action:"],
        "Port 80 is taken.",
    ),
    "python": (
        [
            "Traceback (most recent call last):",
            '  File "/app/main.py", line 3, in <module>',
            "    raise KeyError(key) from None",
            "KeyError: 'DB_URL'",
        ],
        "KeyError: 'DB_URL'",
    ),
    "python, any class": (
        [
            "Traceback (most recent call last):",
            '  File "/app/main.py", line 3, in <module>',
            "    check()",
            "django.core.exceptions.ImproperlyConfigured: Set the KEY variable",
        ],
        "django.core.exceptions.ImproperlyConfigured: Set the KEY variable",
    ),
    "node": (
        [
            "  throw err;",
            "  ^",
            "Error: Cannot find module 'pg'",
            "    at Module._load (node:internal/modules/cjs/loader:985:27) {",
            "  code: 'MODULE_NOT_FOUND',",
            "}",
            "Node.js v20.11.0",
            "npm ERR! code ELIFECYCLE",
            "npm ERR! Failed at the shop@1.0.0 start script.",
        ],
        "Error: Cannot find module 'pg'",
    ),
    "ruby": (
        ["app.rb:3:in `fetch': key not found (KeyError)", "\tfrom app.rb:3:in `<main>'"],
        "app.rb:3:in `fetch': key not found (KeyError)",
    ),
    "dotnet": (
        [
            "Unhandled exception. System.InvalidOperationException: start",
            " ---> System.IO.IOException: disk",
            "   at Shop.Main()",
            "   --- End of inner exception stack trace ---",
        ],
        "System.IO.IOException: disk",
    ),
    "rust": (
        ["thread 'main' panicked at src/main.rs:2:5:", "PORT is odd", "note: run with `RUST_B`"],
        "PORT is odd",
    ),
    "anyhow": (["Error: start", "", "Caused by:", "    0: load", "    1: bad key"], "bad key"),
    "shell": (["/run.sh: line 4: migrate: command not found"], None),
    "wrong platform": (["exec /usr/bin/shop: exec format error"], None),
    "usage": (
        [
            "Error: unknown flag: --prot",
            "Usage:",
            "Flags:",
            *["      --on-error string   fatal: what to do if it fails"] * 200,
        ],
        "Error: unknown flag: --prot",
    ),
    "json": (['{"level":"fatal","msg":"no store","error":"disk full"}'], "no store: disk full"),
    "pino": (['{"level":60,"time":1,"msg":"no store"}', '{"level":30,"msg":"bye"}'], "no store"),
    "logfmt": (
        ['level=error msg="no store" err="locked"', "level=info msg=bye"],
        "no store: locked",
    ),
    "a last word that says nothing": (
        ["1:M 5 Mar 2024 10:00:00.1 # Fatal error: no file", "# Fatal error, see above. Exiting."],
        "Fatal error: no file",
    ),
    "nginx": (['nginx: [emerg] host not found in upstream "api"'], None),
    "any error": (["could not open the index", "bye"], "could not open the index"),
    "an old exception": (
        ["ValueError: handled", *["served"] * 20, "ERROR the port is taken"],
        "ERROR the port is taken",
    ),
}


def reason_in(folder, files, container="app", **options):
    tables = load(folder, files, rules=["crash-loop"])._tables
    [listed] = blocker_graph(tables).snapshot.listed("Pod")
    return exit_reason(listed, container, **options)


def crashed(state=WAITING, message=None):
    last = ended(-63, -60)
    last["terminated"]["message"] = message
    return {"pods.json": listing(pod(POD, state, last, restarts=9))}


@pytest.mark.parametrize("wrap", [str, lambda line: pod_log(0, line)], ids=["plain", "stamped"])
def test_each_languages_form(tmp_path, wrap):
    files = {f"{name}.log": [*map(wrap, ["starting", *x[0]])] for name, x in FORMS.items()}
    rows = load(tmp_path, {**files, **crashed()}, rules=["crash-loop"])._tables[RUN_ENDS].to_dicts()
    quoted = {row["path"].rpartition("/")[2][:-4]: ExitReason(row).words for row in rows}
    assert quoted == {name: words or lines[0] for name, (lines, words) in FORMS.items()}


@pytest.mark.parametrize(
    ("path", "before"),
    [
        (f"namespaces/shop/pods/{POD}/app/app/logs/previous.log", []),
        (f"cluster-resources/pods/logs/shop/{POD}/app-previous.log", []),
        (f"shop/{POD}/logs.txt", [f"==== START logs for container app of pod shop/{POD} ===="]),
        (f"{POD}.log", []),
        (f"{POD}_app.previous.txt", []),
        (f"{POD}/previous.log", []),
        ("logs/cart.log", []),
        ("paste.txt", [f"$ kubectl logs {POD} --previous"]),
        ("paste.txt", [f"[me@host ~]$ oc -n shop logs -f pod/{POD} -c app --tail 9 | tail"]),
        ("paste.txt", ["$ kubectl logs web-0", "TypeError: x", "$ kubectl logs deploy/cart"]),
    ],
)
def test_where_the_log_is(tmp_path, path, before):
    after = ["$ cat other.txt", "OSError: other"] if path == "paste.txt" else []
    files = {**crashed(), path: [*before, "starting", "KeyError: 'DB_URL'", *after]}
    cited = reason_in(tmp_path, files).cite()
    assert (cited.note, cited.line) == ("KeyError: 'DB_URL'", len(before) + 2)
    assert cited.path.endswith(path)


@pytest.mark.parametrize(
    ("path", "before"),
    [
        (f"namespaces/other/pods/{POD}/app/app/logs/previous.log", []),
        (f"namespaces/shop/pods/{POD}/proxy/proxy/logs/previous.log", []),
        ("cart-db.log", []),
        ("cart.txt", ["$ kubectl logs web-0"]),
        ("paste.txt", [f"$ kubectl logs {POD} -c proxy"]),
    ],
)
def test_the_log_of_another_container_is_not_quoted(tmp_path, path, before):
    assert reason_in(tmp_path, {**crashed(), path: [*before, "KeyError: 'x'"]}) is None


def test_the_current_run_does_not_say_why_the_last_one_ended(tmp_path):
    files = {**crashed(running(-5)), "cart.log": ["ValueError: handled"]}
    assert reason_in(tmp_path, files) is None
    assert reason_in(tmp_path, files, previous=False).cite().label == "Log error"


def test_the_termination_message(tmp_path):
    files = crashed(message="\n".join(["starting", *FORMS["java"][0]]))
    cited = reason_in(tmp_path, files).cite()
    assert (cited.note, cited.path[-9:]) == (FORMS["java"][1], "pods.json")


def test_a_log_without_errors_gives_its_last_line(tmp_path):
    lines = [klog(0, "retry on error is enabled"), klog(1, "done")]
    cited = reason_in(tmp_path, {**crashed(), "cart.log": lines}).cite()
    assert (cited.label, cited.note) == ("Last line", "done")


def test_a_credential_is_not_quoted(tmp_path):
    lines = ["OSError: cannot reach postgres://shop:hunter2secret@db:5432/shop"]
    assert "hunter2" not in reason_in(tmp_path, {**crashed(), "cart.log": lines}).words


@pytest.mark.parametrize("block_bytes", [4096, limits.BLOCK_BYTES])
def test_each_process_of_a_journal_is_a_run(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(limits, "BLOCK_BYTES", block_bytes)
    lines = []
    for pid in (1, 2):
        lines += [journal(pid, klog(pid, f"no swap {pid}", "F"), pid=pid)]
        lines += [journal(pid, line, pid=pid) for line in GO_STACK * 50]
        lines += [journal(pid, "tick", tag="crio")] * 200
    tables = load(tmp_path, {**gather(9), "journal.log": lines}, rules=["crash-loop"])._tables
    runs = tables[RUN_ENDS].filter("in_journal")
    assert runs["component", "pid", "message", "lines_after"].rows() == [
        ("kubelet", 1, "no swap 1", 0),
        ("kubelet", 2, "no swap 2", 0),
    ]


PODS = table(
    ("NAME", "READY", "STATUS", "RESTARTS", "AGE"), (POD, "0/1", "CrashLoopBackOff", 5, "4m")
)


@pytest.mark.parametrize(
    "said",
    [
        'Error from server (BadRequest): previous terminated container "a" in pod "b" not found',
        "unable to retrieve container logs for containerd://0123",
    ],
)
def test_kubectls_own_errors_are_not_the_containers(tmp_path, said):
    assert reason_in(tmp_path, {**crashed(), f"{POD}.log": [said]}) is None


def test_a_table_in_a_file_with_the_pods_name_is_not_its_log(tmp_path):
    assert reason_in(tmp_path, {f"{POD}.txt": [*PODS, "", "why does it fail?"]}) is None


def test_a_failure_pasted_under_the_only_pod_that_restarts(tmp_path):
    lines = [*PODS, "", "The log says:", "KeyError: 'DB_URL'", "Any idea what the error is?"]
    assert reason_in(tmp_path, {"paste.txt": lines}).words == "KeyError: 'DB_URL'"


@pytest.mark.parametrize("other", ["replica", "container"])
@pytest.mark.parametrize(("last", "is_quoted"), [("ERROR slow", False), ("KeyError: 'x'", True)])
def test_a_log_that_may_be_of_a_healthy_neighbour(tmp_path, other, last, is_quoted):
    item = pod(POD, WAITING, ended(-63, -60), restarts=9)
    item["metadata"]["ownerReferences"] = [{"kind": "StatefulSet", "name": "cart"}]
    item["spec"]["containers"] = [{"name": "proxy"}] * (other == "container") + [{"name": "app"}]
    status = {"replicas": 2, "readyReplicas": int(other == "replica")}
    owner = resource("apps/v1", "StatefulSet", "cart", "shop", spec={"replicas": 2}, status=status)
    files = {"all.json": listing(item, owner), "cart.log": [last]}
    assert bool(reason_in(tmp_path, files)) is is_quoted
