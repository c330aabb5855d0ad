"""The API as an application of its own. It knows no cookie, so no page of another site can call it."""

from importlib import import_module
from urllib.parse import unquote, urlsplit

from flask import Flask, Response, abort, current_app, jsonify, request
from flask_openapi3.models.info import Info
from flask_openapi3.openapi import OpenAPI
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.routing import UnicodeConverter

from appliance.domain.actor import Permission
from appliance.domain.errors import ApplianceError, Forbidden, describe_invalid
from appliance.web.api.routing import BODY_LIMIT, Failure, operation, operations
from appliance.web.context import NEEDED, Context, accounts, client, close_client, may
from appliance.web.cures import STATUS
from appliance.web.transport import check_transport, finish_response

PARTS = ("people", "enrolment", "imports", "door", "doors", "events", "rules", "accounts", "site", "metrics")
REPEATABLE = ("event",)  # Of the parameters of a query.
CODES = {status: kind for kind, status in STATUS.items()} | {401: "unauthorised", 413: "too_large"}


class PathPart(UnicodeConverter):
    """A parameter in a path that `with_escapes_kept` has made."""

    def to_python(self, value: str) -> str:
        return unquote(value)


def with_escapes_kept(address: str) -> str:
    """A request's path, decoded but for `/` and `%` within a part. The server's has %2F for both %2F and %252F."""
    parts = (unquote(part, "latin-1") for part in urlsplit(address).path.split("/"))
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in parts)


def create_api(shared: Context) -> Flask:
    for part in PARTS:
        import_module(f"{__package__}.{part}")  # Importing one declares its operations.
    api = OpenAPI(
        __name__,
        info=Info(title="Door API", version="1"),
        security_schemes={"token": {"type": "http", "scheme": "bearer"}},
        validation_error_status=400,
        validation_error_model=Failure,
        validation_error_callback=_refuse,
        doc_ui=False,
        static_folder=None,
    )
    api.extensions["console"] = shared
    api.url_map.merge_slashes = False  # It would redirect a call that lacks an id to another operation.
    api.url_map.converters["default"] = PathPart
    api.before_request(_check)
    api.after_request(finish_response)
    api.teardown_request(close_client)
    for kind in (ApplianceError, OSError, HTTPException):
        api.register_error_handler(kind, _refuse)
    api.register_api(operations)
    return api


@operation("GET", "/openapi.json", Permission.VIEW, media="application/json")
def get_document() -> Response:
    """This document."""
    return jsonify(current_app.api_doc)  # type: ignore[attr-defined]


def _check() -> None:
    check_transport()
    given = request.authorization
    token = accounts().holder_of(given.token or "") if given and given.type == "bearer" else None
    if token is None:
        abort(401, "expected the header `Authorization: Bearer TOKEN`, with a token that has not been revoked")
    client().actor = token.actor
    view = current_app.view_functions.get(request.endpoint or "")
    if view and not may(getattr(view, NEEDED)):
        raise Forbidden(f"the token {token.name!r} has the role {token.role}, which does not allow this")
    for name, values in request.args.lists():
        if len(set(values)) > 1 and name not in REPEATABLE:
            raise ApplianceError(f"{name[:60]} takes one value, and is given {len(values)} times", field=name[:60])
    if request.method != "OPTIONS" and (limit := getattr(view, BODY_LIMIT, 0)):
        _require_json(limit)


def _require_json(most_bytes: int) -> None:
    if (request.content_length or 0) > most_bytes:
        abort(413, f"this takes a body of up to {most_bytes >> 20} MB")
    if not request.is_json:
        abort(415, "expected a body of JSON, with `Content-Type: application/json`")
    try:
        body = request.get_json(silent=True)
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise ApplianceError("the body is not a JSON object")


def _refuse(error: Exception) -> Response:
    failure, status, headers = Failure(code="unavailable", message=str(error)), 503, {}
    if isinstance(error, ValidationError):
        place = error.errors()[0]["loc"]
        field = ".".join(map(str, place[:1] if place and place[0] in REPEATABLE else place))
        error = ApplianceError(describe_invalid(error), field=field or None)
    if isinstance(error, ApplianceError):
        message = str(error).encode(errors="backslashreplace").decode()
        failure = Failure(code=error.kind, message=message, field=error.field, cure=error.cure)
        status = STATUS[error.kind]
    elif isinstance(error, HTTPException):
        status, headers = error.code or 500, dict(error.get_headers()) | {"WWW-Authenticate": "Bearer"}
        code = CODES.get(status, error.name.lower().replace(" ", "_"))
        failure = Failure(code=code, message=error.description or error.name)
    return Response(failure.model_dump_json(), status, headers, content_type="application/json")
