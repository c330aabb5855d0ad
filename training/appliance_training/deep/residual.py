"""Taghizadeh's synthesis for a deep network's vectors, of which only the residual is learnt."""

from copy import copy
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from appliance.arrays import Floats
from appliance_training.affine import Affine, unit
from appliance_training.cca import CCA

LENGTH = 128  # Of the standard network's vector.
LEAST_SPREAD = 0.1  # Of the mean one, so that a channel which hardly ever fires is not magnified.


class ResidualSynthesis(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts what light has added to a face's vector, and takes that out.

    Each row is a unit vector of `length` numbers, followed by the activations of one of the network's inner layers. The
    vector says much of who it is and little of the light, so a regression on it learns the few people of the data set.
    The inner layer still shows the light, and what is learnt from it carries over to others.

    `shrinkage` regularises the CCA, and `factors` is how many of its factors are used.

        ResidualSynthesis().fit(side_lit, frontal).transform(new_rows)
    """

    def __init__(self, shrinkage: float = 3.0, factors: int = 64, length: int = LENGTH) -> None:
        self.shrinkage = shrinkage
        self.factors = factors
        self.length = length

    def fit(self, rows: Floats, y: Floats) -> Self:
        """`y` has the target of each row, laid out in the same way."""
        (vectors, activations), (targets, wanted) = self._parts(rows), self._parts(y)
        targets = unit(targets)
        residuals = vectors - targets * _along(vectors, targets)
        spread = activations.std(axis=0)
        self.mean_: Floats = wanted.mean(axis=0)
        self.spread_: Floats = spread + LEAST_SPREAD * spread.mean()
        # A difference within one person, so that the factors describe light and not people.
        changes = (activations - wanted) / self.spread_
        self.cca_ = CCA(self.shrinkage, centre=False).fit(changes, residuals)
        self.regression_: Floats = self.cca_.transform(changes).T @ residuals / (len(residuals) - 1)
        return self

    def with_factors(self, factors: int) -> Self:
        """The same fit. Only a change of `shrinkage` needs a new one."""
        other: Self = copy(self).set_params(factors=factors)
        return other

    def predictor(self) -> Affine:
        """From the activations to the residual."""
        weights = self.cca_.x_weights_[:, : self.factors] @ self.regression_[: self.factors] / self.spread_[:, None]
        return Affine.centred(self.mean_, weights)

    def transform(self, rows: Floats) -> Floats:
        """The vectors, each less as much of its predicted residual as it really holds.

        At an unfamiliar camera the prediction is wrong in the same way for everybody. Taken out in full, it would make
        strangers alike.
        """
        vectors, activations = self._parts(rows)
        residuals = self.predictor()(activations)
        held = _along(vectors, residuals) / _along(residuals, residuals)
        return np.asarray(vectors - held.clip(0, 1) * residuals)

    def _parts(self, rows: Floats) -> tuple[Floats, Floats]:
        return rows[:, : self.length], rows[:, self.length :]


def _along(first: Floats, second: Floats) -> Floats:
    return np.asarray((first * second).sum(axis=1, keepdims=True))
