"""A browser without the browser: it keeps its cookie, and sends the token of the last page."""

import http.client
import re
from dataclasses import dataclass
from io import BytesIO

from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.test import encode_multipart

from appliance.app.accounts.login import hash_password
from appliance.app.accounts.operators import SetPassword
from support.broker import free_port
from support.sites import PATIENCE

PASSWORD = "correct horse é"


def switch_on(site, more=""):
    port = free_port()
    site.configure(f"[console]\nport = {port}\n{more}")
    with site.client() as writer:
        writer.send(SetPassword(password_hash=hash_password(PASSWORD)))
    return port


def upload(name, content):
    return FileStorage(BytesIO(content), name)


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode(errors="replace")


class Visitor:
    def __init__(self, port, tls=None):
        self.port, self.tls, self.cookie, self.token = port, tls, "", ""

    def ask(self, method, path, body=None, **headers):
        kind, options = (
            (http.client.HTTPSConnection, {"context": self.tls}) if self.tls else (http.client.HTTPConnection, {})
        )
        link = kind("127.0.0.1", self.port, timeout=PATIENCE, **options)
        headers = {key.replace("_", "-"): value for key, value in headers.items()}
        link.request(method, path, body, {"Cookie": self.cookie} | headers)
        response = link.getresponse()
        answer = Answer(response.status, response.headers, response.read())
        link.close()
        self.cookie = answer.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        if token := re.search('name="token" value="(.*?)"', answer.text):
            self.token = token[1]
        return answer

    def get(self, path, **headers):
        return self.ask("GET", path, **headers)

    def post(self, path, headers=None, **fields):
        fields = {key: str(value) if isinstance(value, int) else value for key, value in fields.items()}
        boundary, body = encode_multipart(MultiDict({"token": self.token} | fields))
        return self.ask("POST", path, body, Content_Type=f"multipart/form-data; boundary={boundary}", **headers or {})

    def logged_in(self, password=PASSWORD, name=""):
        self.get("/login")
        assert self.post("/login", name=name, password=password).status == 303
        assert self.get("/").status == 200
        return self

    def enrol(self, name, card):
        """Gives the address of their page."""
        answer = self.post("/enrol", name=name, consent="for a test", source="none", card=card)
        assert answer.status == 303, answer.text
        return answer.headers["Location"]
