"""The base of everything that is read from a file or a socket."""

from pydantic import BaseModel, ConfigDict


class Checked(BaseModel):
    """A pydantic model for data from a file or a socket.

    Frozen, and strict about unknown keys, so that a typo is never ignored.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        defer_build=True,
    )
