"""Taghizadeh's synthesis for a deep network's vectors, of which only the residual is learnt."""

from copy import copy
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from appliance.arrays import Floats
from appliance_training.affine import unit
from appliance_training.cca import CCA


class ResidualSynthesis(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts a face's vector in a target light from its vector in any light, as `x + x R`.

    A few dozen people span little of all faces, and a regression on their own vectors pulls every face towards them.
    So each residual is laid on the mean face, and CCA sees only what light does.

    `shrinkage` regularises the CCA, and `factors` is how many of its factors are used. `centring` is the share that is
    then taken from the direction which all faces have in common at this camera: it makes up for what the residual adds
    to strangers' scores.

        ResidualSynthesis().fit(side_lit, frontal).transform(new_vectors)
    """

    def __init__(self, shrinkage: float = 0.3, factors: int = 2, centring: float = 0.0) -> None:
        self.shrinkage = shrinkage
        self.factors = factors
        self.centring = centring

    def fit(self, vectors: Floats, y: Floats) -> Self:
        """`y` has the target of each vector. All are of unit length."""
        residuals = y - vectors
        self.mean_: Floats = y.mean(axis=0)
        relit = self.mean_ - residuals
        # Scores are cosines, so an offset would be common to all faces, and make strangers alike.
        self.cca_ = CCA(self.shrinkage, centre=False).fit(relit, residuals)
        self.regression_: Floats = self.cca_.transform(relit).T @ residuals / (len(residuals) - 1)
        return self

    def varied(self, factors: int, centring: float) -> Self:
        """The same fit under other settings. Only a change of `shrinkage` needs a new one."""
        other: Self = copy(self).set_params(factors=factors, centring=centring)
        return other

    def transform(self, vectors: Floats) -> Floats:
        return vectors @ self.matrix()

    def matrix(self) -> Floats:
        """`transform` as one matrix."""
        same, common = np.eye(len(self.mean_)), unit(self.mean_)
        residual = self.cca_.x_weights_[:, : self.factors] @ self.regression_[: self.factors]
        return np.asarray((same + residual) @ (same - self.centring * np.outer(common, common)))
