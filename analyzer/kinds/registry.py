"""A set of kinds, and the names by which kubectl and the API know each."""

import re
from collections.abc import Iterable, Iterator

from analyzer.errors import UsageError
from analyzer.kinds.declaration import DetailsTable, Kind
from analyzer.schema.table import Table

_VERSION = re.compile(r"v\d+(?:(?:alpha|beta)\d+)?(?:\.|$)")


class Kinds:
    """The declared kinds. Asked for any other, it gives one with only the common columns."""

    def __init__(self, declared: Iterable[Kind]) -> None:
        self._declared = tuple(dict.fromkeys(declared))
        self._by_word: dict[str, Kind] = {}
        self._named: dict[str, Kind] = {}
        self._undeclared: dict[tuple[str, str | None], Kind] = {}
        for kind in self._declared:
            if (other := self._by_word.get(kind.kind.lower())) and other.kind == kind.kind:
                raise UsageError(f"the kind {kind.kind} is declared twice")
            self._by_word[kind.kind.lower()] = kind
            for word in (kind.plural, *kind.short):
                self._by_word.setdefault(word, kind)

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._declared)

    def extended(self, more: Iterable[Kind]) -> "Kinds":
        """Return these kinds and a rule pack's."""
        return Kinds((*self, *more))

    def tables(self) -> list[Table]:
        """Return the tables that the declarations make."""
        tables: list[Table] = []
        for kind in self:
            tables += [kind] if kind.own_columns else []
            tables += [each.table for each in kind.details if isinstance(each.table, DetailsTable)]
        return list(dict.fromkeys(tables))

    def declared(self, word: str) -> Kind | None:
        """Return the declared kind that `pvc`, `Pod` or `deployments.apps` names, if any."""
        kind = self.named(word)
        return kind if self._by_word.get(kind.kind.lower()) is kind else None

    def with_condition(self, condition_type: str) -> Kind | None:
        """Return the only kind that has conditions of this type, if there is one."""
        owners = (kind for kind in self if re.fullmatch(kind.conditions or "$^", condition_type))
        return next(owners, None)

    def named(self, word: str) -> Kind:
        """Return the kind that a command, a reference or a table's row means by `word`."""
        if word not in self._named:
            self._named[word] = self._by_word.get(word.lower()) or self._with_group(word)
        return self._named[word]

    def _with_group(self, word: str) -> Kind:
        name, group = split_type(word)
        if (kind := self._by_word.get(name.lower())) and (group is None or group in kind.groups):
            return kind
        return self.of(name if name[:1].isupper() else _guess_kind(name), group)

    def of(self, name: str, group: str | None) -> Kind:
        """Return the kind of a manifest. One that is not declared has only the common columns."""
        kind = self._by_word.get(name.lower())
        if kind and kind.kind == name and (group is None or group in kind.groups):
            return kind
        if (name, group) not in self._undeclared:
            # Names collide: Longhorn and the metrics API each have a `Node`.
            distinct = f"{name}.{group}" if kind and kind.kind == name else name
            self._undeclared[name, group] = Kind(distinct, groups=[] if group is None else [group])
        return self._undeclared[name, group]


def split_type(word: str) -> tuple[str, str | None]:
    """Split `deployments.v1.apps` into its resource and its group."""
    name, _, group = word.partition(".")
    version = _VERSION.match(group)
    return name, group[version.end() if version else 0 :] or None


def _guess_kind(resource: str) -> str:
    singular = re.sub(r"(?<=ss)es$|(?<=[cs]h)es$|(?<=x)es$|(?<![su])s$", "", resource)
    return (resource[:-3] + "y" if resource.endswith("ies") else singular).capitalize()
