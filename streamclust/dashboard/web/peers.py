"""Which local user is at the other end of a loopback connection. Only Linux tells."""

import ipaddress
import struct
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

Endpoint: TypeAlias = tuple[str, int]

_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


def socket_owner(local: Endpoint, remote: Endpoint | None = None) -> int | None:
    """The user id of the socket from `local` to `remote`, or of the one that listens at `local`."""
    for table in _TABLES:
        with suppress(OSError):
            for line in table.read_text().splitlines()[1:]:
                _, here, there, _, _, _, _, user, _, inode, *_ = line.split()
                # A socket that its program has closed has no inode, and is listed as root's.
                if (
                    inode != "0"
                    and _is_at(here, local)
                    and (_is_at(there, remote) if remote else _unset(there))
                ):
                    return int(user)
    return None


def _unset(listed: str) -> bool:
    return listed.endswith(":0000")


def _is_at(listed: str, endpoint: Endpoint) -> bool:
    """An address is listed as 32-bit words in hexadecimal, each in the machine's byte order."""
    words, port = listed.split(":")
    if int(port, 16) != endpoint[1]:
        return False
    packed = b"".join(struct.pack("=I", int(words[at : at + 8], 16)) for at in range(0, len(words), 8))
    address = ipaddress.ip_address(packed)
    return (getattr(address, "ipv4_mapped", None) or address) == ipaddress.ip_address(endpoint[0])
