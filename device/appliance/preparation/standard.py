"""Preparing the published networks for this processor, and packing them as the `standard` bundle."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from appliance.arrays import Floats
from appliance.domain.checked import Checked
from appliance.domain.errors import ApplianceError
from appliance.preparation import hub
from appliance.preparation.chain import INNER_LAYER, Layer, add_activations, read_chain, write_floats
from appliance.preparation.detector import drop_idle_blocks, free_detector, merge_heads
from appliance.preparation.quantise import round_projection, write_integers
from appliance.preparation.rewrite import Graph, fold_weights, pad_channels, rewrite_prelu
from appliance.recognition import selftest
from appliance.recognition.bundle import Bundle, write_bundle
from appliance.recognition.manifest import (
    CropEntry,
    Design,
    DetectorEntry,
    ExpertEntry,
    LivenessEntry,
    Matcher,
)
from appliance.runtime import Network

Precision: TypeAlias = Literal["float", "int8"]
EXACT, ROUNDED = 1e-3, 0.03
CLEAR_GAIN = 1.1  # A near tie goes to the usual form, so that like boards get the same bundle.
LEAST_INT8_COSINE = 0.9  # On test patterns, which stray further than faces do.
LIVENESS = ((hub.MINIFASNET_V2, 2.7), (hub.MINIFASNET_V1SE, 4.0))
EXPERTS = (
    ExpertEntry(name="sface", graph="sface.onnx", inputs=(CropEntry(spectrum="visible", kind="arcface"),)),
    ExpertEntry(name="sface_nir", graph="sface.onnx", inputs=(CropEntry(spectrum="nir", kind="arcface"),)),
)


class Tuning(Checked):
    """What `appliance train standard` learns, shipped as exports/standard.json."""

    centre: tuple[float, ...]  # Taken from every vector, since what all faces share tells none apart.
    reaches: tuple[tuple[float, ...], ...]
    matchers: tuple[Matcher, ...]

    @classmethod
    def shipped(cls) -> "Tuning":
        return cls.model_validate_json((files("appliance_exports") / "standard.json").read_bytes())


@dataclass(frozen=True)
class Sources:
    """The published networks from which the standard bundle is built."""

    yunet: bytes
    sface: bytes
    liveness: tuple[bytes, ...]
    no_liveness_because: str | None = None

    @classmethod
    def obtain(cls, folder: Path | None, progress: hub.Progress | None = None) -> "Sources":
        yunet, sface = (hub.obtain(network, folder, progress) for network in (hub.YUNET, hub.SFACE))
        try:
            return cls(yunet, sface, tuple(hub.obtain(network, folder, progress) for network, _ in LIVENESS))
        except hub.NetworkUnavailable as error:
            return cls(yunet, sface, (), str(error))


def build_standard(path: Path, sources: Sources, tuning: Tuning, precision: Precision | None = None) -> Bundle:
    """With no `precision`, the face network takes whichever form is faster here."""
    forms = face_forms(sources.sface, np.array(tuning.centre), [np.array(each) for each in tuning.reaches])
    precision = precision or _faster(forms)
    graphs = {"yunet.onnx": prepare_detector(sources.yunet), "sface.onnx": forms[precision]}
    liveness = []
    for source, (network, grow) in zip(sources.liveness, LIVENESS, strict=False):
        graphs[network.name] = _prepare_liveness(source, network.name)
        liveness.append(LivenessEntry(graph=network.name, grow=grow))
    design = Design(
        name="standard",
        origin=f"YuNet and SFace ({precision}) from OpenCV Zoo" + (", MiniFASNet from Minivision" * bool(liveness)),
        licence="MIT (YuNet) and Apache-2.0 (SFace, MiniFASNet)",
        detector=DetectorEntry(kind="yunet", graph="yunet.onnx"),
        liveness=tuple(liveness),
        experts=EXPERTS,
        matchers=tuning.matchers,
    )
    return write_bundle(path, design, graphs)


def prepare_detector(source: bytes) -> bytes:
    graph = Graph(source)
    drop_idle_blocks(graph)
    free_detector(graph)
    return _rewritten(graph.serialise(), hub.YUNET.name, fold_weights, merge_heads)


def _prepare_liveness(source: bytes, name: str) -> bytes:
    """The publisher's exports differ in layout. One that the rewrites do not fit runs as it is, only slower."""
    try:
        return _fastest(_rewritten(source, name, pad_channels, rewrite_prelu), source)
    except Exception:  # onnxruntime's errors share no base class.
        return source


def face_chain(source: bytes) -> tuple[Graph, list[Layer]]:
    graph = Graph(source)
    fold_weights(graph)
    return graph, read_chain(graph)


def face_forms(source: bytes, centre: Floats, reaches: Sequence[Floats]) -> dict[Precision, bytes]:
    """SFace less `centre`, in floats and in integers. Templates from either serve for both."""
    graph, layers = face_chain(source)
    layers[-1] = replace(layers[-1], bias=layers[-1].bias - centre)
    write_floats(graph, layers)
    round_projection(graph)
    add_activations(graph, f"out_{INNER_LAYER}")
    plain = graph.serialise()
    rewrite_prelu(graph)
    floats = _fastest(graph.serialise(), plain)
    published = Network(Graph(source).serialise())
    _check_same(hub.SFACE.name, selftest.outputs(Network(floats)) + centre, selftest.outputs(published), ROUNDED)
    write_integers(graph, layers, reaches)
    return {"float": floats, "int8": graph.serialise()}


def _rewritten(source: bytes, name: str, *rewrites: Callable[[Graph], None]) -> bytes:
    graph = Graph(source)
    for rewrite in rewrites:
        rewrite(graph)
    prepared = graph.serialise()
    _check_same(name, selftest.outputs(Network(prepared)), selftest.outputs(Network(source)))
    return prepared


def _check_same(name: str, actual: Floats, expected: Floats, tolerance: float = EXACT) -> None:
    if not selftest.agrees(actual, expected, tolerance):
        raise ApplianceError(f"{name} gives other outputs once prepared: this onnxruntime cannot be trusted with it")


def _faster(forms: dict[Precision, bytes]) -> Precision:
    exact, rounded = (selftest.outputs(Network(forms[precision])) for precision in ("float", "int8"))
    cosines = (exact * rounded).sum(axis=1) / np.linalg.norm(exact, axis=1) / np.linalg.norm(rounded, axis=1)
    faithful = cosines.min() >= LEAST_INT8_COSINE
    return "int8" if faithful and _fastest(forms["float"], forms["int8"]) is forms["int8"] else "float"


def _fastest(usual: bytes, other: bytes) -> bytes:
    """Of two forms of one network. What helps on x86 may not on Arm, so each board times them itself."""
    return other if CLEAR_GAIN * _best_time(Network(other)) < _best_time(Network(usual)) else usual


def _best_time(network: Network) -> float:
    crop = selftest.pattern(network.input_shapes[0], 0)
    times = []
    for _ in range(5):
        start = time.thread_time()
        network(crop)
        times.append(time.thread_time() - start)
    return min(times)
