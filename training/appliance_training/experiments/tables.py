"""The experiments' results beside the papers', as text and as JSON Lines. All figures are percentages."""

from collections.abc import Sequence

import numpy as np

from appliance.cli.output import say, say_json, say_table
from appliance_training.experiments import published
from appliance_training.experiments.fusion import METHODS, FusionResult
from appliance_training.experiments.synthesis import CONFIGURATIONS, SYSTEMS, SynthesisResult
from appliance_training.experiments.unseen import UnseenResult
from appliance_training.fusion.door import Measure

SIMULATED = "The infrared side is simulated from visible pictures: these figures say nothing of a real camera."


def _percent(share: float | np.floating) -> float:
    return round(100 * float(share), 2)


def _beside(ours: float, paper: float | None) -> str:
    return f"{ours:5.1f}" if paper is None else f"{ours:5.1f} ({paper:g})"


def _errors(result: SynthesisResult, configuration: int, system: str) -> list[float]:
    mean = result.mean(configuration, system)
    return [_percent(rate) for part in (mean.evaluation, mean.test) for rate in (part.far, part.frr, part.hter)]


def synthesis_json(result: SynthesisResult, simulated: bool) -> None:
    for number, system in result.outcomes:
        errors, paper = _errors(result, number, system), published.SYNTHESIS.get((number, system))
        parts = {"evaluation": errors[:3], "test": errors[3:]}
        say_json(
            {"event": "errors", "configuration": number, "system": system, "simulated": simulated}
            | {name: dict(zip(("far", "frr", "hter"), rates, strict=True)) for name, rates in parts.items()}
            | {"paper_hter": paper[-1] if paper else None}
        )
    hter = {system: _percent(result.hter(system)) for system in SYSTEMS}
    say_json({"event": "summary", "simulated": simulated, "splits": result.splits, "hter": hter})


def synthesis_text(result: SynthesisResult, simulated: bool) -> None:
    mapping, (clients, evaluation, test) = result.mapping, result.roles
    say(f"Means over {result.splits} splits. In each, {result.learners} people teach the mapping, and others are")
    say(f"the clients ({clients}), the evaluation impostors ({evaluation}) and the test impostors ({test}).")
    sizes = f"{len(mapping.source_.components_)} visible and {len(mapping.target_.components_)} NIR eigenfaces"
    say(f"The last split kept {sizes}, and {mapping.factors_} factors.")
    for number in CONFIGURATIONS:
        say("")
        say(f"Configuration {number}: errors in %, with the paper's on XM2VTS in brackets")
        rows = []
        for system in SYSTEMS:
            ours, paper = _errors(result, number, system), published.SYNTHESIS.get((number, system), ())
            rows.append([system, *map(_beside, ours, [*[None] * (len(ours) - len(paper)), *paper])])
        say_table(["", *(f"{part} {rate}" for part in ("eval.", "test") for rate in ("FAR", "FRR", "HTER"))], rows)
    say("")
    visible = result.hter("visible")
    say(f"Test HTER over both configurations: visible {visible:.1%}")
    for system in ("synthesised", "average", "svm"):
        change = f", a change of {result.hter(system) / visible - 1:+.0%}" if visible else ""
        say(f"  {system} {result.hter(system):.1%}{change}")
    if simulated:
        say(SIMULATED)


def _measured(measures: Sequence[Measure]) -> dict[str, float]:
    return {name: _percent(np.mean([getattr(each, name) for each in measures])) for name in ("rank1", "equal_error")}


def fusion_json(table: FusionResult | None, unseen: UnseenResult | None, simulated: bool) -> None:
    def line(event: str, **fields: object) -> None:
        say_json({"event": event, "simulated": simulated} | fields)

    for cell in table.cells if table else ():
        line(
            "cell",
            gallery=cell.gallery,
            probes=cell.probes,
            rank1={method: _percent(np.mean(runs)) for method, runs in cell.runs.items()},
            deviation={method: _percent(np.std(runs)) for method, runs in cell.runs.items()},
            paper=dict(zip(published.FUSION_METHODS, published.FUSION[cell.gallery, cell.probes], strict=True)),
        )
    if unseen:
        for (method, variant), measure in unseen.validation.items():
            line("validation", method=method, variant=variant, **_measured([measure]))
        for (method, variant), measures in unseen.tests.items():
            runs = [_measured([each]) for each in measures]
            line("door", method=method, distance="cosine", variant=variant, test=_measured(measures), runs=runs)
    if table:
        line("summary", rank1={method: _percent(table.mean(method)) for method in METHODS})


def fusion_text(table: FusionResult | None, unseen: UnseenResult | None, simulated: bool) -> None:
    if table:
        _cells_text(table)
    if unseen:
        _unseen_text(unseen)
    if simulated:
        say(SIMULATED)


def _cells_text(result: FusionResult) -> None:
    def row(names: Sequence[str], ours: Sequence[float], paper: Sequence[float]) -> list[str]:
        return [*names, *map(_beside, ours, [*paper, None, None])]

    settings, runs = result.settings, len(result.cells[0].runs["wavelet"])
    say(f"Population {settings.population}, {settings.generations} generations; searches for each cell: {runs}.")
    say("Rank-1 on test probes in %, with the paper's on Equinox in brackets.")
    say("L: lateral light. F: frontal light. G: glasses. nG: none.")
    say("maximum: the larger coefficient wins. constant: the best blend with one share for all coefficients.")
    papers = [published.FUSION[cell.gallery, cell.probes] for cell in result.cells]
    rows = [
        row((cell.gallery, cell.probes), [_percent(np.mean(cell.runs[method])) for method in METHODS], paper)
        for cell, paper in zip(result.cells, papers, strict=True)
    ]
    means = [_percent(result.mean(method)) for method in METHODS]
    say_table(["gallery", "probes", *METHODS], [*rows, row(("mean", ""), means, np.mean(papers, 0).round(1).tolist())])
    say("")


def _unseen_text(result: UnseenResult) -> None:
    def cells(measures: Sequence[Measure]) -> list[str]:
        return [f"{value:5.1f}" for value in _measured(measures).values()]

    search, validation, test = result.people
    variants = list(dict.fromkeys(variant for _, variant in result.validation))
    say(f"One mask for all conditions, searched on {search} people. Rank-1 in % on {validation} others, first split:")
    rows = [[method, *(cells([result.validation[method, each]])[0] for each in variants)] for method in result.shares]
    say_table(["fusion", *variants], rows)
    say("")
    say(f"In % on the {test} test people of each split, as the mean of all runs, by cosine:")
    rows = [
        [*names, str(len(runs)), *cells(runs), f"{max(_percent(each.equal_error) for each in runs):5.1f}"]
        for names, runs in result.tests.items()
    ]
    say_table(["method", "mask", "runs", "rank-1", "equal error", "its worst"], rows)
    for method, shares in result.shares.items():
        say(f"The best constant for {method} was {', '.join(f'{share:.0%}' for share in shares)} visible.")
