"""Aliases for paths on the user's machine, which are often named after a customer or a ticket."""

import os
import re
from collections.abc import Sequence

from analyzer.engine.result import Result

_ARCHIVE_ENDING = re.compile(r"(?:\.tar)?\.\w{2,4}$")
_FILE_OPTIONS = ("--config", "--baseline")


class LocalPaths:
    """Hides an input folder, an archive's name, and the folder of a single file.

    The path below them is kept, so that a citation can still be followed.
    """

    def __init__(self, result: Result, files: Sequence[str]) -> None:
        self._aliases: dict[str, str] = {}
        self._prefixes: dict[str, str] = {}
        for given in result.inputs:
            self._add_input(given.path.rstrip("/"), files, is_empty=not given.files)
        for flag, path in zip(result.options, result.options[1:], strict=False):
            if flag in _FILE_OPTIONS:
                self._add_file(path)
        longest_first = sorted(self._prefixes, key=len, reverse=True)
        names = "|".join(map(re.escape, longest_first)) or "(?!)"
        self._pattern = re.compile(rf"(?<![\w./-])(?:{names})(?![\w-])")

    def names(self) -> list[str]:
        return list(self._prefixes)

    def replace(self, text: str, *, is_path: bool = False) -> str:
        """Replace the paths in a text. A folder's name alone may be any word, unless `is_path`."""
        if is_path and text.rstrip("/") in self._aliases:
            return self._aliases[text.rstrip("/")]
        return self._pattern.sub(lambda match: self._prefixes[match[0]], text)

    def _add_input(self, path: str, files: Sequence[str], *, is_empty: bool) -> None:
        if members := _children(path + "!/", files):
            stem = _ARCHIVE_ENDING.sub("", path)
            alias = self._alias(stem)
            archive = self._prefixes[path] = alias + path.removeprefix(stem)
            # An archive often holds one folder of its own name.
            if (name := os.path.split(stem)[1]) in members:
                self._prefixes[f"{path}!/{name}"] = f"{archive}!/{alias}"
        elif (children := _children(path + "/", files)) or is_empty:
            self._add_folder(path, children)
        else:
            self._add_file(path)

    def _add_file(self, path: str) -> None:
        folder, name = os.path.split(path)
        if folder.strip("./"):
            self._prefixes[path] = f"{self._alias(folder)}/{name}"

    def _add_folder(self, folder: str, children: set[str]) -> None:
        if folder.strip("./"):
            alias = self._alias(folder)
            # A folder with no slash may be any word, so it is replaced only before a child's name.
            ends = [""] if os.path.split(folder)[0] else [f"/{name}" for name in children]
            self._prefixes |= {folder + end: alias + end for end in ends}

    def _alias(self, path: str) -> str:
        return self._aliases.setdefault(path, f"path-{len(self._aliases) + 1}")


def _children(prefix: str, files: Sequence[str]) -> set[str]:
    return {x.removeprefix(prefix).partition("/")[0] for x in files if x.startswith(prefix)}
