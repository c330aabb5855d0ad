"""One HTML file that needs nothing beside it."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from html import escape

from matplotlib.figure import Figure

from appliance.recognition.networks import Networks
from appliance_training.evaluation import figures
from appliance_training.evaluation.measure import Estimate, Evaluation
from appliance_training.export.notes import notes_of

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem; color: #222 }
table { border-collapse: collapse; width: 100%; font-size: 0.9rem }
th, td { text-align: left; padding: 0.3rem 0.6rem; border-bottom: 1px solid #ddd }
img { max-width: 100% } figure { margin: 1.5rem 0 } figcaption { color: #555 }
"""
MOST_NAMED = 50


def in_words(estimate: Estimate) -> str:
    spread = estimate.interval
    return f"{100 * estimate.value:.3g}% ({100 * spread.low:.2g} to {100 * spread.high:.2g})" if spread else "none seen"


def summary(evaluation: Evaluation) -> list[str]:
    lost = len(evaluation.unacquired)
    lines = [
        f"{evaluation.samples:,} samples of {evaluation.people:,} people. Failures to acquire: {lost} "
        f"({lost / evaluation.samples:.2%}), which the rates leave out."
    ]
    if evaluation.trained_on:
        lines.append(f"{evaluation.trained_on} more people are left out, because the bundle was trained on them.")
    if evaluation.dataset.simulated:
        lines.append("The infrared side of this data set is simulated.")
    return lines


def render(evaluation: Evaluation, networks: Networks) -> str:
    title = escape(f"{networks.bundle.design.name} on {evaluation.dataset.source.absolute().name}")
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
    body = "\n".join(_body(evaluation, networks))
    return f'<!doctype html><html lang="en">{head}<style>{STYLE}</style><h1>{title}</h1>\n{body}</html>\n'


def _body(evaluation: Evaluation, networks: Networks) -> Iterator[str]:
    design, systems = networks.bundle.design, evaluation.systems
    about = [f"{design.origin}.", *["The bundle was trained partly on a simulated spectrum."] * design.simulated]
    yield from (f"<p>{escape(line)}</p>" for line in (*summary(evaluation), *about))
    yield "<h2>Error rates</h2><p>Of single pictures. In brackets, the 95% interval from resampling people.</p>"
    yield _table(
        ("Experts", "True claims", "False claims", "Equal error", "Accuracy on pairs"),
        (
            (
                each.name,
                f"{len(each.genuine):,}",
                f"{len(each.impostor):,}",
                in_words(each.equal_error),
                _share(each.accuracy),
            )
            for each in systems
        ),
    )
    yield "<h2>At the door's thresholds</h2>"
    yield _table(
        ("Experts", "Use", "Threshold", "False accepts", "False rejects"),
        (
            (each.name, point.name, f"{point.threshold:.3f}", in_words(point.far), in_words(point.frr))
            for each in systems
            for point in each.points
        ),
    )
    yield _figure("DET curves. A system that makes too few errors lies outside the plot.", figures.det_curves(systems))
    yield _figure("Scores", figures.histograms(systems))
    notes = notes_of(networks.bundle)
    for expert in (expert for expert in design.experts if expert.name in notes):
        yield f"<h2>{escape(expert.name)}</h2>"
        yield from (
            _figure(*made) for made in figures.of_expert(expert, notes[expert.name], networks, evaluation.shown)
        )
    if evaluation.unacquired:
        yield "<h2>Failures to acquire</h2>"
        failures = evaluation.unacquired[:MOST_NAMED]
        yield _table(("Person", "File"), ((each.person, next(iter(each.paths.values())).name) for each in failures))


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
