"""A loopback TCP proxy in front of a test's own Redis, which can swallow replies."""

import socket
import socketserver
import threading
from contextlib import suppress


class ReplyDropper(socketserver.ThreadingTCPServer):
    """While `every` is N, each Nth command that contains `marker` runs, and then its connection is cut unanswered."""

    daemon_threads = True

    def __init__(self, port, marker):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target, self.marker = ("127.0.0.1", port), marker
        self.url = f"redis://127.0.0.1:{self.server_address[1]}"
        self.every = self.seen = self.dropped = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    doomed = False

    def handle(self):
        proxy = self.server
        with socket.create_connection(proxy.target) as redis, suppress(OSError):
            threading.Thread(target=self._replies, args=[redis], daemon=True).start()
            while data := self.request.recv(1 << 16):
                if proxy.every and any(marker in data for marker in proxy.marker):
                    proxy.seen += 1
                    self.doomed |= proxy.seen % proxy.every == 0
                redis.sendall(data)

    def _replies(self, redis):
        with suppress(OSError):
            while (data := redis.recv(1 << 16)) and not self.doomed:
                self.request.sendall(data)
            self.server.dropped += self.doomed
            self.request.shutdown(socket.SHUT_RDWR)
