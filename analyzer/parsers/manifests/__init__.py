"""Readers of Kubernetes objects and other API answers in YAML or JSON."""

from analyzer.parsers.manifests.dedup import count_objects, merge_copies
from analyzer.parsers.manifests.documents import is_document, read_documents
from analyzer.parsers.manifests.small_files import SmallFiles

__all__ = ["SmallFiles", "count_objects", "is_document", "merge_copies", "read_documents"]
