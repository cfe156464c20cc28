"""A TCP proxy in front of the test's own broker, which can hold traffic up and count what is in flight."""

import socket
import threading
from contextlib import suppress

PUBLISH, PUBACK = 3, 4


class Proxy:
    """Clearing `upstream` or `downstream` holds up the packets that go to the broker or from it."""

    def __init__(self, broker):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._broker_port, self.port = broker.port, self._listener.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.upstream, self.downstream = threading.Event(), threading.Event()
        self.upstream.set()
        self.downstream.set()
        self.held, self.in_flight, self.most_in_flight = [], set(), 0
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                broker = socket.create_connection(("127.0.0.1", self._broker_port))
                for ends in ((client, broker, self.upstream), (broker, client, self.downstream)):
                    threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, sink, gate):
        with suppress(OSError, IndexError), source.makefile("rb") as stream:
            while header := stream.read(2):
                while header[-1] & 0x80:
                    header += stream.read(1)
                body = stream.read(sum((byte & 0x7F) << 7 * at for at, byte in enumerate(header[1:])))
                if gate is self.upstream and header[0] >> 4 == PUBLISH and header[0] & 6:
                    self.in_flight.add(body[2 + int.from_bytes(body[:2]) :][:2])
                    self.most_in_flight = max(self.most_in_flight, len(self.in_flight))
                if gate is self.downstream and header[0] >> 4 == PUBACK:
                    self.in_flight.discard(body[:2])
                if not gate.is_set():
                    self.held.append(body)
                    gate.wait()
                sink.sendall(header + body)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def close(self):
        self.upstream.set()
        self.downstream.set()
        self._listener.close()
