"""Who may use the dashboard: processes of the user who started it or of root, and holders of its token."""

import os
import secrets
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil

Address = tuple[str, int]
ACCESS_TOKEN = secrets.token_urlsafe(24)
"""Valid for as long as this process lives."""
_ESTABLISHED = "01"
_single_use_tokens: set[str] = set()


def is_access_token(token: str) -> bool:
    return secrets.compare_digest(token.encode(), ACCESS_TOKEN.encode())


def create_single_use_token() -> str:
    """Return a token for a link on a browser's command line, which other users can list."""
    _single_use_tokens.add(token := secrets.token_urlsafe(24))
    return token


def accept_link_token(token: str) -> bool:
    """Return whether `token` grants access, and invalidate it if it is for a single use."""
    is_valid = token in _single_use_tokens or is_access_token(token)
    _single_use_tokens.discard(token)
    return is_valid


def is_owner_connection(client: Address, server: Address) -> bool:
    """Return whether the socket at `client` that is connected to `server` belongs to this user or to root."""
    if sys.platform == "linux":
        return _read_socket_user(client, server) in (os.getuid(), 0)
    return is_connection_of_own_process(client, server)


def is_connection_of_own_process(client: Address, server: Address) -> bool:
    """Search the processes of this user, since other systems do not publish a socket's owner."""
    user_names = (psutil.Process().username(), "root")
    for process in psutil.process_iter(["username"]):
        with suppress(psutil.Error):
            if process.info["username"] in user_names and any(
                (connection.laddr, connection.raddr) == (tuple(client), tuple(server))
                for connection in process.net_connections("tcp")
            ):
                return True
    return False


def _read_socket_user(client: Address, server: Address) -> int | None:
    """Return the owner's user id from Linux's socket tables. A closed socket is listed as root's, so it is ignored."""
    for table, prefix in (("tcp", ""), ("tcp6", "::ffff:")):
        with suppress(OSError, ValueError), Path("/proc/net", table).open() as lines:
            expected = [_encode_address(prefix + host, port) for host, port in (client, server)] + [_ESTABLISHED]
            for fields in map(str.split, lines):
                if fields[1:4] == expected and fields[9] != "0":
                    return int(fields[7])
    return None


def _encode_address(host: str, port: int) -> str:
    """Write an address as proc(5) does: 32-bit words in the machine's byte order, in hexadecimal."""
    words = memoryview(ip_address(host).packed).cast("I")
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
