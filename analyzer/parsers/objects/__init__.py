"""Kubernetes objects and other answers in YAML or JSON, streamed into the object tables."""

from analyzer.parsers.objects.copies import count_objects, merge_copies
from analyzer.parsers.objects.documents import is_document, read_documents

__all__ = ["count_objects", "is_document", "merge_copies", "read_documents"]
