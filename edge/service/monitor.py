"""Serves /metrics and /health over HTTP."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from edge.events import Status
from edge.wire.messages import to_map


def address_of(endpoint: str) -> tuple[str, int]:
    host, _, port = endpoint.removeprefix("http://").rpartition(":")
    return host.strip("[]"), int(port)


@contextmanager
def monitoring(
    endpoint: str, registry: CollectorRegistry, status: Callable[[], Status]
) -> Iterator[str]:
    """Gives the endpoint, with its port if that was left open."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 3

        def do_GET(self) -> None:
            if self.path == "/metrics":
                self._reply(HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif self.path == "/health":
                now = status()
                code = HTTPStatus.SERVICE_UNAVAILABLE if now.faults else HTTPStatus.OK
                self._reply(code, "application/json", json.dumps(to_map(now)).encode())
            else:
                self._reply(HTTPStatus.NOT_FOUND, "text/plain", b"Try /metrics or /health\n")

        def _reply(self, code: HTTPStatus, kind: str, body: bytes) -> None:
            self.send_response(code)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if "[" in endpoint else socket.AF_INET

        def server_bind(self) -> None:
            # HTTPServer would look its name up, and wait on a network that may be down.
            TCPServer.server_bind(self)

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is no news."""

    with Server(address_of(endpoint), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"{endpoint.rpartition(':')[0]}:{server.server_address[1]}"
        finally:
            server.shutdown()
