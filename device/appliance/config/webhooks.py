"""Where events are posted, if anywhere. A change here takes a restart."""

import re
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from appliance.config.section import Section
from appliance.config.tls import Trust
from appliance.domain.event import EventKind

MOST_WEBHOOKS = 16
STARTER = """\
# Each such table gets the log's entries, signed. Nothing is sent without one.
# [webhooks.hr]
# url = "https://hr.example.org/door"
# secret = "whsec_..."
"""


class WebhookConfig(Trust):
    """A table [webhooks.NAME]: an address, the secret that signs what is sent to it, and what that is."""

    url: str = Field(max_length=2000, repr=False)  # Its path may be a secret too.
    secret: str = Field(repr=False)
    events: list[Annotated[EventKind, Field(strict=False)]] | None = None  # None is every kind.
    send_names: bool = False

    @field_validator("url")
    @classmethod
    def _http(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or not re.fullmatch("[!-~]+", url):
            raise ValueError("expected an address that starts with http:// or https://, with no spaces or accents")
        if parts.username is not None or parts.port == 0:
            raise ValueError("expected no name, password or port 0 in the address; the signature shows who is calling")
        return url

    @field_validator("secret")
    @classmethod
    def _standard(cls, secret: str) -> str:
        if not re.fullmatch("(whsec_)?([A-Za-z0-9+/]{4}){6,64}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?", secret):
            raise ValueError("expected whsec_ and 18 or more random bytes in base64, as from `openssl rand -base64 32`")
        return secret

    @model_validator(mode="after")
    def _checked_only_with_tls(self) -> Self:
        if (self.ca_file or self.fingerprint) and urlsplit(self.url).scheme != "https":
            raise ValueError("ca_file and fingerprint need an https:// address")
        return self


class WebhookSections(Section):
    """The part of the config that concerns webhooks."""

    webhooks: dict[Annotated[str, Field(pattern="^[A-Za-z0-9_-]{1,64}$")], WebhookConfig] = Field(
        default_factory=dict, max_length=MOST_WEBHOOKS
    )
