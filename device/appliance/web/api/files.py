"""Files inside JSON."""

import binascii
from base64 import b64decode, b64encode
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator, WithJsonSchema


def _decoded(given: object) -> bytes:
    try:
        return given if isinstance(given, bytes) else b64decode("".join(str.split(given)), validate=True)  # type: ignore[arg-type]
    except (binascii.Error, TypeError):
        raise ValueError("expected a file in base64") from None


# Line ends are allowed in it, since the `base64` command writes them.
File = Annotated[
    bytes,
    PlainValidator(_decoded),
    PlainSerializer(lambda content: b64encode(content).decode()),
    WithJsonSchema({"type": "string", "format": "byte"}),
]
