"""`appliance reproduce`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import ModelsOption
from appliance.cli.output import JsonOption
from appliance.domain.errors import ApplianceError
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import (
    DataSetArgument,
    EyesOption,
    Features,
    JobsOption,
    OnOption,
    PatternOption,
    QuickOption,
    SchedulerOption,
    SeedOption,
)

app = typer.Typer(
    help="Run the papers' experiments.\n\nExample: appliance reproduce synthesis yale-b", no_args_is_help=True
)


class Part(StrEnum):
    """The two halves of the fusion experiment."""

    table = "table"
    door = "door"


@app.command()
def synthesis(
    source: DataSetArgument,
    test_on: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Learn on all of the pairs, and verify the people of this visible set."),
    ] = None,
    splits: Annotated[int, typer.Option(min=1, max=1000, help="Random splits of the people to average.")] = 10,
    seed: SeedOption = 0,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    json: JsonOption = False,
) -> None:
    """Verify with visible and synthesised NIR scores, and print the paper's tables beside ours.

    Example: appliance reproduce synthesis yale-b
    """
    from appliance_training.cli.loading import paired_crops, visible_crops
    from appliance_training.experiments import tables
    from appliance_training.experiments.synthesis import reproduce_synthesis

    pairs = paired_crops(source, "nir", patterns, eyes)
    tested = visible_crops(test_on) if test_on else None
    result = reproduce_synthesis(pairs, splits, tested, Meter(), seed)
    (tables.synthesis_json if json else tables.synthesis_text)(result, pairs.simulated)


@app.command()
def fusion(
    source: DataSetArgument,
    quick: QuickOption = False,
    only: Annotated[
        Part | None, typer.Option(help="Only the paper's table, or only one mask for unseen people.")
    ] = None,
    on: OnOption = Features.pixels,
    splits: Annotated[
        int | None, typer.Option(min=1, max=30, help="Splits of the probes and people. [default: 3, or 1 if quick]")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=30, help="Searches for each split. [default: 3, or 1 if quick]")
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    seed: SeedOption = 0,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Identify with fused visible and thermal pictures, and print the paper's table beside ours.

    With `--on standard`, fuse the network's vectors of visible and NIR pictures instead.

    The full run takes hours on one core. If it is interrupted, the same command resumes it.

    Example: appliance reproduce fusion yale-b --quick
    """
    from appliance_training.cli.loading import paired_crops, paired_vectors
    from appliance_training.deep.fusion import VectorFusion
    from appliance_training.experiments import tables
    from appliance_training.experiments.fusion import FUSIONS, reproduce_fusion
    from appliance_training.experiments.unseen import measure_on_unseen
    from appliance_training.fusion.door import DoorStudy
    from appliance_training.fusion.genetic import PAPER, QUICK
    from appliance_training.fusion.runner import Runner

    deep = on is Features.standard
    if deep and only is Part.table:
        raise ApplianceError("the paper's table is of visible and thermal pixels: leave out --on or --only")
    pairs = paired_vectors(source, patterns, eyes, models) if deep else paired_crops(source, "thermal", patterns, eyes)
    settings, repeats = (QUICK, 1) if quick else (PAPER, 3)
    runner = Runner(jobs or -1, scheduler, progress=Meter())
    runs = settings, range(seed, seed + (splits or repeats)), range(seed, seed + (seeds or repeats)), runner
    if only is not Part.table:
        DoorStudy.of(pairs)  # Too few people are reported now, and not after the table's hours.
    with runner.keeping_checkpoints():
        table = None if deep or only is Part.door else reproduce_fusion(pairs, *runs)
        unseen = None if only is Part.table else measure_on_unseen(pairs, (VectorFusion,) if deep else FUSIONS, *runs)
    (tables.fusion_json if json else tables.fusion_text)(table, unseen, pairs.simulated)
