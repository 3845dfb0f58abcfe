"""The daemon's end of the event socket."""

import secrets
from dataclasses import replace

import zmq

from edge.events import Event
from edge.wire import messages, sockets

_FLUSH_MS = 2000


class Publisher:
    def __init__(self, endpoint: str, node: str) -> None:
        self._node, self._run = node, secrets.token_hex(8)
        # XPUB is PUB that also reports subscriptions, so that a newcomer can be greeted.
        options = {zmq.XPUB_VERBOSE: 1, zmq.LINGER: _FLUSH_MS, zmq.MAXMSGSIZE: 1024}
        self.socket = sockets.bound(zmq.XPUB, endpoint, options)

    def publish(self, event: Event) -> None:
        self.socket.send_multipart(messages.pack(replace(event, node=self._node, run=self._run)))

    def has_newcomer(self) -> bool:
        """Whether anyone has subscribed since the last call."""
        joined = False
        for _ in range(1000):
            if not self.socket.poll(0):
                break
            joined |= self.socket.recv().startswith(b"\x01")
        return joined
