"""Options that the workstation's commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
