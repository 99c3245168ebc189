"""A network between a worker and its service that a test can break."""

import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    """`tamper(upwards, passed, data)` returns the data to pass on, or None to cut the connection."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = ("127.0.0.1", port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.restore()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def restore(self):
        self.tamper = lambda upwards, passed, data: data

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.target) as service:
            back = threading.Thread(target=self._pass, args=(service, self.request, False), daemon=True)
            back.start()
            self._pass(self.request, service, True)
            back.join()

    def _pass(self, source, sink, upwards):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        passed = 0
        with suppress(OSError):
            while (data := source.recv(2**16)) and (data := self.server.tamper(upwards, passed, data)):
                sink.sendall(data)
                passed += len(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
