"""Private. Mask tokens, passwords and keys in text from the input, before it enters a table."""

import polars as pl

MASK = "***"

_ASSIGNED = r"""\\*["']?[ \t]?[:=][ \t]?\\*["']?"""
_NAMES = (
    r"[Pp]ass(?:word|wd|phrase)|PASS(?:WORD|WD)|[Tt]oken|TOKEN|[Ss]ecret[_-]?(?:[Aa]ccess[_-]?)?[Kk]ey"
    r"|SECRET(?:_ACCESS)?(?:_KEY)?|[Cc]lient[_-]?[Ss]ecret|[Aa]pi[_-]?[Kk]ey|API_KEY|[Aa]ccountKey"
    r"|(?:client-)?key-data|\.dockerconfigjson"
)
# Each pair is what stays and what goes.
_CREDENTIALS = [
    (
        r"(?:[Bb]earer|Authorization\\*\"?: ?\[?\\*\"?Basic) ",
        r"[A-Za-z0-9_.~+/-]*[0-9=~_A-Z][A-Za-z0-9_.~+/=-]{7,}",
    ),
    (r"://[^\s/:@\"']+:", r"[^\s/@\"']+@"),
    (rf"(?:{_NAMES})(?:\\*[\"']:[ ]?|=)\\*[\"']", r"[^\"'\\]+"),
    (rf"(?:{_NAMES})=", r"[^\s\"'\\&,;]+"),
    # After a colon and a space, plain words are an error's own: `invalid token: expired`.
    (rf"(?:{_NAMES}){_ASSIGNED}", r"[^\s\"'\\&,;:\[{(]*[0-9=+!@#$%][^\s\"'\\&,;]{3,}"),
    (r"(?:[Pp]assword|PASSWORD): ", r"[^\s\"'\\]+$"),
    (r"--(?:password|token) ", r"[^\s\"'\\-]\S{5,}"),
    (r"\\*\"auth\\*\": ?\\*\"", r"[A-Za-z0-9+/=]{8,}"),
    (r"sha256~", r"[A-Za-z0-9_-]{20,}"),
    (r"[?&](?:sig|X-Amz-Signature)=", r"[A-Za-z0-9_%+/=-]+"),
    (r"PRIVATE KEY-----", r"(?:[A-Za-z0-9+/=\s]|\\+n){20,}"),
    (r"", r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*)?"),
    (r"", r"(?:AKIA|ASIA)[A-Z0-9]{16}|gh[pousr]_[A-Za-z0-9]{30,}"),
    (r"", r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]+"),  # `-----BEGIN` in base64
    # A line of a PEM block, alone or after a log prefix.
    (r"(?:^|[ \t])", r"[A-Za-z0-9+/]*[A-Z][a-z][A-Za-z0-9+/]{56,}={0,2}$"),
]
_PATTERN = "(?m)" + "|".join(f"({kept})(?:{secret})" for kept, secret in _CREDENTIALS)
_REPLACEMENT = "".join(f"${{{number}}}" for number in range(1, len(_CREDENTIALS) + 1)) + MASK

_WORD_CHARACTER = "[A-Za-z0-9_.:@%+-]"
_LAST_WORD = f"([^{_WORD_CHARACTER}]){_WORD_CHARACTER}+$"


def masked(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_PATTERN, _REPLACEMENT)


def head(text: pl.Expr, characters: int) -> pl.Expr:
    """The start of `text`, less a word that the cut splits: half a secret or name is not known."""
    start = text.str.head(characters)
    is_split = text.str.slice(characters, 1).str.contains(_WORD_CHARACTER)
    return pl.when(is_split).then(start.str.replace(_LAST_WORD, "$1")).otherwise(start)


def mask_frame(rows: pl.DataFrame) -> pl.DataFrame:
    """Mask every text column but those that identify a file."""
    if rows.is_empty():
        return rows
    texts = pl.selectors.string() - pl.selectors.by_name(_PLACES, require_all=False)
    lists = pl.selectors.by_dtype(pl.List(pl.String))
    return rows.with_columns(
        masked(texts.as_expr()), lists.as_expr().list.eval(masked(pl.element()))
    )


_PLACES = ("path", "listing", "stream", "dump", "copy_of", "function", "file")
