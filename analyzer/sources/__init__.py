"""Readers for paths, folders, archives and standard input. They yield blocks of clean text."""
