"""A receiver of webhooks, on loopback."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook

SECRET = "whsec_" + "abcd" * 8


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        # On arrival, since the library refuses an old timestamp.
        self.server.verified.append(Webhook(SECRET).verify(body, dict(self.headers)))
        self.server.received.append((self.path, dict(self.headers), body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("location", "/elsewhere")
        if self.server.retry_after:
            self.send_header("retry-after", self.server.retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """Answers with each of `statuses` in turn, and then with 204."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.received, self.verified, self.statuses = [], [], []
        self.retry_after = None
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.settings = {"webhook_hosts": f"127.0.0.1:{self.server_port}", "webhook_secret": SECRET}

    def events(self):
        """Those whose signatures the specification's own library accepted. Others get no answer."""
        return list(self.verified)


@contextmanager
def receiving():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
