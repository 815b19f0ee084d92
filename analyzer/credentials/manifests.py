"""Mask environment values and the data of ConfigMaps and Secrets in printed objects.

This works on lines, not on parsed objects: line numbers must not change, and the text may be a
fragment, or have a log's prefix on each line. YAML, indented JSON and `describe` all show nesting
by indentation. Inside a section, whatever is not known to be safe is masked.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from analyzer.credentials.patterns import MASK

_HINT = re.compile(r"[Ee]nv|[Dd]ata|value|last-applied|- name: [A-Z]")
_LAST_APPLIED = r"kubectl\.kubernetes\.io/last-applied-configuration"
_HEADING = re.compile(
    rf'(?:^|\s)(?P<key>"?(?P<name>[Ee]nv|Environment|(?:string|binary)?[Dd]ata'
    rf'|{_LAST_APPLIED})"?:)(?P<value>\s.*)?$'
)
_VARIABLE = re.compile(r"(?:^|\s)(?P<key>- name:) [A-Z][A-Z0-9_]*$")
_NO_VALUE = re.compile(r"\s*(?:[\[\]{},]*|null,?|<none>|[|>][+-]?\d?)\s*")
_ENTRY = re.compile(r'(?P<key>\s*(?:- +)?"?(?P<name>[\w./-]+)"?(?::(?=\s|$)\s*|=))(?P<value>.*)')
_REFERENCE = re.compile(r"<set to the key |\(v1:|\S+ \((?:limits|requests)\.")
_END_OF_DATA = re.compile(r"Events:(?: +<none>)?|Name: {2,}\S+")


# JSON inside a JSON string has more backslashes before each quote, so the first quote is captured.
_QUOTE = r'(?<!\\)(?P<q>\\*")'
_STRING = r"(?P=q).*?(?:(?<!\\)(?P=q)(?=\s*(?:[,:\]}]|$))|$)"
_ON_ONE_LINE = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<kept>{_QUOTE}{_LAST_APPLIED}(?P=q): ?){_STRING}",
        rf"(?P<kept>{_QUOTE}name(?P=q): ?(?P=q)[\w.-]+(?P=q), ?(?P=q)value(?P=q): ?){_STRING}",
        rf"(?P<kept>\{{ ?{_QUOTE}value(?P=q): ?)(?>{_STRING})(?=, ?(?P=q)name(?P=q))",
        rf"(?P<kept>{_QUOTE}(?:string|binary)?[Dd]ata(?P=q): ?\{{ ?)(?:\*\*\*)?"
        rf"(?:(?P=q)[\w.-]+(?P=q): ?{_STRING},? ?)+",
        rf"(?P<kept>{_QUOTE}[Ee]nv(?P=q): ?\[ ?)(?:{_STRING},? ?)+",
        r"(?P<kept>\{ ?name: [\w.-]+, value: ).*(?=\})",
        r'(?P<kept>EnvVar\{Name:"?[\w.-]+"?, ?Value:)(?!,).+?(?=, ?ValueFrom:|$)',
    )
]


def mask_manifests(lines: Sequence[str]) -> list[str]:
    """Return as many lines, with names and references kept and values replaced by `***`."""
    # Text that was copied from a terminal or a browser has padding, tabs and no-break spaces.
    plain = [line.replace("\xa0", " ").expandtabs(2).rstrip() for line in lines]
    masked: list[str] = []
    while (index := len(masked)) < len(plain):
        masked += _section(plain, index) if _HINT.search(plain[index]) else [plain[index]]
    return [
        new if new != old else line for line, old, new in zip(lines, plain, masked, strict=True)
    ]


def _section(lines: list[str], start: int) -> list[str]:
    """Return the masked lines of the section that begins at `start`, or that one line."""
    line = lines[start]
    if line.endswith("Data") and "".join(lines[start + 1 : start + 2]).endswith("===="):
        return [line, *_described_data(lines, start + 1, line.removesuffix("Data"))]
    if variable := _VARIABLE.search(line):  # Its `env:` line may not have been copied.
        return [line, *_body(lines, start, variable.start("key"), _mask_env)]
    heading = _HEADING.search(line)
    if heading is None:
        return [_mask_one_line(line)]
    name, value = heading["name"], heading["value"] or ""
    if not _NO_VALUE.fullmatch(value):
        if line[: heading.start("key")].strip(" -") and "last-applied" not in name:
            return [_mask_one_line(line)]  # A sentence, such as `cannot read data: EOF`.
        line = f"{line[: heading.end('key')]} {MASK}"
    mask = _MASKS.get(name.lower(), _mask_data if name.lower().endswith("data") else _mask_all)
    return [line, *_body(lines, start, heading.start("key"), mask)]


def _body(
    lines: list[str], start: int, column: int, mask: Callable[[list[str]], Iterator[str]]
) -> list[str]:
    """Return the masked lines that are nested below the key at `column` of line `start`."""
    before = re.sub(r"(?:- |Annotations:)(?= *$)", lambda m: " " * len(m[0]), lines[start][:column])
    depth = len(before) - len(before.rstrip())
    is_described = lines[start].endswith("Environment:")
    prefixes, body = [], []
    for index in range(start + 1, len(lines)):
        prefix, text = _split_prefix(lines[index], before)
        is_nested = _indent(text) > depth or text[depth:].startswith("- ") or not text.strip()
        # Older versions of `describe` do not indent the later lines of a value.
        goes_on = is_described and _indent(text) < depth and not re.match(r"\s*[A-Z][\w ]*:", text)
        if not is_nested and not goes_on:
            break
        prefixes.append(prefix)
        body.append(text)
    return [prefix + text for prefix, text in zip(prefixes, mask(body), strict=True)]


def _mask_env(body: list[str]) -> Iterator[str]:
    """Mask a list of `name` and `value`, a list of `NAME=value`, or a mapping."""
    parent: tuple[int, bool] | None = None  # The last key's column, and whether it is a reference.
    for line in body:
        entry = _ENTRY.fullmatch(line)
        if parent and _indent(line) > parent[0]:
            yield line if parent[1] else _masked(line)
        elif entry is None:
            yield line if _NO_VALUE.fullmatch(line) else _masked(line)
        else:
            parent = len(line) - len(line.lstrip(" -")), entry["name"] == "valueFrom"
            yield line if entry["name"] in ("name", "valueFrom") else _masked_value(entry)


def _mask_data(body: list[str]) -> Iterator[str]:
    depth = next((_indent(line) for line in body if line.strip()), 0)
    if any(re.fullmatch(r'"[^"]*": [\[{]', line[depth:]) for line in body):
        yield from map(_mask_one_line, body)  # A ConfigMap has only strings, so this is not one.
        return
    for line in body:
        entry = _ENTRY.fullmatch(line) if _indent(line) == depth else None
        yield _masked_value(entry) if entry else _masked(line)


def _mask_all(body: list[str]) -> Iterator[str]:
    return map(_masked, body)


def _mask_described_env(body: list[str]) -> Iterator[str]:
    """Mask lines of `NAME:  value`. A line at another depth continues a value."""
    for line in body:
        entry = _ENTRY.fullmatch(line) if _indent(line) == _indent(body[0]) else None
        if entry is None:
            yield _masked(line)
        else:
            yield line if _REFERENCE.match(entry["value"]) else _masked_value(entry)


_MASKS = {"env": _mask_env, "environment": _mask_described_env}


def _described_data(lines: list[str], start: int, before: str) -> Iterator[str]:
    """Mask the `Data` section of `describe`, where a key is underlined and its value follows."""
    for index in range(start, len(lines)):
        prefix, text = _split_prefix(lines[index], before)
        if _END_OF_DATA.fullmatch(text.strip()):
            return
        _, below = _split_prefix("".join(lines[index + 1 : index + 2]), before)
        is_key = text.endswith(":") and below.strip() == "----"
        is_layout = re.fullmatch(r"----|====|BinaryData|[\w.-]+: +\d+ bytes", text.strip())
        yield prefix + (text if is_key or is_layout else _masked(text))


def _split_prefix(line: str, example: str) -> tuple[str, str]:
    """Split off a log's prefix. It varies in width, but has as many words as `example`."""
    prefix = re.match(rf"(?:\s*+\S++){{{len(example.split())}}}", line)
    return (prefix[0], line[prefix.end() :]) if prefix else (line, "")


def _mask_one_line(line: str) -> str:
    for pattern in _ON_ONE_LINE:
        line = pattern.sub(rf"\g<kept>{MASK}", line)
    return line


def _masked_value(entry: re.Match[str]) -> str:
    return entry[0] if _NO_VALUE.fullmatch(entry["value"]) else entry["key"] + MASK


def _masked(line: str) -> str:
    return line[: _indent(line)] + MASK if line.strip() else line


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
