"""The daemon's end of the event socket."""

import zmq

from edge.events import Event
from edge.service.door import Door
from edge.wire import messages

_FLUSH_MS = 2000


class Publisher:
    def __init__(self, endpoint: str, door: Door) -> None:
        # XPUB is PUB that also reports subscriptions, so that a newcomer can be greeted.
        options = {zmq.XPUB_VERBOSE: 1, zmq.LINGER: _FLUSH_MS, zmq.MAXMSGSIZE: 1024}
        self._socket = door.listen(zmq.XPUB, endpoint, options, "subscriber")
        self.endpoint = self._socket.get_string(zmq.LAST_ENDPOINT)

    def publish(self, event: Event) -> None:
        self._socket.send_multipart(messages.pack(event))

    def has_newcomer(self) -> bool:
        """Whether anyone has subscribed since the last call."""
        joined = False
        for _ in range(1000):
            if not self._socket.poll(0):
                break
            joined |= self._socket.recv().startswith(b"\x01")
        return joined
