"""Scores by normalised correlation, and the rules that fuse them. Scores have a column for each expert."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import LinearSVC

from appliance.arrays import Floats


def correlations(probes: Floats, templates: Floats) -> Floats:
    """The cosine of each probe with each template."""
    return np.asarray(normalize(probes) @ normalize(templates).T)


RULES: dict[str, Callable[[Floats], Floats]] = {
    "max": lambda scores: scores.max(axis=1),
    "min": lambda scores: scores.min(axis=1),
    "average": lambda scores: scores.mean(axis=1),
    # Cosines are moved to 0-1 first, or two strong disagreements would multiply into a match.
    "product": lambda scores: ((scores + 1) / 2).prod(axis=1),
}


class ScoreSvm(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A linear SVM in which both classes weigh the same. Once fitted: `weights_`, `bias_`, over raw scores."""

    def __init__(self, cost: float = 1.0) -> None:
        self.cost = cost

    @classmethod
    def of(cls, genuine: Floats, impostor: Floats) -> Self:
        """Fitted on the owners' scores and the strangers'."""
        scores = np.vstack([genuine, impostor])
        return cls().fit(scores, np.arange(len(scores)) < len(genuine))

    def fit(self, scores: Floats, y: NDArray[np.bool_]) -> Self:
        """`y` is true for the owners' scores."""
        scaler = StandardScaler().fit(scores)
        svm = LinearSVC(C=self.cost, class_weight="balanced", dual=False)  # The primal solver draws nothing.
        svm.fit(scaler.transform(scores), y)
        self.weights_: Floats = svm.coef_[0] / scaler.scale_
        self.bias_ = float(svm.intercept_[0] - self.weights_ @ scaler.mean_)
        return self

    def transform(self, scores: Floats) -> Floats:
        return scores @ self.weights_ + self.bias_
