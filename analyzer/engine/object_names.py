"""Find the object that a user means by `KIND/NAME`."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from analyzer.errors import UsageError
from analyzer.kinds import Kinds
from analyzer.kinds.declaration import plural_of
from analyzer.kinds.registry import split_type
from analyzer.schema.detection import ObjectState, Subject
from analyzer.signals.blockers import BlockerGraph
from analyzer.signals.snapshot import KubeObject
from analyzer.wording import listed

_MOST_SUGGESTED = 5
_LEAST_LIKENESS = 0.6


def split_reference(reference: str) -> tuple[str, str]:
    """Return the kind and the name in `KIND/NAME`, or raise `UsageError`."""
    word, _, name = reference.strip().partition("/")
    if not word or not name or "/" in name:
        raise UsageError(f"{reference!r} is not of the form KIND/NAME, such as deploy/web")
    return word, name


def find_object(
    graphs: Sequence[BlockerGraph], kinds: Kinds, reference: str, namespace: str | None
) -> KubeObject:
    """Return the one object that `reference` names, or raise `UsageError` with the nearest ones."""
    word, name = split_reference(reference)
    known = [each for graph in graphs for each in _named_objects(graph)]
    meant = {x for x in {(x.kind, x["group"]) for x in known} if _is_meant(*x, word, kinds)}
    of_kind = [each for each in known if (each.kind, each["group"]) in meant]
    found = [
        each
        for each in of_kind
        if each.name == name and (namespace is None or each.namespace in (None, namespace))
    ]
    found = [each for each in found if each.row] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(_ambiguous(reference, found))
    place = f" in namespace {namespace}" if namespace else ""
    lines = [f"{reference}{place} is not in the input"]
    if not of_kind:
        lines[0] += f", which shows no object of the kind {word!r}"
    if nearest := _nearest(name, of_kind, known):
        lines += ["the nearest are:", *(f"  {_as_arguments(each)}" for each in nearest)]
    raise UsageError("\n".join(lines))


def is_named(each: KubeObject, among: Iterable[Subject | ObjectState]) -> bool:
    """Return True if one of a finding's subjects, or a step of its chain, is this object."""
    key = each.kind, each.namespace, each.name
    return any((other.kind, other.namespace, other.name) == key for other in among)


def _named_objects(graph: BlockerGraph) -> list[KubeObject]:
    awaited = (each for stuck in graph.waits for each in (stuck, *graph.blockers(stuck)))
    return [each for each in dict.fromkeys([*graph.snapshot.objects, *awaited]) if each.name]


def _is_meant(kind: str, group: str | None, word: str, kinds: Kinds) -> bool:
    if declared := kinds.declared(word):
        return kind == declared.kind
    resource, asked_group = split_type(word.lower())
    singular = kind.partition(".")[0].lower()
    is_in_group = not asked_group or group in (None, asked_group)
    return is_in_group and resource in (singular, plural_of(singular))


def _ambiguous(reference: str, found: Sequence[KubeObject]) -> str:
    namespaces = sorted({each.namespace or "none" for each in found})
    if len(namespaces) > 1:
        return f"{reference} is in the namespaces {listed(namespaces, most=8)}; choose one with -n"
    if len({each.snapshot for each in found}) > 1:
        return f"{reference} is in several clusters; give the files of only one"
    return f"{reference} is in several API groups; name one, as in KIND.GROUP/NAME"


def _nearest(
    name: str, of_kind: Sequence[KubeObject], known: Sequence[KubeObject]
) -> list[KubeObject]:
    """Return the objects of that kind with a similar name, and those of any kind with that name."""

    def likeness(each: KubeObject) -> float:
        other = each.name or ""
        ratio = SequenceMatcher(None, name, other).ratio()
        return max(ratio, _LEAST_LIKENESS + ratio / 3) if name in other else ratio

    candidates = dict.fromkeys([*of_kind, *(each for each in known if each.name == name)])
    scores = {each: likeness(each) for each in candidates}
    ranked = sorted(scores, key=lambda each: -scores[each])
    return ([x for x in ranked if scores[x] >= _LEAST_LIKENESS] or ranked)[:_MOST_SUGGESTED]


def _as_arguments(each: KubeObject) -> str:
    return f"{each.kind.lower()}/{each.name}" + (f" -n {each.namespace}" if each.namespace else "")
