"""`appliance reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.output import JsonOption
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import (
    DataSetArgument,
    EyesOption,
    JobsOption,
    PatternOption,
    QuickOption,
    SchedulerOption,
)

app = typer.Typer(
    help="Run the papers' experiments.\n\nExample: appliance reproduce synthesis yale-b", no_args_is_help=True
)


@app.command()
def synthesis(
    source: DataSetArgument,
    test_on: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Learn on all of the pairs, and verify the people of this visible set."),
    ] = None,
    splits: Annotated[int, typer.Option(min=1, max=1000, help="Random splits of the people to average.")] = 10,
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
    result = reproduce_synthesis(pairs, splits, tested, Meter())
    (tables.synthesis_json if json else tables.synthesis_text)(result, pairs.simulated)


@app.command()
def fusion(
    source: DataSetArgument,
    quick: QuickOption = False,
    splits: Annotated[
        int | None, typer.Option(min=1, max=30, help="Splits of each cell's probes. [default: 3, or 1 if quick]")
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, max=30, help="Searches for each split. [default: 3, or 1 if quick]")
    ] = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    json: JsonOption = False,
) -> None:
    """Identify with fused visible and thermal pictures, and print the paper's table beside ours.

    The full run takes hours on one core. If it is interrupted, the same command resumes it.

    Example: appliance reproduce fusion yale-b --quick
    """
    from appliance_training.cli.loading import paired_crops
    from appliance_training.experiments import tables
    from appliance_training.experiments.fusion import reproduce_fusion
    from appliance_training.fusion.genetic import PAPER, QUICK
    from appliance_training.fusion.runner import Runner

    pairs = paired_crops(source, "thermal", patterns, eyes)
    settings, repeats = (QUICK, 1) if quick else (PAPER, 3)
    runner = Runner(jobs or -1, scheduler, progress=Meter())
    result = reproduce_fusion(pairs, settings, splits or repeats, seeds or repeats, runner)
    (tables.fusion_json if json else tables.fusion_text)(result, pairs.simulated)
