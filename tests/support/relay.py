"""A socket in front of a database, which can make it look frozen without harming it."""

import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, target):
        """`target` is a Unix socket's path, or a host and port."""
        self._target, self._sockets = target, [socket.create_server(("127.0.0.1", 0))]
        self.port = self._sockets[0].getsockname()[1]
        self._flowing, self._trigger = threading.Event(), None
        self._flowing.set()
        _start(self._accept)

    def freeze_at(self, trigger):
        """From when these bytes are sent, every connection stays open and silent."""
        self._trigger = trigger

    @property
    def is_frozen(self):
        return not self._flowing.is_set()

    def thaw(self):
        self._trigger = None
        self._flowing.set()

    def close(self):
        for line in self._sockets:
            with suppress(OSError), line:
                line.shutdown(socket.SHUT_RDWR)
        self.thaw()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._sockets[0].accept()
                is_path = isinstance(self._target, str)
                far = socket.socket(socket.AF_UNIX if is_path else socket.AF_INET)
                self._sockets += [near, far]
                far.connect(self._target)
                _start(self._pass_on, near, far)
                _start(self._pass_on, far, near)

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if (trigger := self._trigger) and trigger in data:
                    self._flowing.clear()
                self._flowing.wait()
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def _start(work, *arguments):
    threading.Thread(target=work, args=arguments, daemon=True).start()
