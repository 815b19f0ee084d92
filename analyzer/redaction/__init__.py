"""Aliases in place of what identifies a customer: addresses, hosts, domains and ids.

`discovery` learns the names from the whole case, by the `patterns`; `aliases` then replaces them
wherever they stand, so a name that one line gives away is hidden in all the others too.
"""

from analyzer.redaction.redactor import Redactor

__all__ = ["Redactor"]
