"""`appliance export` and `appliance evaluate`."""

from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from appliance.cli.options import ModelsOption
from appliance.cli.output import JsonOption, say, say_json, warn
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import Base, EyesOption, OutOption, PatternOption


class RuleName(StrEnum):
    """The rules for fusing scores that `export` offers."""

    svm = "svm"
    average = "average"
    max = "max"
    min = "min"
    product = "product"


def export(
    files: Annotated[list[Path], typer.Argument(help="Files from `appliance train`.")],
    out: OutOption,
    base: Annotated[Base, typer.Option(help="Whose detector, liveness and experts to keep.")] = Base.builtin,
    rule: Annotated[
        RuleName | None, typer.Option(help="Always fuse scores so. By default an SVM does, where that helps.")
    ] = None,
    alone: Annotated[bool, typer.Option("--alone", help="Leave out the base's experts.")] = False,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Fold trained methods into a bundle for the door.

    Example: appliance export synthesis.method wavelet.method --base standard --out door.bundle
    """
    from appliance.app.models.choice import chosen_bundle
    from appliance_training.export import assemble
    from appliance_training.export.method import Method

    methods = [Method.read(file) for file in files]
    chosen = None if rule is None else "weighted" if rule is RuleName.svm else rule.value
    with chosen_bundle(base.value, models) as choice:
        if choice.warning:
            warn(choice.warning)
        bundle = assemble.export(methods, choice.networks.bundle, out, chosen, alone, warn if json else say)  # type: ignore[arg-type]
    size, simulated = out.stat().st_size, bundle.design.simulated
    if json:
        say_json({"event": "exported", "out": str(out), "bytes": size, "simulated": simulated})
    else:
        say(f"Wrote {out} ({size / 1e6:.1f} MB) on the {base} base." + " Parts are simulated." * simulated)
        say(f"At the door: appliance models install {out}")


def evaluate(
    bundle: Annotated[str, typer.Argument(help="A bundle's file, or standard, or builtin.")],
    source: Annotated[Path, typer.Argument(metavar="DATASET", help="A data set, or an LFW pairs.txt.")],
    out: OutOption = Path("report.html"),
    photos: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The people's folders, for a list of pairs.")
    ] = None,
    patterns: PatternOption = None,
    eyes: EyesOption = None,
    models: ModelsOption = None,
    json: JsonOption = False,
) -> None:
    """Measure a bundle through the door's own code, and write a report.

    Example: appliance evaluate standard lfw/pairs.txt --out report.html
    """
    from appliance.app.models.choice import chosen_bundle
    from appliance.files import write_whole
    from appliance_training.cli.loading import data_set
    from appliance_training.evaluation import measure, report
    from appliance_training.evaluation.pairs import read_pairs

    given = read_pairs(source, photos) if source.suffix.lower() == ".txt" else data_set(source, patterns, eyes)
    with chosen_bundle(bundle, models) as choice:
        evaluation = measure.evaluate(choice.networks, given, Meter())
        write_whole(out, report.render(evaluation, choice.networks).encode())
    for system in evaluation.systems:
        if json:
            rates = {"equal_error": asdict(system.equal_error), "points": [asdict(each) for each in system.points]}
            say_json({"event": "system", "experts": system.name, "accuracy": system.accuracy, **rates})
        else:
            accuracy = "" if system.accuracy is None else f", accuracy {system.accuracy:.2%}"
            say(f"{system.name}: equal error {report.in_words(system.equal_error)}{accuracy}")
    if json:
        counts = {"people": evaluation.people, "samples": evaluation.samples, "unacquired": len(evaluation.unacquired)}
        say_json({"event": "summary", "out": str(out), "simulated": evaluation.dataset.simulated, **counts})
    else:
        say(" ".join([*report.summary(evaluation), f"Wrote {out}."]))
