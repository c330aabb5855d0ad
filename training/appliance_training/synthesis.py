"""Synthesised NIR (Taghizadeh, Tabatabaeifar and Dehghan Tezerjan): PCA, CCA, and regression on the factors."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from appliance.arrays import Floats, Pixels
from appliance.domain.errors import ApplianceError
from appliance_training.affine import Affine
from appliance_training.cca import CCA
from appliance_training.eigenfaces import Eigenfaces

FLAT = 0.01  # The error curve is flat once no more than this share of its fall is left.


def varied(crops: Pixels) -> Pixels:
    """The crops, then their mirror images a row higher, then a row lower. Apply it to both spectra.

    A few dozen faces span too little of what faces can be, and a mapping loses whatever it never saw.
    """
    mirrored = np.pad(crops[:, :, ::-1], ((0, 0), (1, 1), (0, 0)), mode="edge")
    return np.concatenate([crops, mirrored[:, 2:], mirrored[:, :-2]])


class NirSynthesis(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts a target's eigenfeatures from a source. Both may be crops, or feature vectors of any kind.

    Once fitted: the eigenspaces `source_` and `target_`; `cca_`; `errors_`, the mean square error on the
    training pairs with 0, 1, 2... factors; `factors_`, how many are used; and `regression_`.
    """

    def __init__(self, keep: int | float = 0.95, factors: int | None = None) -> None:
        self.keep = keep
        self.factors = factors

    def fit(self, source: Pixels, target: Pixels) -> Self:
        self.source_ = Eigenfaces(self.keep).fit(source)
        self.target_ = Eigenfaces(self.keep).fit(target)
        x, y = self.source_.transform(source), self.target_.transform(target)
        self.cca_ = CCA().fit(x, y)
        if len(x) <= x.shape[1] + y.shape[1]:  # Some factors would correlate perfectly, whatever the data.
            raise ApplianceError(
                f"the joint covariance of {x.shape[1]} + {y.shape[1]} components over {len(x)} pairs is "
                "singular: collect more pairs of each person, in varied light"
            )
        factors = self.cca_.transform(x)
        regression = np.linalg.pinv(factors) @ y
        # Factors are uncorrelated, so each one's row and gain are the same whichever others are kept.
        gains = (len(x) - 1) * (regression**2).sum(axis=1)
        self.errors_: Floats = ((y**2).sum() - np.cumsum([0, *gains])) / y.size
        flat = int(np.searchsorted(gains.cumsum(), (1 - FLAT) * gains.sum())) + 1
        self.factors_ = min(self.factors or flat, len(gains))
        self.regression_: Floats = regression[: self.factors_]
        return self

    def transform(self, source: Pixels) -> Floats:
        """The synthesised eigenfeatures, to be compared with each other or with `target_.transform`."""
        return self.cca_.transform(self.source_.transform(source))[:, : self.factors_] @ self.regression_

    def pictures(self, source: Pixels) -> Floats:
        """The synthesised samples, in the target's own shape."""
        return self.target_.inverse_transform(self.transform(source))

    def folded(self) -> Affine:
        mapping = self.cca_.x_weights_[:, : self.factors_] @ self.regression_
        return self.source_.folded().then(Affine.centred(self.cca_.x_mean_, mapping))
