"""`appliance simulate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.output import JsonOption, say, say_json, warn
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import SeedOption


class Infrared(StrEnum):
    """The spectra that can be simulated."""

    nir = "nir"
    thermal = "thermal"


def simulate(
    spectrum: Annotated[Infrared, typer.Argument(case_sensitive=False, help="The spectrum to simulate.")],
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A Yale B style folder.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new or empty folder.")],
    seed: SeedOption = 0,
    json: JsonOption = False,
) -> None:
    """Make a stand-in paired data set from a Yale B style folder.

    Example: appliance simulate thermal yale-b thermal-pairs
    """
    from appliance_training.datasets import standins

    made = standins.simulate("nir" if spectrum is Infrared.nir else "thermal", source, out, Meter(), seed)
    for person in made.skipped:
        warn(f"skipped {person}: too few pictures lit from the front and from the side")
    pairs = sum(len(sample.paths) == 2 for sample in made.dataset.samples)
    people = len({sample.person for sample in made.dataset.samples})
    if json:
        counts = {"pairs": pairs, "people": people, "skipped": made.skipped}
        say_json({"event": "summary", "simulated": True, "spectrum": spectrum, "out": str(out)} | counts)
    else:
        say(f"{out}: {pairs} pairs of {people} people. The {spectrum} side is simulated.")
    raise typer.Exit(1 if made.skipped else 0)
