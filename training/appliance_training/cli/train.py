"""`appliance train`."""

from enum import StrEnum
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
    Features,
    JobsOption,
    OnOption,
    OutOption,
    PatternOption,
    QuickOption,
    SchedulerOption,
    SeedOption,
)

if TYPE_CHECKING:
    from appliance.recognition.manifest import ExpertEntry
    from appliance_training.datasets.crops import Crops
    from appliance_training.datasets.model import DataSet
    from appliance_training.export.training import Fitted, Trained

app = typer.Typer(
    help="Train and calibrate one method.\n\nExample: appliance train synthesis pairs --out synthesis.method",
    no_args_is_help=True,
)
StrangersOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Photos of other people, on which the thresholds are checked and raised."),
]


class SearchName(StrEnum):
    """The genetic searches that `train` offers."""

    regions = "regions"
    paper = "paper"


@app.command()
def synthesis(
    source: DataSetArgument,
    out: OutOption,
    on: OnOption = Features.pixels,
    strangers: StrangersOption = None,
    seed: SeedOption = 0,
    quick: Annotated[bool, typer.Option("--quick", help="There is no search, so it is always quick.")] = False,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Learn to synthesise NIR, or frontal light, from visible pictures in any light.

    Example: appliance train synthesis pairs --on standard --out synthesis.method
    """
    from appliance_training.cli.loading import data_set, paired_set
    from appliance_training.deep.training import SYNTHESIS
    from appliance_training.export.training import fit_synthesis

    if on is Features.standard:
        _train_mapping(SYNTHESIS, data_set(source, patterns, eyes), strangers, seed, models, out, json)
        return
    if strangers:
        raise ApplianceError("--strangers checks the standard bundle's thresholds, so it needs --on standard")
    with paired_set(source, "nir", patterns, eyes) as (dataset, crops):
        warn(f"Learning from {len(crops.samples):,} pairs.")
        _calibrate(fit_synthesis(crops, seed), crops, dataset, out, json)


def fusion(
    context: typer.Context,
    source: DataSetArgument,
    out: OutOption,
    search: Annotated[
        SearchName, typer.Option(help="Genes for bands and regions, or the paper's gene for each coefficient.")
    ] = SearchName.regions,
    quick: QuickOption = False,
    seed: SeedOption = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    json: JsonOption = False,
) -> None:
    import numpy as np

    from appliance_training.cli.loading import paired_set
    from appliance_training.experiments.fusion import FUSIONS
    from appliance_training.export.training import fit_fusion
    from appliance_training.fusion.door import FUTURE_WORK, PAPERS, REGIONS
    from appliance_training.fusion.genetic import PAPER, QUICK
    from appliance_training.fusion.runner import Runner

    (kind,) = (each for each in FUSIONS if each.name == context.command.name)
    variants = (REGIONS,) if search is SearchName.regions else (PAPERS, *FUTURE_WORK)
    runner = Runner((jobs or -1) if len(variants) > 1 else 1, scheduler, progress=Meter())
    # On perfectly aligned faces a search would favour the finest detail, which no detector at a door can line up.
    with paired_set(source, "thermal", patterns, eyes, np.random.default_rng(seed)) as (dataset, crops):
        fitted = fit_fusion(crops, kind, variants, QUICK if quick else PAPER, runner, seed)
        _calibrate(fitted, crops, dataset, out, json)


for method, purpose in {
    "wavelet": "Search for the mask that fuses visible and thermal Haar coefficients.",
    "eigenspace": "Search for the mask that fuses visible and thermal eigenfeatures.",
}.items():
    example = f"Example: appliance train {method} pairs --out {method}.method"
    app.command(method, help=f"{purpose}\n\n{example}")(fusion)


@app.command()
def cross(
    source: DataSetArgument,
    out: OutOption,
    seed: SeedOption = 0,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Learn to map the standard network's NIR vectors to visible ones, so that a colour photo enrols for the dark.

    Example: appliance train cross pairs --out cross.method
    """
    from appliance_training.cli.loading import data_set
    from appliance_training.datasets.standins import paired
    from appliance_training.deep.training import CROSS

    with paired(data_set(source, patterns, eyes), "nir", Meter()) as dataset:
        dataset.having("nir")
        _train_mapping(CROSS, dataset, None, seed, models, out, json)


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
    """Calibrate a face network of your own. If the usual ways to feed it pixels include a better one, that is taken.

    Example: appliance train network lfw --onnx arcface.onnx --out arcface.method
    """
    import re

    from appliance.app.models.choice import chosen_bundle
    from appliance.recognition.manifest import EXPERT_NAME
    from appliance_training.cli.loading import data_set, report_left_out
    from appliance_training.datasets.faces import LeftOut, finder_for
    from appliance_training.export.network import Convention, calibrate_network, read_network

    if not re.fullmatch(EXPERT_NAME, name):
        raise ApplianceError(f"--name: expected up to 60 small letters, digits and _, not {name!r}")
    graph, dataset, left_out = read_network(onnx), data_set(source, patterns, eyes), LeftOut()
    with chosen_bundle(base.value, models) as choice:
        finder = finder_for(dataset, choice.networks)
        trained = calibrate_network(name, graph, Convention(mean, scale, bgr), dataset, finder, left_out, Meter())
    report_left_out(left_out)
    _save(trained, out, json)


for command in shipped.COMMANDS:
    app.command()(command)


def _train_mapping(
    expert: "ExpertEntry",
    dataset: "DataSet",
    strangers: Path | None,
    seed: int,
    models: Path | None,
    out: Path,
    json: bool,
) -> None:
    from dataclasses import asdict

    from appliance.app.models.choice import chosen_bundle
    from appliance_training.cli.loading import report_left_out, require_strangers, strangers_in
    from appliance_training.datasets.faces import LeftOut
    from appliance_training.deep.training import train_mapping
    from appliance_training.deep.vectors import describe

    crowd, left_out = strangers_in(strangers) if strangers else None, LeftOut()
    with chosen_bundle("standard", models) as choice:
        faces = describe(dataset, ("visible", "nir"), choice.networks, left_out, Meter())
        others = describe(crowd, ("visible",), choice.networks, left_out, Meter()) if crowd else None
        design = choice.networks.bundle.design
    report_left_out(left_out)
    if crowd and others:
        require_strangers(crowd.source, others.people)
    trained = train_mapping(expert, dataset, faces, design, others, seed, Meter())
    trained.method.write(out)
    outcome, votes = trained.outcome, trained.method.description.matcher is not None
    settings = {"shrinkage": outcome.mapping.shrinkage, "factors": outcome.mapping.factors, "share": outcome.share}
    if json:
        about = {"event": "trained", "method": expert.name, "out": str(out), "simulated": dataset.simulated}
        misses = {"unseen": asdict(outcome.unseen), "everyone": asdict(outcome.everyone)}
        figures = {"unseen_people": outcome.unseen.people, "misses": misses, "raised": outcome.raised}
        say_json(about | figures | {"votes": votes, "settings": settings})
        return
    say(f"{out}: {expert.name} on standard, with {', '.join(f'{name} {value:g}' for name, value in settings.items())}.")
    say(f"Thresholds are raised by {outcome.raised - 1:.1%}, so that strangers pass no more often.")
    for each, who in ((outcome.unseen, "unseen people"), (outcome.everyone, "people, each left out of learning")):
        missed = f"{each.after} of {each.pictures:,} pictures, against {each.before} on standard"
        say(f"Missed by face alone: {missed} ({each.people} {who}).")
    if dataset.simulated:
        say("The infrared side is simulated.")
    if not votes:
        warn(f"{expert.name} removes no misses, so it gets no vote. Its score will be logged.")


def _calibrate(fitted: "Fitted", crops: "Crops", dataset: "DataSet", out: Path, json: bool) -> None:
    from appliance.recognition.bundle import Bundle, builtin_path
    from appliance.recognition.networks import Networks
    from appliance_training.export.training import calibrated

    _save(calibrated(fitted, crops, dataset, Networks.load(Bundle.open(builtin_path())).finder), out, json)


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
