"""Options that the workstation's commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from appliance.domain.errors import ApplianceError


class Base(StrEnum):
    """The bundles that an export can build on."""

    standard = "standard"
    builtin = "builtin"


class Features(StrEnum):
    """What a method can work on."""

    pixels = "pixels"
    standard = "standard"


def writable(path: Path | None) -> Path | None:
    """Checked first, so that long work is not lost at its end."""
    if path and (path.is_dir() or not path.absolute().parent.is_dir()):
        raise ApplianceError(f"{path}: expected the name of a file in a folder that exists")
    return path


OutOption = Annotated[Path, typer.Option("--out", metavar="FILE", callback=writable, help="The file to write.")]
DataSetArgument = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="A paired data set (a folder or a CSV manifest), or a Yale B style folder."),
]
PatternOption = Annotated[
    list[str] | None,
    typer.Option(
        "--pattern",
        metavar="[SPECTRUM=]PATTERN",
        help="How files are named, such as '{person}/{spectrum}_{shot}.png'. May be repeated.",
    ),
]
EyesOption = Annotated[
    str | None,
    typer.Option(metavar="X,Y,X,Y", help="For aligned pictures: the eyes, as shares of the width and height."),
]
SeedOption = Annotated[
    int, typer.Option(min=0, max=2**31, metavar="N", help="The same seed gives the same splits and results.")
]
OnOption = Annotated[
    Features, typer.Option("--on", help="Work on the papers' pixels, or on the vectors of the standard network.")
]
QuickOption = Annotated[bool, typer.Option("--quick", help="A small, short search.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Processes to search in. [default: one for each core]")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster, which receives the face crops.")
]
