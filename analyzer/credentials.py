"""Private. Mask tokens, passwords and keys in text from the input, before it enters a table."""

from collections.abc import Iterable

import polars as pl

MASK = "***"

_PASSWORD = r"(?:[Pp]ass(?:word|wd|phrase)|PASS(?:WORD|WD|PHRASE)|[_;&?](?:[Pp]wd|pass|PASS)|_PW)"
# A bare `secret` is not among these: in Kubernetes, what follows it is the name of an object.
_TOKEN = (
    r"(?:[Tt]oken|TOKEN|SECRET|\.dockerconfigjson|key-data"
    r"|(?:[Cc]lient|[Aa]pp|[Ss]hared|[Cc]ookie|[Ww]ebhook)[_-]?[Ss]ecret"
    r"|(?:[Aa]pi|API|[Aa]ccess|ACCESS|[Aa]ccount|[Ss]ecret|SECRET)[_-]?(?:[Kk]ey|KEY))"
)
_QUOTE = r"""\\*["']"""
_OPENS = rf"(?:{_QUOTE})?(?: ?: ?\[?|=| = )"
_BARE = r"""[^\s"'\\&,;]"""
_OPAQUE = "[A-Za-z0-9_.~+/-]"
_BASE64 = "[A-Za-z0-9+/]"
_ENCODED_ENTRY = rf"{_QUOTE}[A-Za-z0-9_.-]+{_QUOTE}: ?{_QUOTE}{_BASE64}*=*"


def _assignments(name: str, shortest: int) -> list[tuple[str, str]]:
    return [
        (rf'{name}{_OPENS}"', rf'(?:[^"\\\n]|\\.){{{shortest},}}'),
        (rf"{name}{_OPENS}'", rf"[^'\n]{{{shortest},}}"),
        (rf'{name}{_OPENS}\\+"', rf'[^"\\\n]{{{shortest},}}'),
        (rf"{name}(?:=|%3D| = )", rf"{_BARE}{{{shortest},}}"),
    ]


