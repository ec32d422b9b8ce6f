"""Machines on a plain Linux bridge, each a network namespace."""

import secrets
import subprocess
from contextlib import ExitStack, contextmanager


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True)


@contextmanager
def bridged_hosts(count):
    """Yields each one's launcher. Host n, from 1, is 10.77.0.n."""
    bridge, *hosts = names = [f"approxsw-{secrets.token_hex(4)}" for _ in range(count + 1)]
    with ExitStack() as stack:
        for name in names:
            ip("netns", "add", name)
            stack.callback(ip, "netns", "delete", name)
            ip("-n", name, "link", "set", "lo", "up")
        ip("-n", bridge, "link", "add", "br0", "up", "type", "bridge")
        for n, host in enumerate(hosts, 1):
            ip("-n", bridge, "link", "add", f"p{n}", "type", "veth", "peer", "eth0", "netns", host)
            ip("-n", bridge, "link", "set", f"p{n}", "master", "br0", "up")
            ip("-n", host, "address", "add", f"10.77.0.{n}/24", "dev", "eth0")
            ip("-n", host, "link", "set", "eth0", "up")
        yield [("ip", "netns", "exec", host) for host in hosts]
