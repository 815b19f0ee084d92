"""The limits on an object, and the errors that say why one was not read."""

MAX_OBJECT_CHARS = 32 << 20  # etcd stores 1.5 MiB at most, and indentation adds under tenfold.
MAX_YAML_DEPTH = 64
MAX_YAML_ALIASES = 100

TOO_LARGE = f"is larger than the limit of {MAX_OBJECT_CHARS >> 20} MiB"


class UnreadableError(Exception):
    """Its message completes "the object here ...", and never quotes the input."""


class CutOffError(UnreadableError):
    """The text ends inside the object."""

    def __init__(self) -> None:
        super().__init__("is cut off")
