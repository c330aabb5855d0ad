"""The form that every method of the papers folds into: one matrix and one bias."""

from dataclasses import dataclass

import numpy as np

from appliance.arrays import Floats, Pixels


def as_rows(samples: Pixels) -> Floats:
    """One row of doubles for each sample, whatever shape a sample has."""
    samples = np.asarray(samples, dtype=np.float64)
    return samples.reshape(len(samples), int(np.prod(samples.shape[1:])))


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


@dataclass(frozen=True)
class Affine:
    """A linear map with an offset.

    `row @ weights + bias`. A crop is flattened row by row; in a pair, visible comes before thermal.
    """

    weights: Floats  # Inputs by outputs.
    bias: Floats

    @classmethod
    def centred(cls, mean: Floats, weights: Floats) -> "Affine":
        """The map that subtracts `mean`, then multiplies by `weights`."""
        return cls(weights, -mean @ weights)

    def __call__(self, samples: Pixels) -> Floats:
        return as_rows(samples) @ self.weights + self.bias

    def then(self, following: "Affine") -> "Affine":
        """One map that does this one, then the other."""
        return Affine(self.weights @ following.weights, self.bias @ following.weights + following.bias)
