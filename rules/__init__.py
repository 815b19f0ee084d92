"""The built-in rules: a module each, with its advice and fixes in a TOML file beside it."""