# Each pair is what stays and what goes. Of two that match at one place, the first counts.
_CREDENTIALS = [
    *_assignments(_PASSWORD, shortest=1),
    *_assignments(_TOKEN, shortest=6),  # Longer than `true` and `false`.
    # After a colon and a space, plain words are an error's own: `invalid token: expired`.
    (rf"{_PASSWORD}: ", rf"{_BARE}*[0-9=+!@#$%*_]{_BARE}{{2,}}|{_BARE}{{3,}}[0-9!]+|{_BARE}+$"),
    (r"[Pp]assword:", rf"[A-Za-z0-9]{_BARE}{{3,}}"),
    (rf"{_TOKEN}: ?\[?", rf"{_OPAQUE}{{16,}}=*"),
    (rf"{_TOKEN}:", rf"{_OPAQUE}{{8,}}=*"),
    # A variable of a container's environment, as JSON or as Go prints it.
    (
        rf"(?:{_PASSWORD}|{_TOKEN})(?:{_QUOTE})?[, ] ?(?:{_QUOTE})?[Vv]alue{_OPENS}(?:{_QUOTE})?",
        r"""[^\s"\\,}]+""",
    ),
    # The data of a Secret in a request's body. A cut line may have lost the object's kind.
    (rf"{_QUOTE}data{_QUOTE}: ?\{{", rf"(?:{_ENCODED_ENTRY}(?:{_QUOTE}|$),? ?)+"),
    (rf"{_QUOTE}stringData{_QUOTE}: ?\{{|Data:map\[string\]\[\](?:byte|uint8)\{{", r"[^}\n]+"),
    (r"--(?:password|token|client-secret) ", r"""[^\s\\-]\S{5,}"""),
    (r"(?:oc|podman|docker|az) login .*?-p ", r"\S+"),
    (r"curl .*?(?:-u|--user) [^\s:]+:", r"""[^\s"']+"""),
    (rf"[Aa]uthorization{_OPENS}(?:{_QUOTE})?(?i:basic|bearer|token) ", rf"{_OPAQUE}{{6,}}=*"),
    (r"[Bb]earer ", rf"{_OPAQUE}{{16,}}=*"),
    (rf"[Cc]ookie{_OPENS}(?:{_QUOTE})?[A-Za-z0-9_-]+=", r"""[^"'\\\]\n]+"""),
    (rf"{_QUOTE}auth{_QUOTE}: ?{_QUOTE}", rf"{_BASE64}{{8,}}=*"),
    (r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=", r"[A-Za-z0-9_%+/=-]+"),
    (r"PRIVATE KEY-----", r"(?:[A-Za-z0-9+/=\s]|\\+n){20,}"),
    # Formats that name themselves.
    (r"sha256~", r"[A-Za-z0-9_-]{20,}"),
    (r"", r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*)?"),
    (r"", r"(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35}"),
    (r"", r"(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|ya29\.|hvs\.)[A-Za-z0-9_-]{20,}"),
    (r"", rf"LS0tLS1CRUdJTi{_BASE64}+=*"),  # `-----BEGIN` in base64
]
_IN_URL = r"""(://[^\s/:@"']*:)[^\s/"']+(?P<after>@)"""
_PATTERN = "|".join([*(f"({kept})(?m:{secret})" for kept, secret in _CREDENTIALS), _IN_URL])
_KEPT = "".join(f"${{{number + 1}}}" for number in range(len(_CREDENTIALS) + 1))
_REPLACEMENT = _KEPT + MASK + "${after}"

# A line of a PEM block, alone or after a log prefix. Unlike a hash, it soon has a capital.
# As a part of the pattern above, it would double the time that the automaton takes to build.
_PEM_LINE = r"(?m)(^|[ \t])(?:{})$".format(
    "|".join(f"[a-z0-9+/]{{{n}}}[A-Z]{_BASE64}{{{63 - n}}}" for n in range(12))
)

_WORD_CHARACTER = "[A-Za-z0-9_.:@%+-]"
_LAST_WORD = f"([^{_WORD_CHARACTER}]){_WORD_CHARACTER}+$"

_PLACES = ("path", "listing", "stream", "dump", "copy_of", "function", "file")
_TEXT_LIST = pl.List(pl.String)


def mask_frame(rows: pl.DataFrame) -> pl.DataFrame:
    """Mask every text column but those that identify a file."""
    if not holds_any([rows]):
        return rows
    return rows.with_columns(
        _masked(pl.col(each.name))
        if each.dtype == pl.String
        else pl.col(each.name).list.eval(_masked(pl.element()))
        for each in _texts(rows)
    )


def holds_any(frames: Iterable[pl.DataFrame]) -> bool:
    """Nearly always false, and one search is far cheaper than a replacement in each column."""
    columns = [each for rows in frames if len(rows) for each in _texts(rows)]
    if not columns:
        return False
    everything = pl.concat(each if each.dtype == pl.String else each.explode() for each in columns)
    return any(everything.str.contains(pattern).any() for pattern in (_PATTERN, _PEM_LINE))


def head(text: pl.Expr, characters: int) -> pl.Expr:
    """The start of `text`, less a word that the cut splits: half a secret or name is not known."""
    start = text.str.head(characters)
    is_split = text.str.slice(characters, 1).str.contains(_WORD_CHARACTER)
    return pl.coalesce(pl.when(is_split).then(start).str.replace(_LAST_WORD, "$1"), start)


def _texts(rows: pl.DataFrame) -> list[pl.Series]:
    return [
        each
        for each in rows
        if (each.dtype == pl.String and each.name not in _PLACES) or each.dtype == _TEXT_LIST
    ]


def _masked(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_PATTERN, _REPLACEMENT).str.replace_all(_PEM_LINE, "${1}" + MASK)
