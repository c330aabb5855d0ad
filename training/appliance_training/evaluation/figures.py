"""The report's pictures."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from appliance.arrays import Floats, Pixels
from appliance.domain.kinds import SPECTRA
from appliance.recognition.experts import Views
from appliance.recognition.manifest import ExpertEntry
from appliance.recognition.networks import Networks
from appliance.recognition.notes import Notes
from appliance.vision.normalise import EYES_SHAPE, eyes_crop, planes
from appliance_training import metrics
from appliance_training.evaluation.measure import System
from appliance_training.fusion import haar

TICKS = (0.01, 0.1, 1, 5, 20, 50)
EIGENFACES = 10


def det_curves(systems: Mapping[str, System]) -> Figure:
    figure = Figure((7.5, 5), layout="constrained")
    axes = figure.subplots()
    places, edge = norm.ppf(np.divide(TICKS, 100)), (1e-6, 1 - 1e-6)
    for name, system in systems.items():
        curve = metrics.det(system.genuine, system.impostor)
        corners = np.flatnonzero(np.diff(curve.frr, append=2))
        axes.step(*(norm.ppf(rate[corners].clip(*edge)) for rate in (curve.far, curve.frr)), label=name)
    limits = (places[0] - 0.2, places[-1] + 0.3)
    axes.set(xlim=limits, ylim=limits, xlabel="False accepts (%)", ylabel="False rejects (%)")
    axes.set_xticks(places, map(str, TICKS))
    axes.set_yticks(places, map(str, TICKS))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", fontsize="small")
    return figure


def histograms(systems: Mapping[str, System]) -> Figure:
    figure = Figure((7.5, 1.7 * len(systems)), layout="constrained")
    for axes, (name, system) in zip(figure.subplots(len(systems), squeeze=False)[:, 0], systems.items(), strict=True):
        edges = np.histogram_bin_edges(np.concatenate([system.impostor, system.genuine]), 60).tolist()
        for scores, label, colour in ((system.impostor, "strangers", "C3"), (system.genuine, "owners", "C2")):
            axes.hist(scores, edges, density=True, alpha=0.6, label=label, color=colour)
        for point, style in zip(system.points, ("--", ":"), strict=False):
            axes.axvline(point.threshold, color="black", linestyle=style, label=point.name)
        axes.set_title(name, fontsize="medium", loc="left")
        axes.set_yticks([])
        axes.legend(fontsize="x-small")
    return figure


def of_expert(
    expert: ExpertEntry, notes: Notes, networks: Networks, shown: Sequence[Views]
) -> Iterator[tuple[str, Figure]]:
    if notes.basis is not None:
        yield "Eigenfaces", _strips({"": notes.basis[:EIGENFACES].reshape(-1, *EYES_SHAPE)})
    if notes.factor_errors is not None:
        yield "Error by the number of canonical factors", _curve(notes.factor_errors, "Factors", "Mean square error")
    if notes.history is not None:
        yield "The search", _curve(notes.history, "Generation", "Fitness", ("best", "mean"))
    if notes.mask is not None:
        yield "The mask: white is visible, black is thermal", _mask(notes.mask)
    if notes.gains is not None:
        yield "The gains: white counts in full, black not at all", _mask(notes.gains)
    if notes.visible_map is not None:
        yield "The mask as it lies over the face", _strips({"": notes.visible_map[None]}, (0, 1))
    able = [views for views in shown if expert.spectra <= views.keys()]
    if able and notes.basis is not None:
        yield (
            "Fused pictures" if notes.mask is not None else "Synthesised pictures",
            _results(expert, notes, networks, able),
        )


def _results(expert: ExpertEntry, notes: Notes, networks: Networks, shown: Sequence[Views]) -> Figure:
    # A synthesised picture is shown beside the NIR one that it stands for, where there is one.
    spectra = [crop.spectrum for crop in expert.inputs] + ["nir"] * (notes.mask is None)
    rows: dict[str, Pixels] = {
        spectrum: np.array([eyes_crop(views[spectrum].image, views[spectrum].landmarks) for views in shown])
        for spectrum in SPECTRA
        if spectrum in spectra and all(spectrum in views for views in shown)
    }
    inputs = [rows[crop.spectrum] for crop in expert.inputs]
    if notes.mask is not None and notes.mask.size == inputs[0][0].size:
        mixed = notes.mask * haar.forward(inputs[0]) + (1 - notes.mask) * haar.forward(inputs[1])
        rows["fused"] = haar.inverse(mixed)
        if notes.gains is not None:
            rows["with gains"] = haar.inverse(notes.gains * mixed)
    else:
        network = networks.bundle.network(expert.graph)
        vectors = np.vstack([network(*map(planes, crops)) for crops in zip(*inputs, strict=True)])
        rows["synthesised" if notes.mask is None else "fused"] = notes.pictures(vectors)
    return _strips(rows)


def _strips(rows: dict[str, Pixels], levels: tuple[float, float] | None = None) -> Figure:
    columns = max(map(len, rows.values()))
    figure = Figure((0.75 * columns + 0.4, len(rows)), layout="constrained")
    for line, (label, pictures) in zip(figure.subplots(len(rows), columns, squeeze=False), rows.items(), strict=True):
        for axes, picture in zip(line, pictures, strict=True):
            axes.imshow(picture, cmap="gray", clim=levels)
            axes.set(xticks=[], yticks=[])
        line[0].set_ylabel(label, fontsize="small")
    return figure


def _curve(values: Floats, across: str, up: str, labels: Sequence[str] = ()) -> Figure:
    figure = Figure((5, 2.4), layout="constrained")
    axes = figure.subplots()
    lines = axes.plot(values)
    axes.set(xlabel=across, ylabel=up)
    if labels:
        axes.legend(lines, labels)
    return figure


def _mask(mask: Floats) -> Figure:
    wavelet = mask.size == EYES_SHAPE[0] * EYES_SHAPE[1]
    figure = Figure((2.6, 3.2) if wavelet else (7.5, 1), layout="constrained")
    axes = figure.subplots()
    axes.imshow(haar.mosaic(mask) if wavelet else mask[None], cmap="gray", vmin=0, vmax=1, aspect="auto")
    axes.set(yticks=[], xlabel="Haar bands, coarsest at top left" if wavelet else "Eigenfeature")
    return figure
