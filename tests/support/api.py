"""A program that calls the API, and one that receives webhooks."""

import json
import queue
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks.webhooks import Webhook

from support.console import Visitor
from support.sites import PATIENCE

SECRET = "whsec_" + "c2VjcmV0" * 4


class Caller:
    def __init__(self, port, token):
        self.port, self.headers = port, {"Authorization": f"Bearer {token}"} if token else {}

    def ask(self, method, path, body=None, **headers):
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Content_Type": "application/json"} | self.headers | headers
        return Visitor(self.port).ask(method, f"/api/v1{path.removeprefix('/api/v1')}", content, **headers)

    def __call__(self, method, path, body=None, status=None):
        answer = self.ask(method, path, body)
        assert answer.status == status or (status is None and answer.status < 300), answer.text
        return json.loads(answer.body) if answer.body else None


class Receiver(ThreadingHTTPServer):
    """It checks each signature with the specification's own library. `statuses` are its next answers."""

    def __init__(self, port):
        self.statuses, self.calls = [], queue.SimpleQueue()
        super().__init__(("127.0.0.1", port), _Handler)

    def next(self, **fields):
        while not fields.items() <= (data := self.calls.get(timeout=PATIENCE)).items():
            pass
        return data


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = Webhook(SECRET).verify(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers))
        assert (message["type"], self.headers["webhook-id"]) == (message["data"]["event"], message["data"]["id"])
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.server.calls.put(message["data"] | {"path": self.path, "answered": status})

    def log_message(self, *_):
        pass


@contextmanager
def receiving(port, tls=None):
    with Receiver(port) as receiver:
        if tls:
            receiver.socket = tls.wrap_socket(receiver.socket, server_side=True)
        threading.Thread(target=receiver.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
