"""Read an image's name, and a registry's answer as containerd, CRI-O and Docker word it."""

import re
from dataclasses import dataclass

DOCKER_HUB = "docker.io"
AMBIGUOUS = "absent-or-private"

# The first match decides: a network error is often wrapped in "failed to authorize".
_CAUSES = {
    "invalid-name": "InvalidImageName|invalid reference format|couldn't parse image|short.name",
    "never-pull": "ErrImageNeverPull|pull policy of Never",
    "no-space": "no space left on device",
    "signature": "SignatureValidationFailed|Source image rejected",
    "rate-limited": "toomanyrequests|Too Many Requests|pull rate limit|pull QPS exceeded",
    "certificate": "x509: |failed to verify certificate|HTTP response to HTTPS client",
    "unreachable": "no such host|dial tcp|proxyconnect|i/o timeout|handshake timeout"
    "|connection (?:refused|reset)|no route to host|network is unreachable|server misbehaving"
    "|Client.Timeout|RegistryUnavailable|Service Unavailable|Bad Gateway|Gateway Time-?out"
    "|500 Internal Server Error|(?:do request|pinging).*(?:EOF|deadline exceeded)",
    "platform": "no match for platform|no image found in|no matching manifest for",
    AMBIGUOUS: "repository does not exist or may require(?!.*no basic auth credentials)"
    "|requested access to the resource is denied",
    "unauthorized": "unauthorized|authentication required|failed to authorize|authorization failed"
    "|no basic auth credentials|invalid username/password|Forbidden|denied|auth token",
    "not-found": "not found|manifest unknown|name unknown",
}
_WRAPPERS = re.compile(
    r'^container "[^"]*" in pod "[^"]*" |^Error: '
    r'|[Ff]ailed to (?:pull|pull and unpack|resolve) (?:image|reference) "[^"]*": '
    r'|Back-off pulling image "[^"]*": |ErrImagePull: |rpc error: code = \w+ desc = '
    r"|initializing source \S+ |Error response from daemon: "
    r"|unable to pull image or OCI artifact: pull image err: |; artifact err: .*"
)
_MIRRORS = re.compile(r"\(Mirrors also failed: \[(?P<mirrors>([^/\s]+).*)\]\): (?P<source>.*)")


@dataclass(frozen=True)
class Image:
    """The name of an image, and where a runtime looks for it."""

    name: str
    registry: str
    repository: str
    """With its registry, and without a tag or digest."""

    @classmethod
    def parse(cls, name: str) -> "Image":
        path = re.sub(r"(?::[^/@]*)?(?:@.*)?$", "", name, count=1)
        first, slash, rest = path.partition("/")
        if not slash or not (first == "localhost" or re.search("[.:]", first)):
            first, rest = DOCKER_HUB, path
        if first == DOCKER_HUB and "/" not in rest:
            rest = f"library/{rest}"
        return cls(name, first, f"{first}/{rest}")

    @property
    def short(self) -> str:
        """The last part of its name, with the tag or the start of the digest."""
        return re.sub(r"(@sha256:\w{12})\w+", r"\1", self.name.rpartition("/")[2])


@dataclass(frozen=True)
class Answer:
    """What a registry, or the way to it, answered to a pull."""

    cause: str | None
    words: str
    """The error, without the layers that only repeat the image's name."""
    mirror: str | None = None
    """The mirror that gave it, if the image's own registry is out of reach."""


def read_answer(message: str) -> Answer:
    """Return the cause in the error of a pull."""
    words = _WRAPPERS.sub("", message)
    if mirrored := _MIRRORS.search(words):
        source = mirrored["source"]
        # A disconnected cluster never reaches the source, so only the mirror's error matters.
        if _cause(source) == "unreachable" or " is blocked in " in source:
            return Answer(_cause(mirrored["mirrors"]), mirrored["mirrors"], mirrored[2])
        return Answer(_cause(source), source)
    return Answer(_cause(words), words)


def _cause(words: str) -> str | None:
    # A repository or a tag may have any word in its name.
    prose = re.sub(r"\S*\w[./]\w\S*/\S+|manifest \S+ in |\S+(?= not found: )", " ", words)
    return next((x for x, pattern in _CAUSES.items() if re.search(pattern, prose, re.I)), None)
