"""Principal components of faces (Turk and Pentland, 1991)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from appliance.arrays import Floats, Pixels
from appliance.domain.errors import ApplianceError
from appliance_training.affine import Affine, as_rows

NEGLIGIBLE = 1e-10  # A direction with less than this share of the first one's variance is rounding error.


class Eigenfaces(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Principal components of face pictures.

    Keeps `keep` components, or, if `keep` is a float, the fewest that hold that share of the variance.

    It keeps fewer where the samples span fewer. Samples may be crops or feature vectors. Once fitted:
    `mean_`, `components_` (one unit row each), `variances_`, and `pictures_` (components shaped as samples).
    """

    def __init__(self, keep: int | float = 0.95) -> None:
        self.keep = keep

    def fit(self, samples: Pixels, y: object = None) -> Self:
        rows = as_rows(samples)
        if len(rows) < 2 or not np.ptp(rows, axis=0).any():
            raise ApplianceError(
                f"the covariance of {len(rows)} identical or blank pictures is singular: "
                "collect pictures of different people, and check that the camera gives a picture"
            )
        self.mean_: Floats = rows.mean(axis=0)
        centred = rows - self.mean_
        few = len(rows) < rows.shape[1]  # Then the samples' products are the smaller matrix to decompose.
        values, vectors = np.linalg.eigh(centred @ centred.T if few else centred.T @ centred)
        values = values[::-1][values[::-1] > NEGLIGIBLE * values[-1]]
        if isinstance(self.keep, float):
            values = values[: np.searchsorted(values.cumsum(), self.keep * values.sum()) + 1]
        else:
            values = values[: self.keep]
        leading = vectors[:, ::-1][:, : len(values)]
        components = (leading / np.sqrt(values)).T @ centred if few else leading.T
        # An eigenvector's sign is arbitrary: fix it, so that machines agree.
        peaks = components[np.arange(len(values)), np.abs(components).argmax(axis=1)]
        self.components_: Floats = components * np.sign(peaks)[:, None]
        self.variances_: Floats = values / (len(rows) - 1)
        self.pictures_: Floats = self.components_.reshape(-1, *np.shape(samples)[1:])
        return self

    def transform(self, samples: Pixels) -> Floats:
        return (as_rows(samples) - self.mean_) @ self.components_.T

    def inverse_transform(self, features: Floats) -> Floats:
        """The samples, in their own shape, that these features stand for."""
        return (features @ self.components_ + self.mean_).reshape(-1, *self.pictures_.shape[1:])

    def folded(self) -> Affine:
        return Affine.centred(self.mean_, self.components_.T)
