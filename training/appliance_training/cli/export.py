"""`appliance export` and `appliance evaluate`."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from appliance.cli.options import ModelsOption
from appliance.cli.output import JsonOption, say, say_json, say_table, warn
from appliance.domain.errors import ApplianceError, describe_invalid
from appliance_training.cli.meter import Meter
from appliance_training.cli.options import Base, EyesOption, OutOption, PatternOption, SeedOption, writable

if TYPE_CHECKING:
    from appliance_training.evaluation.measure import Evaluation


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
    against: Annotated[
        str | None, typer.Option(metavar="BUNDLE", help="A second bundle, to measure on the same people.")
    ] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", callback=writable, help="Also write every score, as CSV.")
    ] = None,
    risk: Annotated[float | None, typer.Option(help="As risk under [recognition]. [default: 0.001]")] = None,
    claim_risk: Annotated[float | None, typer.Option(help="As claim_risk there. [default: the bundle's]")] = None,
    seed: SeedOption = 0,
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
    from pydantic import ValidationError

    from appliance.app.models.choice import chosen_bundle
    from appliance.config.faces import RecognitionConfig
    from appliance.files import write_whole
    from appliance_training.cli.loading import data_set, report_left_out
    from appliance_training.datasets.faces import LeftOut
    from appliance_training.evaluation import measure, report
    from appliance_training.evaluation.pairs import read_pairs
    from appliance_training.evaluation.scores import write_scores

    try:
        risks = RecognitionConfig(claim_risk=claim_risk, **({} if risk is None else {"risk": risk}))
    except ValidationError as error:
        raise ApplianceError(f"--{describe_invalid(error).replace('_', '-')}") from error
    given = read_pairs(source, photos) if source.suffix.lower() == ".txt" else data_set(source, patterns, eyes)
    with ExitStack() as stack:
        bundles = [
            stack.enter_context(chosen_bundle(name, models)).networks for name in filter(None, (bundle, against))
        ]
        evaluations = measure.evaluate(bundles, given, risks, seed, Meter())
        write_whole(out, report.render(evaluations).encode(errors="backslashreplace"))
    if scores:
        write_scores(scores, evaluations)
    report_left_out(LeftOut(damaged=evaluations[0].left_out.damaged))
    (_evaluation_json if json else _evaluation_text)(evaluations, out)
    for line in report.verdicts(evaluations):
        warn(line)


def _evaluation_text(evaluations: "Sequence[Evaluation]", out: Path) -> None:
    from appliance_training.evaluation import report

    for name, system in report.by_name(evaluations).items():
        accuracy = "" if system.accuracy is None else f", accuracy {system.accuracy:.2%}"
        say(f"{name}: equal error {report.in_words(system.equal_error)}{accuracy}")
    for title, header, rows in report.tables(evaluations):
        say("")
        say(f"{title}:")
        say_table(header, rows)
    say("")
    for each in evaluations:
        say(f"{each.bundle}: " * (len(evaluations) > 1) + " ".join(report.summary(each)))
    say(f"Wrote {out}.")


def _evaluation_json(evaluations: "Sequence[Evaluation]", out: Path) -> None:
    for each, system in [(one, system) for one in evaluations for system in one.systems]:
        about = {"event": "system", "bundle": each.bundle, "experts": system.name, "accuracy": system.accuracy}
        rates = {"equal_error": asdict(system.equal_error), "points": list(map(asdict, system.points))}
        say_json(about | rates | {"conditions": list(map(asdict, system.parts))})
    for each in reversed(evaluations):  # The last line is of the bundle that was named first.
        about = {"event": "summary", "bundle": each.bundle, "out": str(out), "simulated": each.dataset.simulated}
        counts = {"people": each.people, "samples": each.samples, "unacquired": len(each.left_out.faceless)}
        loose = any(point.too_loose for system in each.systems for point in system.points)
        say_json(about | counts | {"damaged": each.left_out.damaged, "exceeds_risk": loose})
