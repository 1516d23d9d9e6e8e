"""Which effects stay inside a search: those on its scratch folder, its own servers and its own processes."""

from __future__ import annotations

import errno
import mmap
import os
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

from ...boundary.effects import Effect, is_within
from ...processes import family_of

_NAME_SERVICES = ("/run/nscd", "/run/systemd/userdb", "/run/systemd/resolve", "/var/lib/sss")
"""The C library asks these for the names of users and hosts."""
_LISTENING, _BOUND = "0A", "07"  # the states of servers in /proc/net/tcp and /proc/net/udp


class Limits:
    """Make it in the supervisor. All its descendants are the search's own."""

    def __init__(self, root: str) -> None:
        self.root = root
        self._supervisor = os.getpid()
        self._own_ports = mmap.mmap(-1, 1 << 16)  # shared by all the processes

    def own_port(self, port: int) -> None:
        self._own_ports[port] = 1

    def allows(self, effect: Effect) -> bool:
        if effect.kind == "network":
            return self._may_reach(effect)
        if effect.kind == "lookup":
            return _is_local(effect.address) or _is_numeric(effect.address)
        if effect.kind == "signal":
            return self._may_signal(abs(effect.address))
        return all(is_within(path, [self.root]) for path in effect.paths)

    def _may_reach(self, effect: Effect) -> bool:
        address = effect.address
        if effect.paths:
            return is_within(effect.paths[0], [self.root, *_NAME_SERVICES]) or not os.path.exists(address)
        if not isinstance(address, tuple):
            return address is not None and self._is_own(_abstract_listeners(effect.subject))
        host, port = address[:2]
        if not isinstance(host, str):
            return True  # a question for the kernel, by netlink
        if not _is_local(host):
            return False
        if not 0 < port < 1 << 16 or self._own_ports[port] or _is_free(host, port):
            return True
        if self._is_own(_port_listeners(port)):
            self.own_port(port)
        return bool(self._own_ports[port])

    def _is_own(self, sockets: set[str]) -> bool:
        """Whether a process of the search holds one of these. The supervisor has only its caller's."""
        for pid in family_of(self._supervisor)[1:] if sockets else ():
            with suppress(OSError):
                for name in os.listdir(f"/proc/{pid}/fd"):
                    with suppress(OSError):
                        if os.readlink(f"/proc/{pid}/fd/{name}") in sockets:
                            return True
        return False

    def _may_signal(self, pid: int) -> bool:
        try:
            return os.getsid(pid) == self._supervisor or pid in family_of(self._supervisor)
        except ProcessLookupError:
            return True


def _is_numeric(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _is_local(host: str) -> bool:
    if not _is_numeric(host):
        return host.lower() in ("", "localhost", socket.gethostname().lower())
    address: Any = ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return bool(address.is_loopback or address.is_unspecified)


def _is_free(host: str, port: int) -> bool:
    """Whether no server has the port, so that the kernel itself would refuse a connection."""
    for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
        try:
            probe = socket.SocketType(socket.AF_INET6 if ":" in host else socket.AF_INET, kind)
        except OSError:
            return True
        try:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, kind == socket.SOCK_STREAM)
            probe.bind((host, port))
        except OSError as error:
            return error.errno == errno.EADDRNOTAVAIL
        finally:
            probe.close()
    return True


def _rows(*tables: str) -> list[list[str]]:
    rows = []
    for table in tables:
        with suppress(OSError), open(f"/proc/net/{table}", errors="replace") as file:
            rows += [line.split() for line in file][1:]
    return rows


def _port_listeners(port: int) -> set[str]:
    servers = (row for row in _rows("tcp", "tcp6", "udp", "udp6") if row[3] in (_LISTENING, _BOUND))
    return {f"socket:[{row[9]}]" for row in servers if row[1].endswith(f":{port:04X}")}


def _abstract_listeners(name: str) -> set[str]:
    return {f"socket:[{row[6]}]" for row in _rows("unix") if row[7:] == [name]}
