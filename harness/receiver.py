"""An HTTP server whose answers a test chooses."""

import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from .process import Workspace, reserved_port


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    headers: Mapping[str, str]  # With their names in lower case.
    body: bytes
    time: float
    client_port: int


@dataclass(frozen=True)
class Answer:
    status: int = 204  # 0 closes the connection without a word.
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


class Receiver(Workspace):
    """Answers each request with what `answer` returns, on a thread for each connection, and keeps the exchanges.

    `certificate` is a PEM file, with its key beside it as .key; it turns TLS on.
    """

    host = "127.0.0.1"

    def __init__(
        self, answer: Callable[[Request], Answer] = lambda _: Answer(), certificate: Path | None = None
    ) -> None:
        super().__init__("binwake-receiver")
        self.answer = answer
        self.exchanges: list[tuple[Request, Answer]] = []
        self._certificate = certificate

    @property
    def url(self) -> str:
        return f"{'https' if self._certificate else 'http'}://{self.host}:{self.port}"

    @property
    def accepted(self) -> list[Request]:
        return [request for request, answer in self.exchanges if answer.status // 100 == 2]

    def _set_up(self) -> None:
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def serve(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(self.command, self.path, headers, body, time.time(), self.client_address[1])
                answer = receiver.answer(request)
                receiver.exchanges.append((request, answer))
                self.close_connection = answer.status == 0
                if answer.status != 0:
                    self.send_response_only(answer.status)
                    for name, value in {**answer.headers, "Content-Length": str(len(answer.body))}.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(answer.body)

            def handle(self) -> None:
                with suppress(OSError):  # The client was killed, or gave up.
                    super().handle()

            do_GET = do_POST = do_PUT = do_DELETE = serve

        class Listener(ThreadingHTTPServer):
            request_queue_size = 64

        self.port = self._cleanup.enter_context(reserved_port())
        server = self._cleanup.enter_context(Listener((self.host, self.port), Handler))
        if self._certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._certificate, self._certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self._cleanup.callback(server.shutdown)
