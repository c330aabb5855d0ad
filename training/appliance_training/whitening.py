"""Playing down the directions in which one person's own pictures differ."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from appliance.arrays import Floats
from appliance_training.affine import Affine


def within_person(features: Floats, people: NDArray[Any]) -> Floats:
    """Each sample less the mean of its person."""
    own = [features[people == person] for person in np.unique(people)]
    return np.vstack([each - each.mean(axis=0) for each in own])


class WithinPersonWhitening(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Shrinks the directions in which one person's pictures vary.

    Ranking a gallery survives a change of glasses, since it moves every score alike. A threshold does not.

    `shrinkage` is the share of the mean variance added in every direction. Once fitted: `matrix_`.
    """

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(self, features: Floats, people: NDArray[Any]) -> Self:
        spread = within_person(features, people)
        variances, axes = np.linalg.eigh(spread.T @ spread / len(spread))
        scales = np.sqrt(variances.clip(min=0) + self.shrinkage * (variances.mean() or 1))
        self.matrix_: Floats = axes / scales @ axes.T
        return self

    def transform(self, features: Floats) -> Floats:
        return features @ self.matrix_

    def folded(self) -> Affine:
        return Affine(self.matrix_, np.zeros(len(self.matrix_)))
