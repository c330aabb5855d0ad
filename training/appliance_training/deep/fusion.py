"""Singh's fusion, applied to the deep network's vectors of a visible picture and a NIR one."""

from dataclasses import replace

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance.domain.errors import ApplianceError
from appliance.recognition.networks import Networks
from appliance_training.affine import Affine
from appliance_training.datasets.crops import Crops
from appliance_training.datasets.faces import LeftOut
from appliance_training.datasets.fingerprints import fingerprint
from appliance_training.datasets.model import Condition, DataSet, Sample
from appliance_training.deep.residual import LENGTH
from appliance_training.deep.vectors import describe
from appliance_training.fusion.matching import Protocol
from appliance_training.fusion.method import Fusion
from appliance_training.progress import Progress, silent


class VectorFusion(Fusion):
    """Fuses two spectra's vectors of one network, along their principal axes. Takes samples by two spectra by numbers.

    Once fitted, also has `axes_`, a column each. All are kept, so a mask of ones scores as the visible vectors do.
    """

    name = "vectors"
    limits = ()
    centred = False

    def transform(self, pairs: Pixels) -> Floats:
        return self._mixed(pairs[:, 0] @ self.axes_, pairs[:, 1] @ self.axes_)

    def folded(self) -> Affine:
        return Affine(np.vstack([self.axes_ * weights for weights in self.weights]), np.zeros(len(self.axes_)))

    def coefficients(self, pairs: Pixels, protocol: Protocol) -> tuple[Floats, Floats]:
        visible, nir = np.swapaxes(pairs[protocol.matched] @ _axes(pairs[protocol.training]), 0, 1)
        return visible, nir

    def _fit_eigenfaces(self, pairs: Pixels) -> None:
        self.axes_ = _axes(pairs)


def _axes(pairs: Pixels) -> Floats:
    rows = pairs.reshape(-1, pairs.shape[2]).astype(np.float64)
    return np.asarray(np.linalg.eigh(rows.T @ rows)[1][:, ::-1])


def vector_pairs(dataset: DataSet, networks: Networks, progress: Progress = silent) -> Crops:
    """As `load_crops`, with each picture's vector in place of its crop."""
    samples, left_out = _apart(dataset.having("visible", "nir")), LeftOut()
    faces = describe(replace(dataset, samples=tuple(samples)), ("visible", "nir"), networks, left_out, progress)
    faces = faces.where((faces.lights != "nir") & ~np.isnan(faces.partners[:, 0]))
    if not len(faces.people):
        raise ApplianceError(f"{dataset.source}: no pair shows a face in both pictures")
    pairs = np.stack([faces.probes, faces.partners], axis=1)[..., :LENGTH]
    return Crops(dataset.source, ("visible", "nir"), tuple(faces.samples), pairs, dataset.simulated, left_out)


def _apart(samples: tuple[Sample, ...]) -> list[Sample]:
    """A NIR picture that serves several conditions is kept for one, or it would be matched with itself."""
    uses: dict[int, list[Sample]] = {}
    for sample in samples:
        uses.setdefault(fingerprint(sample.paths["nir"]), []).append(sample)
    kept = []
    for turn, sharing in enumerate(uses.values()):
        conditions: list[Condition] = sorted({sample.condition for sample in sharing}, key=str)
        kept += [sample for sample in sharing if sample.condition == conditions[turn % len(conditions)]]
    return kept
