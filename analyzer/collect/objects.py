"""List objects page by page, and note what they show to be worth reading next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import orjson

from analyzer.collect import urls
from analyzer.collect.archive import Archive
from analyzer.collect.calls import Task
from analyzer.collect.client import Answer, Client
from analyzer.collect.plan import MAX_CUSTOM_OBJECTS, MAX_OBJECTS, Plan, is_name
from analyzer.collect.resources import (
    EVENTS,
    Groups,
    declared_resources,
    defined_resource,
    remaining_resources,
)
from analyzer.collect.stripping import needs_spec, stripped
from analyzer.collect.targets import Pod, not_ready_node, pod_of_interest
from analyzer.collect.urls import Resource
from analyzer.kinds.values import Fields, get_map, get_maps, text
from analyzer.schema.collection import Call


@dataclass
class Targets:
    """What the lists so far have shown to be worth reading next."""

    pods: list[Pod] = field(default_factory=list)
    not_ready_nodes: list[str] = field(default_factory=list)
    defined: list[Resource] = field(default_factory=list)
    """The resources of the CustomResourceDefinitions."""
    remaining: list[tuple[Resource, str]] = field(default_factory=list)
    """The resources that are left in a namespace that is being deleted, and that namespace."""


class Lister:
    """Writes lists into the archive. `own_namespace` is tried where a cluster's list is refused."""

    def __init__(
        self, client: Client, archive: Archive, plan: Plan, groups: Groups, own_namespace: str
    ) -> None:
        self.targets = Targets()
        self._client = client
        self._archive = archive
        self._plan = plan
        self._groups = groups
        self._own_namespace = own_namespace
        self._declared = [EVENTS, *declared_resources(plan.kinds, groups)]
        self._with_spec = {"Event", *(each.kind for each in plan.kinds if needs_spec(each))}

    def declared_kinds(self) -> Iterator[Task]:
        return self._tasks(self._declared)

    def custom_resources(self) -> Iterator[Task]:
        """Yield the tasks for all custom resources, since any may hold up a deletion."""
        declared = set(map(str, self._declared))
        return self._tasks(each for each in self.targets.defined if str(each) not in declared)

    def namespace_contents(self, made: Sequence[Call]) -> Iterator[Task]:
        """Yield the tasks for what deleted namespaces hold, and no list so far has shown."""
        asked = {each.subject for each in made if each.outcome == "ok" or each.namespace}
        for resource, namespace in dict.fromkeys(self.targets.remaining):
            if asked.isdisjoint([_subject(resource, None), _subject(resource, namespace)]):
                yield partial(self._list_what_is_allowed, resource, namespace)

    def _tasks(self, resources: Iterable[Resource]) -> Iterator[Task]:
        for resource in resources:
            for namespace in resource.scopes(self._plan.namespaces):
                yield partial(self._list_what_is_allowed, resource, namespace)

    def _list_what_is_allowed(self, resource: Resource, namespace: str | None) -> list[Call]:
        """List a resource and, if the whole cluster's list is refused, the user's own namespace."""
        call = self._list(resource, namespace)
        [fallback] = resource.scopes((self._own_namespace,))
        if call.outcome == "refused" and not namespace and fallback:
            own = self._list(resource, fallback)
            return [call] if own.outcome == "refused" else [call, own]
        return [call]

    def _list(self, resource: Resource, namespace: str | None) -> Call:
        # Not every resource of a group is in the group's preferred version.
        for version in resource.versions:
            url = urls.page(resource, version, namespace)
            if (first := self._client.get(url)).outcome != "not-served":
                break
        end = self._read_pages(resource, version, namespace, first) if first.is_ok else first
        call = Call("objects", _subject(resource, namespace), end.outcome, end.message, url=url)
        if resource.kind == "Namespace" and namespace:
            # One namespace is no list, and one that does not exist is the user's mistake.
            outcome = "failed" if end.outcome == "not-served" else end.outcome
            return replace(call, outcome=outcome, kind="Namespace", group="", namespace=namespace)
        whole = end.is_ok and resource in self._declared
        return replace(
            call, kind=resource.kind, group=resource.group, namespace=namespace, whole=whole
        )

    def _read_pages(
        self, resource: Resource, version: str, namespace: str | None, answer: Answer
    ) -> Answer:
        """Write the first page and those that follow it. Return how the list ended."""
        limit = MAX_OBJECTS if resource in self._declared else MAX_CUSTOM_OBJECTS
        number = count = 0
        while answer.is_ok:
            page = answer.fields()
            if page.get("kind") == resource.kind == "Namespace":
                page = {"items": [page]}
            if "items" not in page:
                return Answer("failed", "the answer is not a list of objects")
            number, count = number + 1, count + max(1, len(get_maps(page["items"])))
            self._write(resource, version, namespace, number, page)
            if not (token := text(get_map(page, "metadata").get("continue"))):
                return answer
            if count >= limit:
                return Answer("over-limit", f"only the first {count:,} were read")
            answer = self._client.get(urls.page(resource, version, namespace, token))
        # Part of the list was served, so `not-served` would be wrong.
        return replace(answer, outcome="failed") if answer.outcome == "not-served" else answer

    def _write(
        self, resource: Resource, version: str, namespace: str | None, number: int, page: Fields
    ) -> None:
        """Write a page: every object of a declared kind, and of others those that may be stuck."""
        items = get_maps(page["items"])
        if is_declared := resource in self._declared:
            self._note_targets(resource, items)
        else:
            items = list(filter(self._may_be_stuck, items))
        if not items:
            return
        # The API leaves the type out of the items of a list.
        kind = resource.kind or str(page.get("kind", "")).removesuffix("List")
        typed = {"apiVersion": f"{resource.group}/{version}".lstrip("/"), "kind": kind}
        keep_spec = is_declared and kind in self._with_spec
        # A plain `List` claims nothing: the record of calls says which lists are whole.
        document = {
            "apiVersion": "v1",
            "kind": "List",
            "items": [typed | stripped(each, keep_spec=keep_spec) for each in items],
        }
        content = orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
        self._archive.add_page(str(resource), namespace, number, content)

    def _note_targets(self, resource: Resource, items: Sequence[Fields]) -> None:
        match resource.kind:
            case "Pod":
                pods = (pod_of_interest(each, self._archive.started) for each in items)
                self.targets.pods += filter(None, pods)
            case "Node":
                self.targets.not_ready_nodes += filter(None, map(not_ready_node, items))
            case "CustomResourceDefinition":
                defined = (defined_resource(each, self._groups) for each in items)
                self.targets.defined += filter(None, defined)
            case "Namespace":
                self.targets.remaining += [
                    (left, name)
                    for each in items
                    if is_name(name := get_map(each, "metadata").get("name", ""))
                    for left in remaining_resources(each, self._groups)
                ]

    def _may_be_stuck(self, custom: Fields) -> bool:
        """Return True if a custom resource can hold up a deletion, or reports its own state."""
        metadata = get_map(custom, "metadata")
        return bool(
            metadata.keys() & {"deletionTimestamp", "finalizers"}
            or get_map(custom, "status").keys() & {"conditions", "phase"}
            or any(metadata.get("namespace") == name for _, name in self.targets.remaining)
        )


def _subject(resource: Resource, namespace: str | None) -> str:
    if resource.kind == "Namespace" and namespace:
        return f"namespace {namespace}"
    return f"{resource} in {namespace}" if namespace else str(resource)
