"""Private. Paths, folders, archives and standard input, as blocks of clean text."""
