"""Logs as other tools export them, rewritten as the plain logs that the programs wrote.

No tool is known by name. A record is found by its own header (`syntax.RECORD`), and whatever
surrounds it is the wrapper, which may tell the time, the pod and the host.

`detection` and `export` decide whether a file needs this. `records` then takes off each layer:
`fields` and `entries` for JSON, CSV and YAML, `prefixes` for text, and `times` for the stamps.
`rewriting` writes the result, and `unwrapping` maps its line numbers back to the file's.
"""

from analyzer.parsers.exports.unwrapping import Unwrapper

__all__ = ["Unwrapper"]
