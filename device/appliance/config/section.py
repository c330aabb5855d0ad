"""The base of every table in the config."""

from pydantic import ConfigDict

from appliance.domain.checked import Checked


class Section(Checked):
    # `risk = true` or `release_seconds = "5"` is a slip, not a number.
    model_config = ConfigDict(strict=True)
