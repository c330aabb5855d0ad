"""How faces are judged, and what is kept of them."""

from typing import Literal

from pydantic import Field

from appliance.config.section import Section

DEFAULT_RISK = 1e-3
STARTER = """\
[recognition]
# How often a stranger's attempt may succeed by face alone.
# risk = 0.001
# The narrowest face that starts an attempt, in pixels of a 640 px frame.
# min_face_width = 48

[privacy]
# Encrypted crops of enrolled faces let a new bundle rebuild their templates.
# keep_crops = true
# A face is erased after this many days without use, and a log entry after this many. 0 keeps them.
# erase_after_days = 1095
# log_days = 365
# A small encrypted picture can be kept with "refusals" or with "all" decisions, for some days and up to a size.
# pictures = "off"
# picture_days = 7
# picture_megabytes = 200
"""


class RecognitionConfig(Section):
    """The table [recognition]: the risks that set the thresholds, and how near a face must be."""

    risk: float = Field(default=DEFAULT_RISK, gt=0, le=0.01)
    claim_risk: float | None = Field(default=None, gt=0, le=0.01)
    min_face_width: float = Field(default=48, ge=32, le=400)


class PrivacyConfig(Section):
    """The table [privacy]: what is kept, and for how long."""

    keep_crops: bool = True
    erase_after_days: int = Field(default=1095, ge=0, le=36500)
    log_days: int = Field(default=365, ge=0, le=36500)
    pictures: Literal["off", "refusals", "all"] = "off"
    picture_days: int = Field(default=7, ge=1, le=90)
    picture_megabytes: int = Field(default=200, ge=1, le=2000)


class FaceSections(Section):
    """The part of the config that concerns faces."""

    recognition: RecognitionConfig = Field(default_factory=RecognitionConfig)
    privacy: PrivacyConfig = Field(default_factory=PrivacyConfig)
