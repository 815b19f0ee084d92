"""Hosts that exist only for one run: network namespaces on a bridge, with no route out."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager


class Network:
    """The namespaces of one run: one for each host, and one for the bridge."""

    def __init__(self) -> None:
        self._prefix = f"faultlab-{os.getpid()}-"

    def namespace(self, host: str) -> str:
        return self._prefix + host

    def on(self, host: str, *command: str) -> list[str]:
        """Return `command` as run on `host`. `ip` replaces itself with it, so signals reach it."""
        return ["ip", "netns", "exec", self.namespace(host), *command]

    def ip(self, host: str, arguments: str) -> None:
        subprocess.run(["ip", "-n", self.namespace(host), *arguments.split()], check=True)

    def unplug(self, host: str) -> None:
        """Cut a host off. As in a power cut, its peers get no FIN, no RST and no ARP reply."""
        self.ip("switch", f"link set {host} nomaster")

    def plug(self, host: str) -> None:
        self.ip("switch", f"link set {host} master br0 up")


@contextmanager
def network(addresses: Mapping[str, str]) -> Iterator[Network]:
    """Yield a network with these hosts, and remove it after the block."""
    net = Network()
    with ExitStack() as cleanup:
        for host in ("switch", *addresses):
            subprocess.run(["ip", "netns", "add", net.namespace(host)], check=True)
            cleanup.callback(subprocess.run, ["ip", "netns", "delete", net.namespace(host)])
        net.ip("switch", "link add br0 up type bridge")
        for host, address in addresses.items():
            net.ip("switch", f"link add {host} type veth peer eth0 netns {net.namespace(host)}")
            net.ip(host, f"address add {address}/24 dev eth0")
            net.ip(host, "link set eth0 up")
            net.ip(host, "link set lo up")
            net.plug(host)
        yield net
