"""Messages that healthy clusters log as errors. `benign.toml` lists them."""

from functools import cache
from importlib.resources import files
from typing import Annotated

import msgspec
import polars as pl

_Text = Annotated[str, msgspec.Meta(min_length=10)]


class Benign(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    phrases: Annotated[tuple[_Text, ...], msgspec.Meta(min_length=1)]
    """A message is benign if it holds one of these. A newline stands for its end."""
    reason: _Text


@cache
def benign_messages() -> list[Benign]:
    data = files(__package__).joinpath("benign.toml").read_bytes()
    return msgspec.toml.decode(data, type=dict[str, list[Benign]])["benign"]


def benign_reason(message: pl.Expr) -> pl.Expr:
    """Return why a message is usually harmless, or null."""
    reasons = {phrase: each.reason for each in benign_messages() for phrase in each.phrases}
    phrase = (message + "\n").str.extract_many(list(reasons)).list.first()
    return phrase.replace_strict(reasons, default=None, return_dtype=pl.String)
