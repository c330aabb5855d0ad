"""Canonical correlation analysis (Hotelling, 1936)."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from appliance.arrays import Floats
from appliance.domain.errors import ApplianceError

SINGULAR = 1e-7  # A smaller ratio of singular values leaves the whitening to rounding error.


class CCA(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Canonical correlation analysis.

    Finds every factor pair. Factors have unit variance, and are uncorrelated with other pairs.

    `shrinkage` regularises it: that share of each side's mean variance is added in every direction, and factors then
    have less than unit variance. Without `centre`, variance is measured about zero.

    Once fitted: `correlations_`, falling; `x_mean_`, `y_mean_`; `x_weights_`, `y_weights_`, a column a factor.
    """

    def __init__(self, shrinkage: float = 0.0, centre: bool = True) -> None:
        self.shrinkage = shrinkage
        self.centre = centre

    def fit(self, x: Floats, y: Floats) -> Self:
        if len(x) != len(y):
            raise ApplianceError(f"CCA needs pairs, but has {len(x)} samples of one kind and {len(y)} of the other")
        self.x_mean_: Floats = x.mean(axis=0) * self.centre
        self.y_mean_: Floats = y.mean(axis=0) * self.centre
        # The paper's generalised eigenproblem, solved without forming or inverting a covariance.
        x_basis, x_whitening = _whiten(x - self.x_mean_, self.shrinkage)
        y_basis, y_whitening = _whiten(y - self.y_mean_, self.shrinkage)
        left, correlations, right = np.linalg.svd(x_basis.T @ y_basis, full_matrices=False)
        self.correlations_: Floats = correlations.clip(max=1)
        self.x_weights_: Floats = x_whitening @ left
        self.y_weights_: Floats = y_whitening @ right.T
        return self

    def transform(self, x: Floats) -> Floats:
        return (x - self.x_mean_) @ self.x_weights_


def _whiten(centred: Floats, shrinkage: float) -> tuple[Floats, Floats]:
    """An orthonormal basis of the columns, and the matrix that gives it with unit variance. Shrinkage shortens both."""
    count, width = centred.shape
    basis, sizes, axes = np.linalg.svd(centred, full_matrices=False)
    shrunk = np.sqrt(sizes**2 + shrinkage * (sizes**2).sum() / width)
    if (count <= width and not shrinkage) or shrunk[-1] <= SINGULAR * shrunk[0]:
        raise ApplianceError(
            f"the covariance of {width} features over {count} pairs is singular: "
            f"collect well over {width} pairs that differ in person and light, or keep fewer features"
        )
    return basis * (sizes / shrunk), axes.T / shrunk * np.sqrt(count - 1)
