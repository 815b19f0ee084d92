"""`collect_bundle`: read from a live cluster what the rules need."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from analyzer.collect.calls import Progress
from analyzer.collect.client import Client, find_client
from analyzer.collect.collector import Collection, Notice, collect
from analyzer.collect.dry_run import script
from analyzer.collect.plan import Plan
from analyzer.engine.needs import needs_of
from analyzer.engine.plan import id_list
from analyzer.engine.registry import Registry, RulePack
from analyzer.errors import UsageError
from analyzer.schema.collection import PARTS

# Every collection lists these: they choose the logs and nodes, and give the version.
_BASIC_KINDS = ("Pod", "Node", "ClusterVersion", "Infrastructure")


def collect_bundle(
    path: str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    notice: Notice | None = None,
    **options: Any,
) -> Collection:
    """Read a live cluster into a new tar.gz that `load` takes.

    The options are those of `collect_commands`. `progress` is called with the steps done and the
    steps known so far, and `notice` with a sentence for the user; both from another thread.

    Raises `UsageError` for a wrong option or a file that exists, and `UnreachableError` if the
    cluster does not answer. Calls that fail are listed in `Collection.failed`.
    """
    if os.fspath(path) == "-":
        raise UsageError("the archive cannot go to standard output; name a file")
    return collect(Path(path), *_prepare(**options), progress, notice or (lambda _: None))


def collect_commands(**options: Any) -> str:
    """Return the commands that `collect_bundle` would run, without running any.

    The options are those of `whystuck collect`: `nodes`, `namespaces`, `rules`, `rule_packs`,
    `context`, `kubeconfig`, `client`, and `interval` and `timeout` in seconds.
    """
    return script(*_prepare(**options))


def _prepare(
    *,
    nodes: Iterable[str] = (),
    namespaces: Iterable[str] = (),
    rules: Iterable[str] = (),
    rule_packs: Iterable[RulePack] = (),
    context: str | None = None,
    kubeconfig: str | os.PathLike[str] | None = None,
    client: str | os.PathLike[str] | None = None,
    interval: float = 120,
    timeout: float = 30,
) -> tuple[Plan, Client]:
    registry = Registry(rule_packs)
    needs = {rule_id: needs_of(registry[rule_id]) for rule_id in id_list(rules)}
    for rule_id, need in needs.items():
        if not need.parts:
            raise UsageError(
                f"the API does not serve what {rule_id} needs; "
                f"`whystuck explain {rule_id}` says how to get it"
            )
    parts = {part for need in needs.values() for part in need.parts} or {*PARTS}
    plan = Plan(
        parts=parts,
        kinds=tuple(x for x in registry.kinds() if "objects" in parts or x.kind in _BASIC_KINDS),
        custom_resources=not needs or any(each.custom_resources for each in needs.values()),
        namespaces=_names(namespaces),
        nodes=_names(nodes, "node/"),
        interval=interval,
        timeout=timeout,
    )
    # An unset shell variable must not lead to another cluster.
    for name, given in (("context", context), ("kubeconfig", kubeconfig)):
        if given == "":
            raise UsageError(f"the {name} is empty")
    return plan, Client(
        os.fspath(client or find_client() or "kubectl"),
        kubeconfig=None if kubeconfig is None else os.fspath(kubeconfig),
        context=context,
        timeout=timeout,
    )


def _names(given: Iterable[str], prefix: str = "") -> tuple[str, ...]:
    """Split names at commas. An empty one is kept, for the plan to refuse."""
    texts = [given] if isinstance(given, str) else given
    names = (name.strip().removeprefix(prefix) for text in texts for name in text.split(","))
    return tuple(dict.fromkeys(names))
