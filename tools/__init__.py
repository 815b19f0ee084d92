"""Tools for maintainers. Each is run as `python -m tools.NAME`."""
