"""Names that the config, the manifest, the store and the command line share."""

from enum import StrEnum, auto
from typing import Literal, TypeAlias, get_args

Spectrum: TypeAlias = Literal["visible", "nir", "thermal"]
SPECTRA: tuple[Spectrum, ...] = get_args(Spectrum)
CropKind: TypeAlias = Literal["arcface", "eyes"]
# What a person must show. A credential is a card or a PIN.
Factors: TypeAlias = Literal["face", "credential+face", "credential"]
# The door's switches, its alarms, and why its lock is released.
Input: TypeAlias = Literal["exit", "contact", "tamper", "fire"]
Alarm: TypeAlias = Literal["fire", "tamper", "forced", "held open", "lost card", "guessing"]
# Alarms about the site's own files, and a head's about its doors.
SiteAlarm: TypeAlias = Literal[
    "damaged data", "database or key", "bad config", "disk full", "silent door", "restored rules"
]
ALARMS: tuple[Alarm | SiteAlarm, ...] = (*get_args(Alarm), *get_args(SiteAlarm))
Cause: TypeAlias = Literal["fire", "exit button", "grant", "unlock order", "free access"]


class Role(StrEnum):
    """What an operator or a token may do. Each role may do all that those before it may."""

    viewer = auto()
    receptionist = auto()
    manager = auto()
    owner = auto()
