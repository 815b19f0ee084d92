"""Why an object was not read."""

MOST_OBJECT_CHARS = 32 << 20  # etcd stores 1.5 MiB at most, and indentation adds under tenfold.
MOST_YAML_DEPTH = 64
MOST_YAML_ALIASES = 100

TOO_LARGE = f"is larger than the limit of {MOST_OBJECT_CHARS >> 20} MiB"


class RefusedError(Exception):
    """Its message completes "the object here ...", and never quotes the input."""


class CutOffError(RefusedError):
    def __init__(self) -> None:
        super().__init__("is cut off")
