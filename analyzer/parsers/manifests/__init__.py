"""Readers of Kubernetes objects and other API answers in YAML or JSON."""

from analyzer.parsers.manifests.dedup import count_objects, merge_copies
from analyzer.parsers.manifests.documents import is_document, read_documents

__all__ = ["count_objects", "is_document", "merge_copies", "read_documents"]
