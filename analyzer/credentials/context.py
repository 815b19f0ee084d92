"""Make the lines around a citation safe to quote in a report."""

import re
from collections.abc import Sequence
from itertools import islice

import polars as pl

from analyzer.credentials.manifests import mask_manifests
from analyzer.credentials.masking import head, mask_frame
from analyzer.schema.logs import CONTEXT_CHARACTERS

_HISTORY_FILE = re.compile(r"(?:^|[/._-])history(?:\.txt|\.log)?$")
_PROGRAMS = "oc|kubectl|kubeadm|etcdctl|helm|podman|docker|skopeo|curl|ssh|sshpass|sudo|export"
_COMMAND_FORMS = (
    r"(?:^|\s)(?:\[[^\]@]+@[^\]]+\] ?|[\w.-]+@[\w.-]+(?::\S*| \S+ )|\S*sh-[\d.]+)[$#%] +\S",
    r"^\s*(?:\(\S+\) )?(?:[~/]\S* ?)?[$#%\u276f\u279c] +[A-Za-z./~][^\s:]*(?:\s|$)",  # No host
    r"^PS [^>]*> ",  # PowerShell
    r"^\s+\d+\*?  (?:[A-Za-z./~]|\d{4}-\d\d-\d\d )|^: \d{10}:\d+;",  # `history`, and zsh's file
    r"(?:^|^\S+Z |\]:? )\++ [A-Za-z./_]",  # `set -x`
    r" ; COMMAND=|type=(?:EXECVE|USER_CMD) ",  # sudo and auditd
    rf"^\s*(?:[A-Z_]+=\S* +)*(?:{_PROGRAMS}) +[A-Za-z-]",  # No prompt at all
)
_COMMAND = "|".join(_COMMAND_FORMS)


def clean_contexts(contexts: Sequence[tuple[str, Sequence[str]]]) -> list[tuple[str, ...]]:
    """Given each citation's path and context lines, return the lines that may be quoted.

    They are cut and masked. Shell commands are left out, since a password on a command line can
    take any form.
    """
    kept = [() if _HISTORY_FILE.search(path) else mask_manifests(lines) for path, lines in contexts]
    if not any(kept):
        return [() for _ in kept]
    text = pl.col("text")
    rows = pl.DataFrame({"text": [line for lines in kept for line in lines]})
    rows = rows.select(pl.when(~text.str.contains(_COMMAND)).then(head(text, CONTEXT_CHARACTERS)))
    clean = iter(mask_frame(rows).to_series())
    return [tuple(x for x in islice(clean, len(lines)) if x is not None) for lines in kept]
