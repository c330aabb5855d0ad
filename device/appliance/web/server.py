"""The console's pages and the API, behind an HTTP server."""

import logging
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cheroot.wsgi import Server
from flask import Flask

from appliance.app.accounts.console import CERTIFICATE, KEY, ConsoleSetup, url_of
from appliance.app.people.index import follow_people
from appliance.domain import wording
from appliance.domain.when import age_in_words, in_words
from appliance.web import guard
from appliance.web.api.application import create_api, with_escapes_kept
from appliance.web.context import MOST_STREAMS, Context, close_client, may
from appliance.web.doors import door_names, place
from appliance.web.pages import (
    bulk,
    camera,
    cards,
    changes,
    door,
    doors,
    enrol,
    log,
    login,
    operators,
    own_login,
    people,
    records,
    rules,
    visitors,
)

THREADS = 10
MAX_HEADER_BYTES = 64 * 2**10


class QuietServer(Server):
    """The HTTP server, which logs only its errors."""

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        """Browsers drop many handshakes with a self-signed certificate, and each would be a line in the journal."""
        if level >= logging.ERROR:
            super().error_log(msg, level, traceback)


def create_app(setup: ConsoleSetup) -> Flask:
    app = Flask("appliance.web")
    app.extensions["console"] = Context(setup)
    app.config["MAX_FORM_PARTS"] = guard.MOST_FORM_PARTS
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.globals.update(may=may, place=place, door_names=door_names)
    app.jinja_env.globals.update(wording=wording, in_words=in_words, age_in_words=age_in_words)
    app.teardown_request(close_client)
    about_people = (people, changes, enrol, visitors, cards, bulk)
    for part in (guard, login, door, doors, camera, *about_people, log, records, rules, operators, own_login):
        app.register_blueprint(part.pages)
    return app


def listening(setup: ConsoleSetup) -> Server:
    config, home = setup.config, setup.site.home
    pages = create_app(setup)
    api = create_api(pages.extensions["console"])

    def serve(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        if not environ["PATH_INFO"].startswith("/api/"):
            return pages(environ, start)
        return api(environ | {"PATH_INFO": with_escapes_kept(environ["REQUEST_URI"])}, start)

    address = config.address, config.port
    server = QuietServer(address, serve, THREADS + MOST_STREAMS, server_name="door", request_queue_size=32)
    server.max_request_header_size = MAX_HEADER_BYTES
    server.max_request_body_size = guard.MAX_UPLOAD_BYTES
    if config.tls:
        try:
            server.ssl_adapter = BuiltinSSLAdapter(str(home / CERTIFICATE), str(home / KEY))
        except OSError as error:
            raise OSError(
                f"{home / CERTIFICATE} or {KEY}: {error.strerror}; see `appliance console certificate`"
            ) from error
    try:
        server.prepare()
    except OSError as error:
        raise OSError(f"cannot listen at {url_of(config)}: {str(error).rpartition('] ')[2].rstrip(')')}") from error
    follow_people(setup.site)
    return server
