"""Logs as other tools export them, rewritten as the plain logs that the programs wrote.

No tool is known by name. A record is found by its own header (`syntax.RECORD`), and whatever
surrounds it is the wrapper, which may tell the time, the pod and the host.

    detection -> fields -> entries -> prefixes -> times -> unwrapping
"""

from analyzer.parsers.exports.unwrapping import Unwrapper

__all__ = ["Unwrapper"]
