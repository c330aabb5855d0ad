"""`appliance train builtin`."""

from pathlib import Path
from typing import Annotated

import typer


def builtin(
    london: Annotated[Path, typer.Option(metavar="DIR", help="The London Set, a folder for each person.")],
    orl: Annotated[Path, typer.Option(metavar="DIR", help="The ORL faces, in folders s1 to s40.")],
    lfw: Annotated[Path, typer.Option(metavar="DIR", help="Labeled Faces in the Wild, to set thresholds.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The bundle to write.")],
    models: Annotated[
        Path | None,
        typer.Option(envvar="APPLIANCE_MODELS", metavar="DIR", help="Take YuNet from here, not the hub."),
    ] = None,
) -> None:
    """Rebuild the builtin bundle.

    Example: appliance train builtin --london london --orl orl --lfw lfw --out builtin.bundle
    """
    from appliance.cli.output import say
    from appliance_training.builtin.build import build_builtin

    build_builtin(london, orl, lfw, models, out)
    say(f"wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")
