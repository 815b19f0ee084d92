"""Learn the names to hide: those that are given, and those that their shape shows in any text."""

import ipaddress
import re
from collections.abc import Iterable, Iterator

import polars as pl

from analyzer.redaction import patterns
from analyzer.redaction.aliases import Aliases, Entity
from analyzer.signals.infrastructure import INSTALLED_HOST

_NOT_A_MAILBOX = re.compile(r"@v\d|\.(?:service|slice|scope|mount|socket|timer|target|device)$")
_SOURCE_FILE = re.compile(rf".*\.(?:{patterns.FILE_ENDING})")
_PATTERNS_PER_SEARCH = 100
_SITE_AND_ROLE = re.compile(r"([a-z][a-z0-9-]*-)[a-z]+-?\d+")


class Discovery:
    """Decides what each name is, and adds it to the aliases."""

    def __init__(self, aliases: Aliases) -> None:
        self._aliases = aliases
        self._kept: set[str] = set(patterns.SHARED_ADDRESSES)

    def keep(self, names: Iterable[str]) -> None:
        """Do not hide these names: they are versions, API groups, Go modules or pods."""
        self._kept.update(names)

    def add(self, kind: str, name: str, *, same_as: str | None = None) -> None:
        """Learn a name, unless it is a common word. It shares the alias of `same_as`."""
        if not patterns.COMMON_WORD.fullmatch(name) and " " not in name:
            entity = self._aliases.entity(same_as or name) or Entity(kind, name.lower())
            self._aliases.add(name, entity)
            if kind in ("host", "machine") and (match := re.match(INSTALLED_HOST, name)):
                self.add_infrastructure(match[1])

    def add_infrastructure(self, name: str) -> None:
        """Learn OpenShift's infrastructure name, with and without its random suffix."""
        if any(each.entity.kind == "cluster" for each in self._aliases.mentions(name)):
            return
        self.add("cluster", name)
        self.add("cluster", re.sub(r"-[a-z0-9]{5}$", "", name), same_as=name)

    def add_host(self, name: str, *, same_as: str | None = None) -> None:
        """Learn a host, with its short name and its domain."""
        if self._add_address(name) or patterns.PUBLIC.fullmatch(name):
            return
        short, _, domain = name.partition(".")
        # `db.east` and `db.west` are two hosts, but `db` is whichever came first.
        known = self._aliases.entity(short)
        self.add("host", name, same_as=same_as or (short if known == ("host", short) else None))
        self.add("host", short, same_as=name)
        if "." in domain:
            self._add_domain(domain)

    def add_likely_hosts(self, names: Iterable[str]) -> None:
        """Learn names that programs call hosts. Some are routes, or pods such as `etcd-db1`."""
        for name in sorted(names, key=lambda name: (len(name), name)):
            if name in self._kept or patterns.POD.fullmatch(name) or _SOURCE_FILE.fullmatch(name):
                continue
            if not self._add_if_known_host(name):
                role = patterns.CLUSTER_DOMAIN.fullmatch(name)
                (self._add_domain if role and role[1] != name else self.add_host)(name)

    def read(self, texts: pl.Series) -> None:
        """Learn the names in these texts. A name keeps its first kind, so the order matters."""
        texts = texts.drop_nulls().unique()
        self.keep(_found(texts, patterns.RELEASE, *patterns.API_GROUP))
        for address in _found(texts, patterns.IPV4, patterns.IPV6):
            self._add_address(address)
        for address in _found(texts, patterns.POD_ADDRESS):
            self._add_address(address.replace("-", "."))
        for address in _found(texts, patterns.MAC):
            if not re.fullmatch(r"[\d-]+", address):  # That is more likely a date and a time.
                self.add("mac", address)
        for name in _found(texts, patterns.DISTINGUISHED_NAME):
            self._add_distinguished_name(name)
        for address in _found(texts, patterns.EMAIL):
            if not _NOT_A_MAILBOX.search(address):
                self._aliases.add(address, Entity("email", address.lower().replace("%40", "@")))
                self._add_endpoint(re.split("@|%40", address)[1])
        self.add_likely_hosts(_found(texts, *patterns.HOSTS))
        self._read_ids(texts)
        for name in _found(texts, *patterns.ENDPOINTS):
            self._add_endpoint(name)
        for word in _found(texts, patterns.DOTTED):
            self._add_dotted(word)
        for name in _found(texts, *patterns.USERS):
            self._add_user(name)
        self._read_similar_hosts(texts)

    def _read_similar_hosts(self, texts: pl.Series) -> None:
        """Learn the hosts that are named like a known one: `acme-db07` beside `acme-web01`."""
        shapes = sorted({x for name in self._aliases.names("host") for x in _name_patterns(name)})
        for start in range(0, len(shapes), _PATTERNS_PER_SEARCH):
            pattern = patterns.whole_name("|".join(shapes[start : start + _PATTERNS_PER_SEARCH]))
            found = _found(texts, pattern)
            self.add_likely_hosts(name for name in found if self._aliases.entity(name) is None)

    def _add_user(self, name: str) -> None:
        is_built_in = patterns.COMMON_WORD.fullmatch(name) or patterns.BUILT_IN_USER.fullmatch(name)
        if not is_built_in and name not in self._kept:
            self._aliases.add(name, Entity("user", name.lower()))
            # An identity provider's prefix or a Windows domain may be left off elsewhere.
            if (short := re.split(r"[:#\\]", name)[-1]) != name and short:
                self._add_user(short)

    def _add_distinguished_name(self, name: str) -> None:
        """Learn an LDAP name, and the person and the domain in it."""
        parts = [part.strip().partition("=") for part in re.split(r"(?<!\\),", name)]
        keys = [key.lower() for key, _, _ in parts]
        if not {"ou", "dc"} & {*keys} or patterns.CLUSTERS_OWN_SUBJECT.search(name):
            return
        self._aliases.add(name, Entity("ldap", name.lower()))
        if keys[0] == "uid" or (keys[0] == "cn" and " " in parts[0][2]):
            self._add_user(parts[0][2])
        self._add_domain(".".join(value for key, _, value in parts if key.lower() == "dc"))

    def _read_ids(self, texts: pl.Series) -> None:
        for kind, own in patterns.BY_KIND.items():
            for name in _found(texts, *own):
                if kind == "account":  # `add` would skip a name that is all digits.
                    self._aliases.add(name, Entity(kind, name))
                else:
                    self.add(kind, name)

    def _add_address(self, text: str) -> bool:
        """Learn an IP address, also with dashes and URL-encoded. Return False if it is none."""
        # An IPv6 address may be followed by a port, or by the colon of a wrapped error.
        for written in (text, text.rpartition(":")[0]):
            try:
                address = ipaddress.ip_address(written)
            except ValueError:
                continue
            is_special = address.is_loopback or address.is_unspecified or text.startswith("255.")
            if not is_special and written not in self._kept and re.search(r"\d", written):
                entity = Entity("ip" if address.version == 4 else "ipv6", str(address))
                for separator in ("\\g<0>", "-", "%3A"):
                    self._aliases.add(re.sub("[.:]", separator, written), entity)
            return True
        return False

    def _add_endpoint(self, name: str) -> None:
        """Learn what something connects to, which is a host or a domain."""
        if _SOURCE_FILE.fullmatch(name) or not re.search("[A-Za-z]", name.rpartition(".")[2]):
            return
        if "." not in name:
            if re.search(r"^[a-z].*\d", name) and not re.fullmatch("[0-9a-f]{1,4}", name):
                self.add_likely_hosts([name])
        elif not self._add_if_known_host(name):
            self._add_domain(name)

    def _add_dotted(self, word: str) -> None:
        match = patterns.DOMAIN.match(word)
        if match and match[1] not in self._kept and not self._add_if_known_host(match[1]):
            self._add_domain(match[1])

    def _add_if_known_host(self, name: str) -> bool:
        """Learn a known host's long name from one like `etcd-db1.example.com`; False if none."""
        for start, end, entity in self._aliases.mentions(name):
            if (
                entity.kind == "host"
                and "." not in name[:start]
                and name[end : end + 1] in ("", ".")
            ):
                self.add_host(name[start:], same_as=name[start:end])
                return True
        return False

    def _add_domain(self, name: str) -> None:
        role = patterns.CLUSTER_DOMAIN.fullmatch(name)
        if role and not patterns.PUBLIC.fullmatch(name.lower()):
            self.add("domain", role[1])


def _name_patterns(host: str) -> Iterator[str]:
    """Yield patterns for the names that differ from this one in a number, a suffix or the role."""
    if not re.fullmatch(r"(?=.*[a-z]{3})[a-z][a-z0-9-]*", host):
        return
    stem = patterns.GENERATED_SUFFIX.sub("", host)
    suffix = f"[a-z0-9]{{{len(host) - len(stem)}}}" if stem != host else ""
    yield re.sub(r"\d+", "[0-9]+", stem) + suffix
    named = _SITE_AND_ROLE.fullmatch(host)
    if named and not patterns.COMMON_WORD.fullmatch(named[1][:-1]):
        yield named[1] + "[a-z]+-?[0-9]+"


def _found(texts: pl.Series, *wanted: str) -> list[str]:
    """Return the distinct names that the patterns find, in order."""
    matches = [
        texts.str.extract_all(pattern).explode().drop_nulls().unique().str.extract(pattern)
        for pattern in wanted
    ]
    names = pl.concat(matches).str.replace(r"\.(?:ya?ml|json)$", "")
    return names.drop_nulls().unique().sort().to_list()
