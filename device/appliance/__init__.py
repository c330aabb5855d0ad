"""The part of the appliance that runs at the door, and its Python interface, which docs/python.md describes.

import appliance

faces = appliance.open_bundle("standard")
faces.compare("passport.jpg", "visitor.jpg").same
appliance.open_site().verify("visitor.mp4").granted
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from appliance.library import (
        ApplianceError,
        Comparison,
        Description,
        DoorSite,
        Face,
        Recogniser,
        Verdict,
        open_bundle,
        open_site,
    )

__all__ = [
    "ApplianceError",
    "Comparison",
    "Description",
    "DoorSite",
    "Face",
    "Recogniser",
    "Verdict",
    "open_bundle",
    "open_site",
]


def __getattr__(name: str) -> object:
    """Every command imports this package, so NumPy and the networks' libraries wait until a name is used."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from appliance import library

    return getattr(library, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
