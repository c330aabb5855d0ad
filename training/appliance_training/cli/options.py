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


def _writable(path: Path) -> Path:
    """Checked first, so that long work is not lost at its end."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise ApplianceError(f"{path}: expected the name of a file in a folder that exists")
    return path


OutOption = Annotated[Path, typer.Option("--out", metavar="FILE", callback=_writable, help="The file to write.")]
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
QuickOption = Annotated[bool, typer.Option("--quick", help="A small, short search.")]
JobsOption = Annotated[
    int | None, typer.Option(min=1, max=1024, metavar="N", help="Processes to search in. [default: one for each core]")
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster, which receives the face crops.")
]
