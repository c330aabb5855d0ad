"""One HTML file that needs nothing beside it."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from html import escape

import numpy as np
from matplotlib.figure import Figure

from appliance.recognition.notes import notes_of
from appliance_training.evaluation import figures
from appliance_training.evaluation.measure import Estimate, Evaluation, System

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; width: 100%; font-size: 0.9rem }
th, td { text-align: left; padding: 0.3rem 0.6rem; border-bottom: 1px solid #ddd }
.warning { border-left: 4px solid #c62a2f; padding-left: 0.8rem }
img { max-width: 100% } figure { margin: 1.5rem 0 } figcaption { color: #555 }
"""
MOST_NAMED = 50


def in_words(estimate: Estimate) -> str:
    spread = estimate.interval
    return f"{100 * estimate.value:.3g}% ({100 * spread.low:.2g} to {100 * spread.high:.2g})" if spread else "none seen"


def summary(evaluation: Evaluation) -> list[str]:
    lost, damaged = len(evaluation.left_out.faceless), len(evaluation.left_out.damaged)
    lines = [
        f"{evaluation.samples:,} samples of {evaluation.people:,} people. Failures to acquire: {lost} "
        f"({lost / evaluation.samples:.2%}), which the rates leave out."
    ]
    if damaged:
        lines.append(f"Damaged pictures, which are left out too: {damaged}.")
    if evaluation.trained_on:
        lines.append(f"{evaluation.trained_on} more people are left out, because a bundle was trained on them.")
    if evaluation.dataset.simulated:
        lines.append("The infrared side of this data set is simulated.")
    return lines


def by_name(evaluations: Sequence[Evaluation]) -> dict[str, System]:
    """Where there are two bundles, each name begins with its bundle's."""
    several = len(evaluations) > 1
    return {f"{each.bundle}: " * several + system.name: system for each in evaluations for system in each.systems}


def verdicts(evaluations: Sequence[Evaluation]) -> list[str]:
    """One for each threshold at which strangers passed more often than the risk allows."""
    lines = [
        f"Too many strangers pass: {name}, {point.name}, accepted {_percent(point.far.value)} of their claims, "
        f"and the risk allows {_percent(point.allowed)}."
        for name, system in by_name(evaluations).items()
        for point in system.points
        if point.too_loose
    ]
    advice = (
        "Check that no person is listed under two names. If none is, lower risk and claim_risk under [recognition] at "
        "a door with this camera; --risk and --claim-risk show the effect here."
    )
    return [*lines, advice] if lines else []


def tables(evaluations: Sequence[Evaluation]) -> Iterator[tuple[str, Sequence[str], list[Sequence[str]]]]:
    """The rates at the door's thresholds, overall and by condition: a title, a header and rows for each."""
    systems = by_name(evaluations).items()
    overall: list[Sequence[str]] = [
        (name, point.name, f"{point.threshold:.3f}", _percent(point.allowed), in_words(point.far), in_words(point.frr))
        for name, system in systems
        for point in system.points
    ]
    parts: list[Sequence[str]] = [
        (
            part.name,
            name,
            str(part.pictures),
            _share(part.equal_error),
            point.name,
            in_words(point.far),
            in_words(point.frr),
        )
        for name, system in systems
        for part in system.parts
        for point in part.points
    ]
    rates = ("False accepts", "False rejects")
    if overall:
        yield "At the door's thresholds", ("Experts", "Use", "Threshold", "Risk allows", *rates), overall
    if parts:
        parts.sort(key=lambda row: (row[0].endswith("glasses"), row[0], row[4]))
        yield "By light and glasses", ("Condition", "Experts", "Pictures", "Equal error", "Use", *rates), parts


def render(evaluations: Sequence[Evaluation]) -> str:
    names = " and ".join(each.bundle for each in evaluations)
    title = escape(f"{names} on {evaluations[0].dataset.source.absolute().name}")
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    body = "\n".join(_body(evaluations))
    return f'<!doctype html><html lang="en">{head}<style>{STYLE}</style><h1>{title}</h1>\n{body}</html>\n'


def _body(evaluations: Sequence[Evaluation]) -> Iterator[str]:
    systems = by_name(evaluations)
    yield from (f'<p class="warning">{escape(line)}</p>' for line in verdicts(evaluations))
    for each in evaluations:
        design = each.networks.bundle.design
        about = [f"{design.origin}.", *["It was trained partly on a simulated spectrum."] * design.simulated]
        yield f"<p><b>{escape(each.bundle)}:</b> {escape(' '.join([*about, *summary(each)]))}</p>"
    yield "<h2>Error rates</h2><p>Of single pictures. In brackets, the 95% interval from resampling people.</p>"
    yield _table(
        ("Experts", "True claims", "False claims", "Equal error", "Accuracy on pairs"),
        (
            (
                name,
                f"{len(each.genuine):,}",
                f"{len(each.impostor):,}",
                in_words(each.equal_error),
                _share(each.accuracy),
            )
            for name, each in systems.items()
        ),
    )
    for title, header, rows in tables(evaluations):
        yield f"<h2>{escape(title)}</h2>{_table(header, rows)}"
    yield _figure("DET curves. A system that makes too few errors lies outside the plot.", figures.det_curves(systems))
    yield _figure("Scores", figures.histograms(systems))
    for each in evaluations:
        yield from _details(each, f"{each.bundle}: " * (len(evaluations) > 1))
    if damaged := evaluations[0].left_out.damaged:
        yield "<h2>Damaged pictures</h2>" + _table(("File and fault",), ((line,) for line in damaged[:MOST_NAMED]))


def _details(evaluation: Evaluation, prefix: str) -> Iterator[str]:
    networks = evaluation.networks
    notes = notes_of(networks.bundle)
    for expert in (expert for expert in networks.bundle.design.experts if expert.name in notes):
        if made := [
            _figure(*each) for each in figures.of_expert(expert, notes[expert.name], networks, evaluation.shown)
        ]:
            yield from (f"<h2>{escape(prefix + expert.name)}</h2>", *made)
    if failures := evaluation.left_out.faceless[:MOST_NAMED]:
        yield f"<h2>{escape(prefix)}Failures to acquire</h2>"
        yield _table(("Person", "File"), ((each.person, each.path.name) for each in failures))


def _percent(share: float) -> str:
    return f"{np.format_float_positional(100 * share, 2, fractional=False, trim='-')}%"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.2%}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + line("th", header) + "".join(line("td", row) for row in rows) + "</table>"


def _figure(caption: str, figure: Figure) -> str:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    source = "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()
    return f'<figure><img alt="{escape(caption)}" src="{source}"><figcaption>{escape(caption)}</figcaption></figure>'
