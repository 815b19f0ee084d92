"""The exceptions that the package raises. Damage in an input is a problem, never an exception."""

from typing import Any

EXIT_FINDING, EXIT_TROUBLE, EXIT_NO_DATA = 1, 2, 3


class WhystuckError(Exception):
    """Base of every exception that whystuck raises on purpose."""


class UsageError(WhystuckError):
    """A path, an option or one of the user's own files is wrong; the message says which."""


class UnreachableError(WhystuckError):
    """The cluster to collect from does not answer, or does not accept the login."""


class NothingRecognisedError(WhystuckError):
    """The input holds nothing that whystuck can read."""

    def __init__(self, message: str, case: Any = None) -> None:
        super().__init__(message)
        self.case = case
        """The empty `Case`, whose reports say what was wrong with the input."""
