"""`appliance train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import ModelsOption
from appliance.cli.output import JsonOption, say, say_json, warn
from appliance.domain.errors import ApplianceError
from appliance_training.cli import shipped
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import (
    Base,
    DataSetArgument,
    EyesOption,
    JobsOption,
    OutOption,
    PatternOption,
    QuickOption,
    SchedulerOption,
)

if TYPE_CHECKING:
    from appliance_training.export.training import Trained

app = typer.Typer(
    help="Train and calibrate one method.\n\nExample: appliance train synthesis pairs --out synthesis.method",
    no_args_is_help=True,
)


def papers_method(
    context: typer.Context,
    source: DataSetArgument,
    out: OutOption,
    quick: QuickOption = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    json: JsonOption = False,
) -> None:
    from appliance.recognition.bundle import Bundle, builtin_path
    from appliance.recognition.networks import Networks
    from appliance_training.cli.loading import paired_set
    from appliance_training.export.training import calibrated, fit_fusion, fit_synthesis
    from appliance_training.fusion.eigenspace import EigenspaceFusion
    from appliance_training.fusion.genetic import PAPER, QUICK
    from appliance_training.fusion.method import Fusion
    from appliance_training.fusion.runner import Runner
    from appliance_training.fusion.wavelet import WaveletFusion

    fusions: dict[str | None, type[Fusion]] = {"wavelet": WaveletFusion, "eigenspace": EigenspaceFusion}
    fusion = fusions.get(context.command.name)
    with paired_set(source, "thermal" if fusion else "nir", patterns, eyes) as (dataset, crops):
        if fusion:
            fitted = fit_fusion(
                crops, fusion, QUICK if quick else PAPER, Runner(jobs or -1, scheduler, progress=Meter())
            )
        else:
            warn(f"Learning from {len(crops.samples):,} pairs.")
            fitted = fit_synthesis(crops)
        _save(calibrated(fitted, crops, dataset, Networks.load(Bundle.open(builtin_path())).finder), out, json)


for method, purpose in {
    "synthesis": "Learn to synthesise NIR from visible pictures. There is no search, so it is always quick.",
    "wavelet": "Search for the mask that fuses visible and thermal Haar coefficients.",
    "eigenspace": "Search for the mask that fuses visible and thermal eigenfeatures.",
}.items():
    example = f"Example: appliance train {method} pairs --out {method}.method"
    app.command(method, help=f"{purpose}\n\n{example}")(papers_method)


@app.command()
def cross(
    source: DataSetArgument,
    out: OutOption,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Learn to map the standard network's NIR vectors to visible ones.

    Example: appliance train cross pairs --out cross.method
    """
    from appliance.app.models.choice import chosen_bundle
    from appliance_training.cli.loading import paired_set
    from appliance_training.export.deep import train_cross

    with chosen_bundle("standard", models) as choice, paired_set(source, "nir", patterns, eyes) as (dataset, _):
        _save(train_cross(dataset, choice.networks, Meter()), out, json)


@app.command()
def network(
    source: Annotated[Path, typer.Argument(metavar="DATASET", help="Photos of many people, to set thresholds.")],
    onnx: Annotated[Path, typer.Option(metavar="FILE", help="An ArcFace-style network that takes 112x112.")],
    out: OutOption,
    name: Annotated[str, typer.Option(help="The expert's name in scores and logs.")] = "network",
    mean: Annotated[float, typer.Option(help="Subtracted from pixels of 0 to 255.")] = 127.5,
    scale: Annotated[float, typer.Option(min=1e-6, help="Pixels are then divided by this.")] = 127.5,
    bgr: Annotated[bool, typer.Option("--bgr", help="It takes blue first, not red.")] = False,
    base: Annotated[Base, typer.Option(help="Whose detector it will work with.")] = Base.standard,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Calibrate a face network of your own.

    Example: appliance train network lfw --onnx arcface.onnx --out arcface.method
    """
    import re

    from appliance.app.models.choice import chosen_bundle
    from appliance.recognition.manifest import EXPERT_NAME
    from appliance_training.cli.loading import data_set
    from appliance_training.export.deep import calibrate_network, wrapped

    if not re.fullmatch(EXPERT_NAME, name):
        raise ApplianceError(f"--name: expected up to 60 small letters, digits and _, not {name!r}")
    graph, dataset = wrapped(onnx, mean, scale, bgr), data_set(source, patterns, eyes)
    with chosen_bundle(base.value, models) as choice:
        _save(calibrate_network(name, graph, dataset, choice.networks.finder, Meter()), out, json)


for command in shipped.COMMANDS:
    app.command()(command)


def _save(trained: "Trained", out: Path, json: bool) -> None:
    trained.method.write(out)
    description, error = trained.method.description, trained.equal_error
    name = description.expert.name
    if json:
        figures = {"unseen_people": trained.unseen, "equal_error": None if error is None else 100 * error}
        say_json({"event": "trained", "method": name, "out": str(out), "simulated": description.simulated, **figures})
    else:
        measured = "" if error is None else f" Equal error on {trained.unseen} unseen people: {error:.2%}."
        say(f"{out}: {name}, {trained.detail}.{measured}" + " The infrared side is simulated." * description.simulated)
    if description.matcher is None:
        warn(f"{name} has no thresholds of its own: that takes 7 unseen people or more, on whom it helps.")
