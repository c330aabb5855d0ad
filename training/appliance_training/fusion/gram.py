"""The eigenfeatures of masked mixtures, from inner products alone: no picture and no eigenface is formed."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg

from appliance.arrays import Floats

ROUNDING = 1e-6  # In single precision, a smaller share of the largest eigenvalue is noise.
GROUP = 6  # Masks that share their products. More of them would split the coefficients too finely.


class Products:
    """Dot products that many masks share.

    Of every picture with each training picture. Takes a row a picture, with the training ones first.
    """

    def __init__(self, visible: Floats, thermal: Floats, training: int) -> None:
        self._count = training
        # The mean of the mixtures is the mixture of the means, so centring is done once.
        centred = [(side - side[:training].mean(axis=0)).T for side in (visible, thermal)]
        self._both = np.ascontiguousarray(np.stack(centred, axis=1), np.float32)
        self._signed = self._both[:, :, :training] * np.array([[1], [-1]], np.float32)
        self._all_thermal = self._both[:, 1].T @ self._both[:, 1, :training]

    def of_weights(self, masks: Floats) -> Iterator[Floats]:
        difference = self._both[:, 0] - self._both[:, 1]
        for mask in masks:
            mixed = difference * mask[:, None]
            mixed += self._both[:, 1]
            training = mixed[:, : self._count]
            yield np.vstack([training.T @ training, mixed[:, self._count :].T @ training])

    def of_bits(self, masks: Floats) -> Iterator[Floats]:
        """A product is a sum over coefficients, and masks in a group share its partial sums.

        Coefficients are classed by which masks take them from the visible picture. What a class adds to the
        all-thermal products is found once, so a group costs about as much as two masks.
        """
        pictures = self._both.shape[2]
        parts = np.empty((2**GROUP, pictures, self._count), np.float32)
        parts[0] = self._all_thermal
        takes = (np.arange(2**GROUP) >> np.arange(GROUP)[:, None] & 1).astype(np.float32)
        takes[:, 0] = 1
        for start in range(0, len(masks), GROUP):
            group = masks[start : start + GROUP]
            classes, count = 2 ** np.arange(len(group)) @ (group > 0), 2 ** len(group)
            for number in range(1, count):
                rows = np.flatnonzero(classes == number)
                both, signed = self._both[rows].reshape(-1, pictures), self._signed[rows]
                np.matmul(both.T, signed.reshape(-1, self._count), out=parts[number])
            sums = takes[: len(group), :count] @ parts[:count].reshape(count, -1)
            yield from sums.reshape(len(group), pictures, self._count)


def principal_axes(gram: Floats, components: int) -> Floats:
    """What turns a picture's products with the training pictures into its eigenfeatures."""
    values, vectors = linalg.eigh(gram, driver="evd", check_finite=False)
    kept = np.flatnonzero(values > ROUNDING * values[-1])[-components:]
    return np.asarray(vectors[:, kept] / np.sqrt(values[kept]))
