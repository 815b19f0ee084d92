"""Parse a `kubectl` or `oc` command line, which says what its output holds."""

import re
from dataclasses import dataclass
from functools import lru_cache

_START = re.compile(r"(?<![\w.-])(?:oc|omc|omg|kubectl|k)(?:\.exe)? +")
# A pipe, another command, a comment, the end of inline code, or the right-hand prompt of zsh.
_END = re.compile(r"[|;&>`]| \d>| #| {3,}[\[(\d]")
_TAKES_A_VALUE = re.compile(
    r"-[nolLfks]|--(?:namespace|output|selector|field-selector|label-columns|filename|context"
    r"|kubeconfig|sort-by|server|as|cluster|user|token|template|request-timeout|chunk-size|for)"
)
_FILTERS = {"-l", "--selector", "--field-selector", "-f", "--filename", "-k", "--watch-only"}
_WORD = re.compile(r"""(?:'[^']*'|"[^"]*"|\S)+""")
_TYPE = re.compile(r"[A-Za-z][\w.-]*")
_NAME = re.compile(r"[a-z0-9][\w.:-]*(?<![.:])")
# Not the start of a name that a variable completes, such as `team-$N`.
_NAMESPACE = re.compile(r"[a-z0-9][a-z0-9-]*+(?![$({])")
_ALL = ("po", "rc", "svc", "ds", "deploy", "rs", "sts", "hpa", "job", "cj")


@dataclass(frozen=True)
class Command:
    """The parts of a command line that say which objects its output holds."""

    verb: str = ""
    types: tuple[str, ...] = ()
    """Resource types as they were typed, such as `pvc` or `deployments.apps`."""
    names: tuple[str, ...] = ()
    namespace: str | None = None
    all_namespaces: bool = False
    is_filtered: bool = False
    """Whether a selector or a file of manifests chose the objects."""
    is_piped: bool = False
    """Whether its output went through another program, which may have dropped lines."""

    @property
    def only_type(self) -> str | None:
        """The type, if the command names just one."""
        return self.types[0] if len(self.types) == 1 else None

    @property
    def only_name(self) -> str | None:
        """The name, if the command is about one object and gives its name in full."""
        is_one = len(self.names) == 1 and _NAME.fullmatch(self.names[0])
        return self.names[0] if self.only_type and is_one else None

    @property
    def lists_all(self) -> bool:
        """Whether the output should hold every object of its types."""
        return bool(self.types) and not (self.names or self.is_filtered or self.is_piped)


@lru_cache(maxsize=256)
def parse_command(line: str) -> Command:
    """Return the command in a prompt's line. It is empty if there is none."""
    if not (start := _START.search(line)):
        return Command()
    end = _END.search(line, start.end())
    rest = line[end.start() :] if end else ""
    arguments, options = _split(line[start.end() : end.start() if end else None])
    verb, *targets = arguments or [""]
    types, names = _targets(targets if verb in ("get", "describe") else [])
    if any(word.endswith((".", ":", ",", "?")) for word in targets):  # It is a sentence.
        types, names = (), ()
    namespace = options.get("-n") or options.get("--namespace") or ""
    return Command(
        verb=verb,
        # The output of two commands on one line cannot be told apart.
        types=() if _START.search(rest) else types,
        names=names,
        namespace=found[0] if (found := _NAMESPACE.match(namespace)) else None,
        all_namespaces=bool(options.keys() & {"-A", "-Aw", "--all-namespaces"}),
        is_filtered=bool(options.keys() & _FILTERS),
        is_piped="|" in rest,
    )


def _split(text: str) -> tuple[list[str], dict[str, str]]:
    """Return a command's arguments, and the value of each of its options."""
    arguments, options = [], {}
    words = (word.strip("'\"") for word in _WORD.findall(text))
    for word in words:
        if not word.startswith("-"):
            arguments.append(word)
        elif _TAKES_A_VALUE.fullmatch(word):
            options[word] = next(words, "")
        elif _TAKES_A_VALUE.fullmatch(word[:2]):
            options[word[:2]] = word[2:].removeprefix("=")
        else:
            option, _, value = word.partition("=")
            options[option] = value.strip("'\"")
    return arguments, options


def _targets(targets: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the types and names of `pods,svc a b` or `pod/a svc/b`."""
    if targets and "/" in targets[0]:
        types = [target.partition("/")[0] for target in targets]
        names = [target.partition("/")[2] for target in targets]
    else:
        types, names = targets[0].split(",") if targets else [], targets[1:]
    expanded = (each for word in types for each in (_ALL if word == "all" else [word]))
    return tuple(dict.fromkeys(filter(_TYPE.fullmatch, expanded))), tuple(names)
