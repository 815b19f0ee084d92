"""Redaction: aliases in place of hosts, addresses, domains, users, ids and local paths.

`case_names` goes through the whole case, and `discovery` learns the names in it by `patterns`.
`aliases` replaces them everywhere, so a name that is recognised in one line is hidden in all.
`local_paths` does the same for the input's paths, and `redactor` applies both to every text that
`walk` finds in a result.
"""

from analyzer.redaction.redactor import Redactor

__all__ = ["Redactor"]
