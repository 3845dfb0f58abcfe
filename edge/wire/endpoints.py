"""Where the daemon listens unless told otherwise."""

import ipaddress

FRAMES = "tcp://127.0.0.1:5555"
READINGS = "tcp://127.0.0.1:5556"
HISTORY = "tcp://127.0.0.1:5557"
METRICS = "http://127.0.0.1:9555"
WEB = "http://127.0.0.1:9556"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def is_exposed(endpoint: str) -> bool:
    """Whether another machine could reach what listens there."""
    scheme, separator, address = endpoint.partition("://")
    return bool(separator) and scheme != "ipc" and not is_loopback(address.rpartition(":")[0])
