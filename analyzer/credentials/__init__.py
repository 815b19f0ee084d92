"""Masking of passwords, tokens and keys, so that they reach no table and no output.

`patterns` lists the forms of a credential and `masking` applies them to frames. `manifests` hides
environment values and ConfigMap data in printed objects. `context` cleans the lines that a report
quotes around a citation.
"""

from analyzer.credentials.context import clean_contexts
from analyzer.credentials.manifests import mask_manifests
from analyzer.credentials.masking import head, holds_any, mask_frame

__all__ = ["clean_contexts", "head", "holds_any", "mask_frame", "mask_manifests"]
