"""The public functions and classes. Users import them from `analyzer`."""
