"""The commands that rebuild the files in exports/."""

from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import ModelsOption
from appliance.cli.output import say
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import OutOption

LondonOption = Annotated[Path, typer.Option(metavar="DIR", help="The London Set, a folder for each person.")]
OrlOption = Annotated[Path, typer.Option(metavar="DIR", help="The ORL faces, in folders s1 to s40.")]
LfwOption = Annotated[Path, typer.Option(metavar="DIR", help="Labeled Faces in the Wild, to set thresholds.")]


def builtin(london: LondonOption, orl: OrlOption, lfw: LfwOption, out: OutOption, models: ModelsOption = None) -> None:
    """Rebuild the builtin bundle.

    Example: appliance train builtin --london london --orl orl --lfw lfw --out builtin.bundle
    """
    from appliance_training.builtin.build import build_builtin

    build_builtin(london, orl, lfw, models, out)
    _wrote(out)


def standard(
    london: LondonOption,
    orl: OrlOption,
    lfw: LfwOption,
    nir: Annotated[Path, typer.Option(metavar="DIR", help="NIR pictures, a folder for each person.")],
    out: OutOption,
    models: ModelsOption = None,
) -> None:
    """Rebuild the standard bundle's thresholds and 8-bit ranges.

    Example: appliance train standard --london london --orl orl --lfw lfw --nir nir --out standard.json
    """
    from appliance_training.standard.build import build_tuning

    build_tuning(london, orl, lfw, nir, models, out)
    _wrote(out)


def examples(
    orl: OrlOption,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")],
    models: ModelsOption = None,
) -> None:
    """Rebuild the example bundles of the three methods, on simulated infrared.

    Example: appliance train examples --orl orl --out exports
    """
    from appliance_training.export.examples import build_examples

    for path in build_examples(orl, models, out, Meter()):
        _wrote(path)


def _wrote(path: Path) -> None:
    say(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB).")


COMMANDS = (builtin, standard, examples)
