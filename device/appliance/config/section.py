"""The base of every table in the config."""

from pydantic import ConfigDict

from appliance.domain.checked import Checked


class Section(Checked):
    """A table of the config, whose values must have exactly the right type."""

    # `risk = true` or `release_seconds = "5"` is a slip, not a number.
    model_config = ConfigDict(strict=True)
