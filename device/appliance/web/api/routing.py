"""Declaring an operation. Its types make the OpenAPI document, and check what is sent to it."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, TypeVar, get_type_hints
from urllib.parse import urlencode

from flask import Response, request
from flask_openapi3.blueprint import APIBlueprint
from flask_openapi3.models.tag import Tag
from pydantic import BaseModel, ConfigDict, Field

from appliance.domain.actor import RIGHTS, Permission
from appliance.domain.checked import Checked
from appliance.domain.errors import Cure
from appliance.web.context import needs

PREFIX = "/api/v1"
BODY_LIMIT = "most_bytes"  # The attribute that `operation` gives a view that takes a body.
MOST_BODY_BYTES = 2**20
MOST_UPLOAD_BYTES = 48 * 2**20
Name = Annotated[str, Field(max_length=200)]  # Of a group or a door.
View = TypeVar("View", bound=Callable[..., Any])


class Body(Checked):
    """What a program sends. No value is converted, so "false" in quotes is an error and never a guess."""

    model_config = ConfigDict(strict=True, str_max_length=4000)


class Failure(Checked):
    """The body of every answer with a status of 400 or more."""

    code: str = Field(description="Such as invalid, unauthorised, forbidden, not_found, conflict or unavailable.")
    message: str
    field: str | None = Field(default=None, description="The part of the request that is at fault, where one is.")
    cure: Cure | None = Field(default=None, description="What would mend it, where that is known.")


operations = APIBlueprint(
    "api",
    __name__,
    url_prefix=PREFIX,
    abp_security=[{"token": []}],
    abp_responses=dict.fromkeys((400, 401, 403, 404, 409, 411, 413, 415, 503), Failure),
    operation_id_callback=lambda name, path, method: name,
)


def operation(
    method: str,
    rule: str,
    permission: Permission,
    status: int = 200,
    media: str | None = None,
    most_bytes: int = MOST_BODY_BYTES,
) -> Callable[[View], View]:
    """The view takes any of `path`, `query` and `body`. It gives a model, None, or a `Response` of this `media`."""

    def register(view: View) -> View:
        @needs(permission)
        @wraps(view)
        def answer(**parts: BaseModel) -> Response:
            reply = view(**parts)
            if isinstance(reply, BaseModel):
                return Response(reply.model_dump_json(), status, mimetype="application/json")
            return reply or Response(status=204)

        hints, role = get_type_hints(view), next(role for role, rights in RIGHTS.items() if permission in rights)
        setattr(answer, BODY_LIMIT, most_bytes if "body" in hints else 0)
        replies: dict[Any, Any] = {204: None} if hints["return"] is type(None) else {status: hints["return"]}
        getattr(operations, method.lower())(
            rule,
            tags=[Tag(name=view.__module__.rpartition(".")[2])],
            responses={status: {"content": {media: {}}}} if media else replies,
            openapi_extensions={"x-least-role": role.value},
        )(answer)
        return view

    return register


def next_page(place: Mapping[str, object] | None) -> str | None:
    """This request's address, with the parameters that lead to the next page."""
    return f"{request.path}?{urlencode(request.args.to_dict(flat=False) | dict(place), doseq=True)}" if place else None
