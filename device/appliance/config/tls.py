"""Which certificate a server must show."""

import re
from typing import Self

from pydantic import field_validator, model_validator

from appliance.config.section import Section


class Trust(Section):
    """The keys that say how a camera or a broker is checked. With neither, by the system's authorities."""

    ca_file: str | None = None  # A path from the site's folder.
    fingerprint: str | None = None  # The SHA-256 of the server's own certificate.

    @field_validator("fingerprint")
    @classmethod
    def _sha256(cls, typed: str | None) -> str | None:
        digits = typed and re.sub(r"[:\s]", "", typed.lower())
        if digits is not None and not re.fullmatch("[0-9a-f]{64}", digits):
            raise ValueError("expected a SHA-256 fingerprint, of 64 hexadecimal digits")
        return digits

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.ca_file and self.fingerprint:
            raise ValueError("expected ca_file or fingerprint, not both")
        return self
