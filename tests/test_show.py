"""`show` on synthetic objects. Every value that must not be printed holds the word `planted`."""

import json

import pytest
import yaml
from support import pod_log, write

import analyzer

ENV = [
    {"name": "GREETING", "value": 'say "planted", planted'},
    {"name": "script", "value": "planted\nname: planted\n\nplanted: planted\n"},
    {"name": "LONG", "value": "planted " * 30},
    {"name": "FROM", "valueFrom": {"secretKeyRef": {"key": "url", "name": "database"}}},
]
SPEC = {"containers": [{"env": ENV, "image": "shop/web:1", "name": "web"}]}
DATA = {"a.conf": "planted\nkey: planted\n", "b": "planted"}


def applied(kind, **fields):
    item = {"apiVersion": "v1", "kind": kind, **fields}
    annotations = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(item) + "\n",
        "example.test/original": json.dumps(item, separators=(",", ":")),
    }
    return item | {"metadata": {"annotations": annotations, "name": "shop-web"}}


def as_kubectl_yaml(item):
    """Keys are sorted, text of several lines is a block, and JSON is not folded."""

    class Dumper(yaml.SafeDumper):
        def represent_str(self, text):
            is_block = "\n" in text or text.startswith("{")
            return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if is_block else None)

    Dumper.add_representer(str, Dumper.represent_str)
    return yaml.dump(item, Dumper=Dumper)


POD, CONFIG_MAP = applied("Pod", spec=SPEC), applied("ConfigMap", data=DATA)
PRINTERS = {
    "yaml": as_kubectl_yaml,
    "yaml list": lambda item: as_kubectl_yaml({"items": [item, item], "kind": "List"}),
    "json": lambda item: json.dumps(item, indent=4),
    "one line": json.dumps,
    "in a log": lambda item: "\n".join(
        pod_log(number, line) for number, line in enumerate(as_kubectl_yaml(item).splitlines())
    ),
}
DESCRIBED_POD = """\
Name:         shop-web
Annotations:  kubectl.kubernetes.io/last-applied-configuration:
                {"spec":{"containers":[{"args":["planted"],...
Containers:
  web:
    Environment:
      GREETING:  say planted
      script:    planted
                 name: planted
planted
      name:      planted
      FROM:      <set to the key 'url' in secret 'database'>  Optional: false
    Mounts:
      /data from shop/web:1 (rw)
"""
DESCRIBED_CONFIG_MAP = """\
Name:         shop-web

Data
====
a.conf:
----
planted:
  key: planted

Events:  <none>
"""


def shown(tmp_path, text, line=1, context=1000):
    path = write(tmp_path, {"a.txt": text}) / "a.txt"
    return "\n".join(analyzer.show(path, line, context=context)["text"])


@pytest.mark.parametrize("printer", PRINTERS)
@pytest.mark.parametrize(
    ("item", "kept"),
    [(POD, ["GREETING", "database", "shop/web:1"]), (CONFIG_MAP, ["ConfigMap"])],
    ids=["pod", "config map"],
)
def test_values_are_masked_and_names_are_kept(tmp_path, printer, item, kept):
    text = PRINTERS[printer](item).rstrip("\n")
    output = shown(tmp_path, text + "\n")
    assert "planted" not in output
    assert [word for word in [*kept, "shop-web"] if word not in output] == []
    assert output.count("\n") == text.count("\n")


@pytest.mark.parametrize("printer", PRINTERS)
def test_a_password_among_arguments_and_a_probes_header(tmp_path, printer):
    headers = [{"name": "Authorization", "value": "Basic planted"}]
    container = {
        "args": ["--password", "planted", "--refresh-token", "--port", "8080", "--use-token"],
        "image": "shop/web:1",
        "livenessProbe": {"httpGet": {"httpHeaders": headers}},
    }
    output = shown(tmp_path, PRINTERS[printer]({"spec": {"containers": [container]}}) + "\n")
    assert "planted" not in output
    assert [word for word in ("8080", "shop/web:1") if word not in output] == []


def test_a_password_among_described_arguments(tmp_path):
    text = "web:\n  Args:\n    --password\n    planted\n    --use-token\n  State:  Running"
    assert shown(tmp_path, text + "\n") == text.replace("planted", "***")


def test_described_objects(tmp_path):
    pod = shown(tmp_path, DESCRIBED_POD)
    assert "planted" not in pod
    assert "GREETING:  ***" in pod
    assert pod.splitlines()[-3:] == DESCRIBED_POD.splitlines()[-3:]
    expected = DESCRIBED_CONFIG_MAP.replace("planted:", "***").replace("key: planted", "***")
    assert shown(tmp_path, DESCRIBED_CONFIG_MAP) + "\n" == expected


@pytest.mark.parametrize(
    "text",
    [
        "- name: GREETING\n  value: planted\n",
        "env: [{name: A, value: planted}]\n",
        "env:\n  - {name: A, value: planted}\n",
        "data: {a: planted}\n",
        "\t- env:\n\t\t- name: a\n\t\t\tvalue: planted\n",
        '{"data":{"a":"looksLikeBase64","b":"planted words"}}\n',
        "[10:00:00] Data\n[10:00:00] ====\n[10:00:00] a:\n[10:00:00] ----\n[10:00:00] planted\n",
        '"Env": [\n  "A=planted"\n]\n',
        '{"config":{"Env":["A=planted","B=planted"]}}\n',
        '{"env":[{"value":"planted","name":"A"}]}\n',
        "Env:[]EnvVar{EnvVar{Name:A,Value:planted,ValueFrom:nil,},}\n",
    ],
)
def test_other_ways_to_write_them(tmp_path, text):
    assert "planted" not in shown(tmp_path, text)


@pytest.mark.parametrize("text", [DESCRIBED_POD, DESCRIBED_CONFIG_MAP, as_kubectl_yaml(POD)])
@pytest.mark.parametrize(
    ("old", "new"), [("\n", "   \n"), ("\n", "\r\n"), (" ", "\xa0"), ("\n", "\n> "), ("\n", "\n\t")]
)
def test_as_people_paste_them(tmp_path, text, old, new):
    assert "planted" not in shown(tmp_path, text.replace(old, new))


def test_a_value_far_below_its_key_is_masked(tmp_path):
    text = "data:\n  a: |\n" + "    planted\n" * 900 + "kind: ConfigMap\n"
    assert shown(tmp_path, text, 902, 1) == "    ***\n    ***\nkind: ConfigMap"


def test_other_uses_of_the_same_words_are_shown(tmp_path):
    text = 'cannot read data: EOF\ntolerations:\n- key: a\n  value: b\n"data": {\n  "alerts": [\n  ]\n}'
    assert shown(tmp_path, text + "\n") == text
