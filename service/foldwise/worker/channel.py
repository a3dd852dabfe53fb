"""Messages between two processes.

multiprocessing's own pipe reads a large message in pieces and copies each, which takes several times as long.
"""

import select
import socket
import struct

_LENGTH = struct.Struct("Q")
# A message up to this long is joined to its length, so that the reader wakes once.
SHORT = 2**16


class Channel:
    def __init__(self, end: socket.socket) -> None:
        self._socket = end

    @property
    def is_closed(self) -> bool:
        return self._socket.fileno() < 0

    def send(self, *messages: bytes) -> None:
        parts = [part for message in messages for part in (_LENGTH.pack(len(message)), message)]
        for part in [b"".join(parts)] if sum(map(len, messages)) <= SHORT else parts:
            self._socket.sendall(part)

    def receive(self) -> bytes:
        return self._read(*_LENGTH.unpack(self._read(_LENGTH.size)))

    def is_readable(self, seconds: float = 0) -> bool:
        """Also once the other end has gone."""
        poll = select.poll()
        poll.register(self._socket, select.POLLIN)
        return bool(poll.poll(1000 * seconds))

    def close(self) -> None:
        self._socket.close()

    def _read(self, length: int) -> bytes:
        # More than one only after a signal, or beyond 2 GB.
        pieces = []
        while length:
            pieces.append(self._socket.recv(length, socket.MSG_WAITALL))
            if not pieces[-1]:
                raise EOFError
            length -= len(pieces[-1])
        return b"".join(pieces)
