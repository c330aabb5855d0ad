"""The appliance against its peers: the same frames, the same single core, and turn by turn."""

import os
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import numpy as np
from harness import Site, data, models, new_site, people_in, row
from peers import Dlib, Zoo
from threadpoolctl import threadpool_limits

from appliance.capture.recording import Recording
from appliance.preparation.standard import Precision, Sources, Tuning, build_standard
from appliance.recognition.bundle import Bundle
from appliance.recognition.experts import View
from appliance.recognition.gallery import Gallery
from appliance.recognition.networks import Networks
from appliance.vision.normalise import arcface_crop
from appliance.vision.quality import Quality

ENROLLED = 100


def medians(contenders: Mapping[str, Callable[[Any], object]], inputs: Sequence[Any]) -> dict[str, float]:
    """Milliseconds for each input. Each runs a few in a row, so that none is timed on another's cold cache."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for start in range(0, len(inputs), 10):
        for name, work in contenders.items():
            for each in inputs[start : start + 10]:
                began = time.perf_counter()
                # A frame in which no face was found costs less, and is not counted.
                if work(each) is not None:
                    times[name].append(1000 * (time.perf_counter() - began))
    return {name: statistics.median(taken) for name, taken in times.items()}


def against(work: str, ours: float, peer: str, theirs: float, target: float) -> None:
    figure = f"{theirs / ours:.1f}x ({ours:.1f} ms against {theirs:.1f})"
    row(f"{work}, against {peer}", figure, f"{target:g}x", theirs / ours >= target)


def scoring(peer: Zoo | Dlib) -> Callable[[Any], object]:
    known = np.random.default_rng(0).normal(size=(ENROLLED, 128)).astype(np.float32)
    return lambda image: None if (vector := peer.vector(image)) is None else (known @ vector).max()


def frames(networks: Networks, images: Sequence[Any]) -> None:
    gallery = Gallery(networks.bundle.design, 1e-3)
    for person, vector in enumerate(np.random.default_rng(0).normal(size=(ENROLLED, 128))):
        gallery.put(person, {"sface": vector})

    def ours(image: Any) -> object:
        """From nothing each time: no help from tracking."""
        found = networks.finder.in_frame(image, 48)
        if found is None or Quality.of(found).flaw(48):
            return None
        return gallery.best(networks.experts.describe({"visible": View(image, found.face.landmarks)}))

    targets = {"Zoo as documented": (Zoo(), 5), "Zoo tuned": (Zoo(reduce=2), 3.5)}
    contenders = {"ours": ours} | {name: scoring(peer) for name, (peer, _) in targets.items()}
    clips = sorted((data() / "clips").glob("*/*"))
    distant = [frame.image for clip in clips for frame in islice(Recording(clip).frames(), 0, 60, 10)]
    for work, inputs in (("640x480 frame to match score", images), ("The same for a distant face", distant)):
        taken = medians(contenders, inputs)
        for name, (_, target) in targets.items():
            against(work, taken["ours"], name, taken[name], target)
    sizes = [(image, cv2.resize(image[60:420], (1920, 1080))) for image in images]
    taken = medians({"small": lambda pair: ours(pair[0]), "large": lambda pair: ours(pair[1])}, sizes)
    growth = taken["large"] / taken["small"]
    row("At 1080p, with 6.75 times the pixels", f"{growth:.2f}x the time", "6.75x", growth < 6.75)


def vectors(networks: Networks, images: Sequence[Any]) -> None:
    found = filter(None, (networks.finder.in_frame(image, 48) for image in images))
    crops = [arcface_crop(each.image, each.face.landmarks) for each in found]

    def form(precision: Precision) -> Callable[[Any], object]:
        with TemporaryDirectory() as scratch:
            bundle = build_standard(Path(scratch) / "b", Sources.obtain(models()), Tuning.shipped(), precision)
            network = bundle.network("sface.onnx")
        return lambda crop: network(cv2.dnn.blobFromImage(crop, swapRB=True))

    taken = medians({"floats": form("float"), "8 bits": form("int8"), "Zoo": Zoo().recogniser.feature}, crops)
    for name in ("floats", "8 bits"):
        against(f"The face vector in {name}", taken[name], "OpenCV DNN", taken["Zoo"], 2.5)


def files(site: Site, photos: Sequence[Any]) -> None:
    """Start-up is left out on both sides."""

    def seconds(paths: Sequence[Any]) -> float:
        began = time.perf_counter()
        site("verify", *paths, "--json")
        return time.perf_counter() - began

    start_up = min(seconds(photos[:1]) for _ in range(3))
    ours = 1000 * (seconds(photos) - start_up) / (len(photos) - 1)
    for name, peer, step, target in (("Zoo as documented", Zoo(), 1, 3), ("dlib", Dlib(), 4, 10)):
        work = scoring(peer)
        theirs = medians({name: lambda path, work=work: work(cv2.imread(str(path)))}, photos[::step])[name]
        against("`verify` for each file, with liveness", ours, name, theirs, target)
    row("`verify` of one file, start-up included", f"{start_up:.2f} s")


def main() -> None:
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)
    cv2.setNumThreads(1)
    photos = sorted((data() / "nuaa/live").glob("*/*/*.jpg"))
    images = [cv2.imread(str(photo)) for photo in photos[::4]]
    with new_site() as site:
        owners = [(name, own) for name, own in people_in(data() / "lfw").items() if len(own) >= 3]
        site.enrol(dict(owners[:ENROLLED]))
        networks = Networks.load(Bundle.open(next(site.home.glob("*.bundle"))))
        row("Networks", f"{networks.bundle.design.origin}; OpenCV {cv2.__version__}")
        frames(networks, images)
        vectors(networks, images)
        files(site, photos)


if __name__ == "__main__":
    main()
