"""Whatever happens to a sample's bytes, the result is findings and problems, never a crash."""

import gzip

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import SAMPLES, klog, write

import analyzer
from analyzer.sources import limits

FILES = sorted(path for path in SAMPLES.glob("*/**/*") if path.is_file() and path.stat().st_size)
SEEDED = settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
NOISE = st.sampled_from(
    [
        b"",
        b"\n",
        b"\0",
        b"\xff\xfe",
        b'"',
        b"{",
        b"- ",
        b"\t",
        b"9" * 25,
        b"\x1b[2J",
        "\u202e".encode(),
    ]
)


def analyse(folder, data):
    try:
        case = analyzer.load(write(folder, {"input": data}))
    except analyzer.NothingRecognisedError:
        return
    assert [each.reason for each in case.checks if each.status == "error"] == []
    assert case.render(all=True).replace("\n", "").isprintable()
    case.timeline()


@SEEDED
@given(st.sampled_from(FILES), st.floats(0, 1), st.booleans())
def test_a_truncated_sample_is_analysed(tmp_path, path, share, packed):
    data = gzip.compress(path.read_bytes()) if packed else path.read_bytes()
    analyse(tmp_path, data[: int(len(data) * share)])


@SEEDED
@given(
    st.sampled_from(FILES),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), NOISE), min_size=1, max_size=12),
)
def test_a_mutated_sample_is_analysed(tmp_path, path, edits):
    data = bytearray(path.read_bytes())
    for share, length, noise in edits:
        start = int(len(data) * share)
        data[start : start + length] = noise
    analyse(tmp_path, bytes(data))


@pytest.mark.parametrize(
    "folder",
    sorted(path for path in SAMPLES.iterdir() if path.is_dir()),
    ids=lambda path: path.name,
)
def test_block_size_never_changes_a_result(monkeypatch, folder):
    whole = analyzer.load(folder).to_dict()
    monkeypatch.setattr(limits, "BLOCK_BYTES", 3001)
    assert analyzer.load(folder).to_dict() == whole


def test_secrets_reach_no_table_and_no_output(tmp_path):
    planted = "cGxhbnRlZC12YWx1ZQ"
    secret = f"apiVersion: v1\ndata:\n  anything: {planted}\nkind: Secret\nmetadata:\n  name: s\n"
    files = {
        "secret.yaml": secret,
        "admin": f"apiVersion: v1\nkind: Config\nusers:\n- name: a\n  user:\n    auth: {planted}\n",
        "paste.txt": f"{klog(0, 'x')}\n$ oc get secret s -o yaml\n{secret}$ exit\n",
        "a.log": [klog(0, f"login failed password={planted}")],
    }
    case = analyzer.load(write(tmp_path, files))

    shown = [
        case.render("json"),
        case.logs.collect().write_json(),
        *(rows.write_json() for rows in case._tables.frames()),
    ]
    assert planted not in "".join(shown)
    assert planted not in analyzer.show(tmp_path / "a.log", 1).write_json()
    for name in ("secret.yaml", "admin", "paste.txt"):
        with pytest.raises(analyzer.UsageError, match="Secret or a kubeconfig"):
            analyzer.show(tmp_path / name, 3)
