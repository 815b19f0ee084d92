"""Logs as other tools export them, rewritten as the plain logs that the programs wrote.

No tool is known by name. A record is found by its own header (`syntax.RECORD`), and whatever
surrounds it is the wrapper, which may tell the time, the pod and the host.

`unwrapping` is the way in. It takes each file through these steps:

1. `detection` decides whether the file is an export. It asks `file_formats` about JSON, CSV and
   YAML, `line_samples` about prefixes and order, and `line_damage` about wrapped lines.
2. `export` divides the file into parts that fit in memory.
3. `records` takes off each layer: `fields` and `entries` for the structured formats, `strings`
   and `prefixes` for text, and `times` for the stamps.
4. `rewriting` writes the plain log, and `unwrapping` maps its line numbers back to the file's.

`docker` is a faster way for the one export that nodes have gigabytes of.
"""

from analyzer.parsers.exports.unwrapping import Unwrapper

__all__ = ["Unwrapper"]
