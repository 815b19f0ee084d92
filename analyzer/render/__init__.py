"""The output formats. A renderer sees results and frames, and never an input.

`text`, `html` and `plots` are packages, and `json`, `markdown` and `junit` are modules. The other
modules hold what the formats share: what to show first, and the words for it.
"""
