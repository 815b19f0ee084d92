"""The forms that credentials take in logs and terminal output, in Rust's regex syntax.

The token formats are those of gitleaks and detect-secrets that a cluster is likely to hold. Their
other rules look for a labelled value, which `_PASSWORD` and `_TOKEN` cover for any vendor.
"""

import base64
from typing import NamedTuple

MASK = "***"


class Form(NamedTuple):
    """A secret and the text around it, which is kept. No part may have a capturing group."""

    before: str
    secret: str
    after: str = ""


class Family(NamedTuple):
    """Forms that are searched together. Of two that match at one place, the first counts."""

    forms: tuple[Form, ...]
    hints: tuple[str, ...]
    """Simple patterns, one of which every match holds. Only such texts get the full search."""
    harmless: str
    """Matches the whole of a value that is not a secret after all."""


_PASSWORD = (
    r"(?:(?i-u:pass(?:word|wd|phrase)(?:_?(?:hash|confirmation|[0-9]))?"
    r"|[_.;&?](?:pwd|pass|pw)|(?:bind|root)pw|(?:db|key|store|require|ssh)pass)"
    r"|[a-z]P(?:wd|ass)|(?-u:\b)(?:[Pp]wd|pw))"
)
_TOKEN = (
    r"(?:(?i-u:token|\.dockerc(?:onfigjson|fg)|key-data|secret_key_base|(?:service|routing)_key"
    r"|(?:api|app|client|consumer|cookie|hmac|jwt|key|session|shared|signing|webhook)[_.-]?secret"
    r"|(?:access|account|activation|admin|api|auth|certificate|client|encryption|licen[cs]e"
    r"|master|priv|private|secret|shared|signing|subscription|unseal|user)[_.-]?key)"
    r"|SECRET|_KEY|_CRED(?:ENTIAL)?S|_COOKIE)"
)
_NAME = f"(?:{_PASSWORD}|{_TOKEN})"
_LABEL = f"{_NAME}[^A-Za-z0-9/_.-]"
"""A name that a value may follow, unlike the `token` in `default-token-x7k2p`."""
_VARIABLE = "(?:PASSWORD|_(?:PASSWD|PWD|PASS|SECRET|TOKEN|KEY))"
# In Kubernetes these mostly introduce the name of an object, or an error.
_AMBIGUOUS_NAME = r"(?:(?i-u:secret|auth|cred(?:ential)?s?|psk)|(?-u:\b)(?:pass|PWD))"

_QUOTE = r"""(?:""|\\*["']|&quot;)"""
_IS = rf"{_QUOTE}?(?: *(?:=>|:=|[:=])[ \t]*)(?:\[|[bu])?"
"""What joins a name to a quoted value in JSON, YAML, Go, Ruby, Python and the shell."""
_BARE = r"""[^ \t\n"'\\&,;]"""
_WORD = r"""[^ \t\n"'\\]"""
_OPAQUE = "[A-Za-z0-9_.~+/-]"
_BASE64 = "[A-Za-z0-9+/]"
_URL_ENCODED = "[A-Za-z0-9_.~+/=%-]"
_DATA_ENTRY = rf"{_QUOTE}[A-Za-z0-9_.-]+{_QUOTE}: ?{_QUOTE}{_BASE64}*=*"
_USER_INFO = r"""[^ \t\n/"'<>\\]"""
_AT_HOST = r"@(?:[^s]|s[^h]|sh[^a]|sha[^25]|$)"  # Not the `@sha256:` of an image.

_PLACEHOLDER = (
    r"(?i-u:true|false|yes|no|nil|null|none|unset|\[?(?:redacted|filtered|hidden|masked)\]?"
    r"|unauthorized|forbidden|denied|required|invalid|incorrect|expired|missing|empty|timeout|eof"
    r"|unbound|parameter|variable|environment|command|value|must|not|is)"
    r"[.:)\]}]*|<(?:nil|none|set to |[a-z -]+>).*|[0-9]+ bytes|[|>][+-]?|\{\}|\[\]"
    r"|\$[({]?[A-Z_]+[)}]?|\{\{.*|(?:file://|\.{0,2})/[a-z][a-z0-9_.-]+(?:/[A-Za-z0-9_.*-]*)+[:\]]?"
)
"""Values that stand in for a secret, say what is wrong with it, or name the file that holds it."""


