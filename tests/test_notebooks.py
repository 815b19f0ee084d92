import nbformat
import pytest
from nbclient import NotebookClient
from support import ROOT

NOTEBOOKS = ROOT / "notebooks"
SHOWS = {
    "1-triage-a-bundle.ipynb": ["etcd-member-hang-1", "kube-apiserver", "case.html", "fast-ssd"],
    "2-dig-into-a-goroutine-dump.ipynb": ["DelayWithRetryAfter", "holder  ", "waiter  "],
    "3-write-a-rule.ipynb": ["traced many slow requests", "found  ", "clear  ", "not_checked  "],
}


@pytest.mark.parametrize("name", sorted(each.name for each in NOTEBOOKS.glob("*.ipynb")))
def test_it_is_stored_clean_and_runs_to_the_end(name, tmp_path, monkeypatch):
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs or cell.execution_count for cell in code)

    # No kernel or start-up file of the user's takes part.
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "TMPDIR"):
        monkeypatch.setenv(variable, str(tmp_path))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": NOTEBOOKS}}).execute()

    outputs = [output for cell in code for output in cell.outputs]
    assert all(cell.outputs for cell in code[1:])
    assert any("image/png" in output.get("data", ()) for output in outputs)
    assert [words for words in SHOWS[name] if words not in str(outputs)] == []
