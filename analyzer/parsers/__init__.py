"""Private. Text to frames with fixed schemas, one format a module."""