def _quoted(before: str, shortest: int = 1) -> list[Form]:
    """Return the forms of a value in quotes. The line may be cut before the closing quote."""
    return [
        Form(rf'{before}(?:\\+"|"")', rf"""[^"\\\n ,;)\]}}][^"\\\n]{{{shortest - 1},}}"""),
        Form(rf'{before}"', rf'(?:[^"\\\n]|\\.){{{shortest},}}'),
        Form(rf"{before}\\*'", rf"[^'\n]{{{shortest - 1},}}[^'\\\n]"),
    ]


def _in_base64(*texts: str) -> str:
    """Return a pattern for these texts inside base64, where each has three possible encodings."""
    return "|".join(
        encoded[(shift * 4 + 2) // 3 : (shift + len(text)) * 4 // 3].replace("+", r"\+")
        for text in texts
        for shift in range(3)
        for encoded in [base64.b64encode(b" " * shift + text.encode()).decode()]
    )


_LABELLED = (
    # A variable of a container's environment, or a property in XML.
    *_quoted(variable := rf"{_NAME}{_QUOTE}?(?:[, ]|\\*\n|\\+n) *{_QUOTE}?[Vv]alue{_IS}"),
    Form(variable, r"""[^ \t\n"'\\,}][^\n"'\\,}]*"""),
    *_quoted(_PASSWORD + _IS),
    *_quoted(rf"\({_QUOTE}[A-Za-z_]*{_PASSWORD}{_QUOTE}, ?"),  # A tuple, or PHP's `define`
    *_quoted(_TOKEN + _IS, shortest=6),
    Form(rf"{_NAME}&quot;(?:: ?|=&gt;)&quot;|{_NAME}=&quot;", r"[^&\n]+"),
    Form(rf"{_NAME}(?:%22|%27)(?:%20)?%3[Aa](?:%20|\+)?(?:%22|%27)", f"{_URL_ENCODED}+"),
    # In the shell only a space ends the value. In a URL or a DSN, so do `&` and `;`.
    Form(r"(?:PASS(?:WORD|WD|PHRASE)|_(?:PWD|PASS|PW|SECRET)|-password)=", f"{_WORD}+"),
    Form(rf"{_PASSWORD}(?:=|%3[Dd]| = | => )|[^ ]; PWD=", rf"\{{[^}}\n]+\}}|{_BARE}+"),
    Form(rf"{_TOKEN}(?:=|%3[Dd]| = | => )", f"{_BARE}{{6,}}"),
    # As `describe` and YAML print it, the value is the rest of the line.
    Form(rf"(?m:^| )[ \t](?:- )?[A-Za-z0-9_.-]*{_NAME}: +|{_NAME}:(?:\t| [ \t])[ \t]*", r"[^\s].*"),
    Form(rf"{_VARIABLE}: ", f"{_WORD}+"),
    Form(rf"\{{[A-Z0-9_]*{_VARIABLE} ", "[^ \n]+", r" (?:<?nil>?)\}"),  # An EnvVar, printed by `%v`
    *_quoted(rf"[Ss]ecret{_QUOTE}? ?=> ?"),
    Form("[Pp]assword:", f"[A-Za-z0-9]{_BARE}{{3,}}"),
    Form(f"{_PASSWORD}: ", f"{_BARE}+", "(?m:$)"),
    Form(rf"{_TOKEN}:\[?", f"{_OPAQUE}{{8,}}=*"),
    Form(
        rf"(?:<|\\u003c|&lt;)[A-Za-z0-9_:.-]*(?:{_NAME}|[Ss]ecret)(?: [^<>\n]*)?"
        r"(?:>|\\u003e|&gt;)(?:<!\[CDATA\[)?",
        r"[^<\n]+?",
        r"(?:\]\]>)?(?:<|\\u003c|&lt;)\\?/",
    ),
)

_IN_REQUESTS = (
    # The data of a Secret in a request's body. A cut line may have lost the object's kind.
    Form(rf"{_QUOTE}data{_QUOTE}: ?\{{", rf"(?:{_DATA_ENTRY}(?:{_QUOTE}|(?m:$)),? ?)+"),
    Form(rf"{_QUOTE}stringData{_QUOTE}: ?\{{|Data:map\[string\]\[\](?:byte|uint8)\{{", r"[^}\n]+"),
    Form(rf"{_QUOTE}auth{_QUOTE} ?(?::|=>) ?{_QUOTE}", f"{_BASE64}{{8,}}=*"),
    Form(r"%22auths?(?:%5[Cc])*%22", f"[:{{]*{_URL_ENCODED}[A-Za-z0-9_.~+/=%:,@{{}}-]*"),
    # HTTP headers
    Form(
        rf"(?i-u:authorization){_IS}{_QUOTE}?(?i-u:basic|bearer|token|apikey|negotiate|splunk) ",
        f"{_OPAQUE}{{6,}}=*",
    ),
    Form("[Bb]earer(?: |%20)", f"{_OPAQUE}{{16,}}=*"),
    Form(rf"[Cc]ookie{_IS}{_QUOTE}?[A-Za-z0-9_.-]+=", r"""[^"'\\\]\n]+"""),
)

_IN_URLS = (
    # A short user name is kept. Anything else may be a token or an e-mail address.
    Form("://[A-Za-z0-9_.-]{0,15}:", f"{_USER_INFO}+", _AT_HOST),
    Form("://[A-Za-z0-9_.-]{1,15}:", rf"[0-9]*[A-Za-z+]{_BASE64}*=*", _AT_HOST),
    Form("://", f"{_USER_INFO}+[:@]{_USER_INFO}*|{_USER_INFO}{{16,}}", _AT_HOST),
    Form("%3[Aa]%2[Ff]%2[Ff][A-Za-z0-9_.-]+%3[Aa]", rf"[A-Za-z]{_URL_ENCODED}*?", "%40"),
    # The DSNs of Go's MySQL driver and of Oracle have no `://`.
    Form(
        r"""(?:^|[ \t="'(])[A-Za-z0-9_.-]+:""", f"{_WORD}+", r"@(?:(?:tcp[46]?|unix)?\(|/[A-Za-z])"
    ),
    Form("(?:oracle:[a-z]+:|sqlplus (?:-[A-Za-z] )*)[A-Za-z0-9_]+/", f"{_WORD}+", "@"),
    Form("[?&](?i-u:sig|(?:x-[a-z]+-)?signature)=", f"{_URL_ENCODED}+"),
    Form("[?&](?:key|code)=", "[A-Za-z0-9_~%=-]{20,}"),
    # Whoever has a webhook's URL can post to it.
    Form(
        r"hooks\.slack\.com/[a-z]+/|office(?:365)?\.com/webhook(?:b2)?/|/api/webhooks/"
        r"|api\.telegram\.org/bot|pagerduty\.com/integration/|hc-ping\.com/|nosnch\.in/",
        "[A-Za-z0-9_/@:-]{8,}",
    ),
    Form("/webhooks/", "[A-Za-z0-9_=-]+", "/(?:generic|github|gitlab|bitbucket)"),
    Form("/(?:web)?hooks?/", "[A-Za-z0-9]{20,}[A-Za-z0-9_/-]*"),
)

_ENCODED = _in_base64('"auths"', '"auth":', "-----BEGIN", "eyJhbGciOi", "openshift-release-dev+")
_FORMATS = (
    Form("PRIVATE KEY(?: BLOCK)?-----", r"(?:[A-Za-z0-9+/= \t\n]|\\+[rn]){20,}"),
    Form("PRIVATE(?:%20|\\+)KEY-----%0[AaDd]", "[A-Za-z0-9+/=%]{20,}"),
    Form("sha256~", "[A-Za-z0-9_-]{20,}"),  # OpenShift
    Form("", r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*)?"),  # JWT
    Form("", f"{_BASE64}*(?:{_ENCODED}){_BASE64}*=*"),  # Pull secrets, PEM and JWTs in base64
    Form("", "(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}|AIza[A-Za-z0-9_-]{35}|LTAI[A-Za-z0-9]{20}"),
    Form("", "[A-Za-z0-9_~.]{3}[0-9]Q~[A-Za-z0-9_~.-]{31,}"),  # Azure
    Form(r"(?-u:\b)", f"AQ[A-D]{_BASE64}{{35}}=="),  # Ceph
    Form("", "K10[0-9a-f]{64}::[a-z]+:[A-Za-z0-9.]+"),  # K3s and RKE2
    Form("", r"\$(?:2[abxy]|[156y]|apr1)\$[A-Za-z0-9./$=]{20,}"),  # Password hashes
    Form(
        r"(?-u:\b)",
        r"(?:gh[pousr]_|github_pat_|gl(?:pat|ptt|rt|dt|cbt)-|GR1348941|xox[abeprs]-|xapp-[0-9]-"
        r"|ya29\.|GOCSPX-|hv[sb]\.|do[opr]_v1_|dckr_pat_|glsa_|glc_|eyJrIjoi|pypi-AgE|AKCp|NRAK-"
        r"|[rs]k_live_|sk-(?:ant|proj|svcacct)-|AGE-SECRET-KEY-1|dt0c01\.|SG\.)[A-Za-z0-9_.-]{20,}"
        r"|(?:npm|hf)_[A-Za-z0-9]{34,}",
    ),
)

_OTHER_ARGUMENTS = r"(?: [^\n|;]*?)?? "
"""What stands between a program's name and one of its flags."""
_VALUE = rf"(?:=|[ \t]+|{_QUOTE},? ?){_QUOTE}?"
"""What stands between a flag and its value, in a shell or in a list of arguments."""
_ARGUMENT = rf"""[^ \t\n"'\\=-]{_WORD}*"""
_PASSWORD_FLAGS = (
    rf"(?:login|sshpass|mongo(?:sh|dump|restore)?){_OTHER_ARGUMENTS}-p",
    rf"redis-cli{_OTHER_ARGUMENTS}-a",
    rf"ldap[a-z]+{_OTHER_ARGUMENTS}-w",
    rf"(?:ipmitool|sqlcmd){_OTHER_ARGUMENTS}-P",
    rf"snmp[a-z]+{_OTHER_ARGUMENTS}-[cAX]",
    r"auth\.password(?:_in)? -v",  # iscsiadm
)
_SHORT_FLAG = rf"(?-u:\b)(?:{'|'.join(_PASSWORD_FLAGS)})"
_LONG_FLAG = rf"(?:^|[ \t\x22'\[])--?[a-z.-]*(?:{_NAME}|-pass)"

# The kept text of a command may hold another secret, so these cannot share a search with the rest.
_COMMANDS = (
    *_quoted(rf"(?:{_SHORT_FLAG}[= ]?|{_LONG_FLAG} +|(?:IDENTIFIED BY|PASSWORD|with password) )"),
    Form(f"{_SHORT_FLAG}(?:{_VALUE})?", _ARGUMENT),
    Form(_LONG_FLAG + _VALUE, f"{_ARGUMENT}{_WORD}{{3}}"),
    Form(rf"(?:mysql|mariadb)[a-z-]*{_OTHER_ARGUMENTS}-p{_QUOTE}?", _ARGUMENT),
    Form(rf" -u[= ]{_WORD}+ -p{_VALUE}", f"{_ARGUMENT}{_WORD}{{5}}"),
    Form(
        rf"(?:(?:curl|etcdctl|govc){_OTHER_ARGUMENTS}(?:-[A-Za-z]*[uU]|--(?:proxy-)?user)|--[a-z-]*creds)"
        rf"""(?:{_VALUE})?[^ \t\n:"'=-][^ \t\n:]*:{_QUOTE}?""",
        f"{_WORD}+",
    ),
    Form(f"--user{_VALUE}", f"{_ARGUMENT}:{_WORD}+"),
    Form(rf"(?:ETCDCTL_USER=|user add ){_QUOTE}?[A-Za-z0-9_.-]+:| -U [^ \n%]+%", f"{_WORD}+"),
    *_quoted("ConvertTo-SecureString (?:-String )?"),
    Form(r"-pass(?:in|out|word)? pass:", f"{_WORD}+"),
    *_quoted(literal := r"--from-literal[= ][A-Za-z0-9_.-]+="),
    Form(literal, f"{_WORD}+"),
    Form(
        rf"htpasswd (?:-[A-Za-z]+ )*-[A-Za-z]*b[A-Za-z]* (?:{_WORD}+ ){{1,3}}{_QUOTE}?", _ARGUMENT
    ),
    Form(r"echo (?:-n )?", r"[^|\n]*[^|\n ]", r" *\|[^|\n]*(?:-stdin|chpasswd)"),
    Form(rf"login {_WORD}+ password |configure set [a-z_]*{_TOKEN} |requirepass ", _ARGUMENT),
)
_HARMLESS_ARGUMENT = (
    "flags?|option|argument|must|cannot|requires|instead|were|will|with|warning|notice"
    "|system:.*|kube:admin|[0-9.:]+:[0-9]+(?:/tcp|/udp)?"
)

# Here an error's own words may follow, as in `invalid token: expired`, so words are kept.
_IN_SENTENCES = (
    Form(rf"{_TOKEN}: \[?", f"{_OPAQUE}{{8,}}=*"),
    Form("(?i-u:authorization|(?:access|api|certificate|secret) key): ", f"{_OPAQUE}{{16,}}=*"),
    Form(f"{_VARIABLE} +|vault (?:login|operator unseal) ", f"[A-Za-z0-9]{_BARE}{{7,}}"),
    Form("_AUTH=[a-z0-9]+[/:]", f"{_WORD}+"),
    Form(f"[Ss]ecret{_IS}{_QUOTE}?", "[a-z]*[0-9][a-z0-9]{7,}", "(?:$|[^A-Za-z0-9./-])"),
    # The name of an object has no capital letter.
    Form(
        f"{_AMBIGUOUS_NAME}{_IS}{_QUOTE}?",
        f"[a-z0-9+]*[A-Z][A-Za-z0-9+_!@#$%-]{_BARE}{{6,}}|[0-9a-f]{{32,}}",
    ),
    Form(rf"(?:^|[ \t])(?:-p|pass)={_QUOTE}?", f"[A-Za-z0-9]{_WORD}{{5,}}"),
    Form("https?://", "[A-Za-z0-9_.%-]+", _AT_HOST),
    Form(
        r"""(?:^|[ \t="'])[A-Za-z0-9_.-]+:""",
        f"{_USER_INFO}+",
        "@[A-Za-z0-9.-]+(?::[0-9]{2,5}(?-u:\\b)|/[a-z])",
    ),
)
_WORDS = (
    r"[(\[]?(?:[a-z]{1,15}|(?:[a-z]{2,15})?(?:[A-Z]{1,12}[a-z]{2,15}|No|Is|In|To|Of|Id)+)"
    r"(?:[/_.][A-Za-z][a-z]{1,14})*[.:=)\]}]*|[A-Za-z_]+=[^=].*|[0-9.:]+:[0-9]+|[A-Z_]+:?"
)
"""A word, an error's name such as `InvalidToken` or `invalid_grant`, `key=value`, or two ports."""

# A password can be any word, so here only the words that begin an error are kept.
_AFTER_PASSWORD = (
    Form(f"{_PASSWORD}: |[Pp]assword(?: is | -> |\t)|rootpw |auth_pass ", f"{_BARE}{{4,}}"),
)
_ERROR_WORD = (
    r"(?i-u:access|already|auth(?:entication|orization)?|blank|called|can(?:not|'t)?|config"
    r"|configured|connection|context|correct|could(?:n't)?|deprecated|dial|disabled|does(?:n't)?"
    r"|enabled|error|exit|failed|failure|field|file|ignored|illegal|inappropriate|longer|needed"
    r"|only|open|operation|password|permission|provided|read|refused|rejected|request|secrets?"
    r"|should|shorter|specified|still|succeeded|success(?:ful)?|terminal|that|this|timed|unable"
    r"|unavailable|unexpected|unknown|unsupported|used|user(?:name)?|valid|weak|will|wrong)"
    r"[.,:!)\]}]*"
)
_GO_ERROR = r"[a-z]+(?:[/_.][A-Za-z][a-z]+)*:|[A-Za-z]+(?:Error|Exception):?|[A-Za-z_]+=[^=].*"
"""The start of a wrapped error, such as `crypto/bcrypt:`, an error's type, or `key=value`."""

_QUOTED_OR_BARE = rf"""(?:\\*"[^"\n]+"|'[^'\n]+'|[^ \t\n"'\\*<-]{_WORD}*)"""
_MC_FLAGS = r"(?:--(?:api|path) \S+ +|--\S+ +)*"
_REDIS_PROMPT = rf"(?:redis-cli{_OTHER_ARGUMENTS}|:[0-9]+(?:\[[0-9]+\])?> )"
# These have no label. Only their place in a command or a file shows that they are secrets.
_BY_POSITION = (
    Form(  # MinIO's client takes an access key and a secret key after the URL.
        rf"(?:alias set|config host add) +{_MC_FLAGS}\S+ +"
        rf"{_QUOTE}?(?:https?://|\$)\S+ +{_MC_FLAGS}",
        f"{_QUOTED_OR_BARE} +{_QUOTED_OR_BARE}",
    ),
    # Redis: `AUTH [user] password`, as typed and as MONITOR prints it.
    Form(f"{_REDIS_PROMPT}(?:AUTH|auth) ", f"{_QUOTED_OR_BARE}(?: {_QUOTED_OR_BARE})?"),
    Form(r'\] \\*"(?:AUTH|auth)\\*" ', f"{_QUOTED_OR_BARE}(?: {_QUOTED_OR_BARE})?"),
    Form(r"(?-u:\b)AUTH default ", _QUOTED_OR_BARE),
    # IPsec: ipsec.secrets, `ip xfrm state`, and Cilium's keys.
    *_quoted(ipsec := r": *(?:PSK|EAP|XAUTH)[ \t]+"),
    Form(ipsec, f"0[xs]{_BASE64}{{8,}}=*"),
    Form(r"(?:gcm|cbc|ctr|hmac)\([a-z0-9]+\)\)? ", "(?:0x)?[0-9a-fA-F]{32,}"),
)
# With no prompt, `AUTH` may also begin a sentence, or name a mechanism such as `PLAIN`.
_AFTER_AUTH = rf"(?:{_ERROR_WORD}|{_PLACEHOLDER}|[a-z]{{1,3}}|[A-Z][A-Z-]{{1,14}}|[0-9.]{{1,3}})"
_BARE_AUTH = (
    Form(r"(?-u:\b)AUTH ", f"{_QUOTED_OR_BARE}(?: {_QUOTED_OR_BARE})?", r"""(?m:$)|["'\\]"""),
    Form(r"(?-u:\b)AUTH (?:[a-z]+ )?", f"[A-Za-z]+[0-9][A-Za-z0-9]{_WORD}{{3,}}"),
)

# A line of a PEM block, alone or after a log prefix. Unlike a hash, it soon has a capital.
_PEM_LINE = Form(r"(?m:^)|[ \t]", f"[a-z0-9+/]{{0,11}}[A-Z]{_BASE64}{{52,75}}=*", "(?m:$)")

# One pattern for all of these would be too large for the regex engine's fast automaton.
FAMILIES = (
    Family(
        _LABELLED,
        (_LABEL, f"PWD=|[Ss]ecret(?:[>&]|{_QUOTE}? ?=>|.u003e| [A-Za-z]+=)"),
        _PLACEHOLDER,
    ),
    Family(_IN_REQUESTS, ("[Dd]ata[^a-z]|[Aa]uth|AUTH|[Bb]earer|[Cc]ookie",), _PLACEHOLDER),
    Family(_IN_URLS, ("@|%40|[?&]|hook|telegram|pagerduty|hc-ping|nosnch",), _PLACEHOLDER),
    Family(_FORMATS, ("",), _PLACEHOLDER),
    Family(
        _COMMANDS,
        (_LABEL, " -[A-Za-z]|-user|-from-literal|creds|-pass|-stdin|IDENTIFIED|_USER=|user add"),
        f"{_PLACEHOLDER}|{_HARMLESS_ARGUMENT}",
    ),
    Family(_AFTER_PASSWORD, (_LABEL,), f"{_PLACEHOLDER}|{_ERROR_WORD}|{_GO_ERROR}"),
    Family(
        _IN_SENTENCES,
        (_LABEL, f"@|-p=|vault |(?i-u:authorization| key): |{_AMBIGUOUS_NAME}[^A-Za-z/-]"),
        f"{_PLACEHOLDER}|{_WORDS}",
    ),
    Family(
        _BY_POSITION,
        (r"alias set|host add|AUTH|auth[ \\\x22]|PSK|EAP|\) [0-9a-fA-F]",),
        _PLACEHOLDER,
    ),
    Family(_BARE_AUTH, ("AUTH ",), f"{_AFTER_AUTH}(?: {_AFTER_AUTH})?"),
    Family((_PEM_LINE,), (f"{_BASE64}{{53}}=*(?m:$)",), "[A-Za-z]+"),
)

SPLIT_HINT = r"""value"?: |--[a-z.-]+["']?,?$"""
SPLIT_FORMS = (
    # A variable or a probe's header
    (
        rf"name{_QUOTE}?: {_QUOTE}?[A-Za-z0-9_.-]*(?:{_NAME}|Authorization|Cookie){_QUOTE}?,?$",
        rf"^(.*?value{_QUOTE}?: ).+",
    ),
    # A flag and its value in a list of arguments, in YAML, JSON or `describe`
    (
        rf"{_LONG_FLAG}{_QUOTE}?,?$",
        r"""^((?:.*?\s)??- )[^-].*|^(\s+)(?:"[^-].*|[^\s"\]-]\S*[^\s:]$)""",
    ),
)
"""Secrets on two lines: the line with the name, and the next one, whose groups are kept."""
