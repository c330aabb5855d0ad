"""Fusion in the wavelet domain: Haar transform, mask, inverse transform, eigenfaces."""

from collections.abc import Iterator

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance_training.affine import Affine
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.fusion import haar
from appliance_training.fusion.gram import Products, principal_axes
from appliance_training.fusion.matching import Protocol
from appliance_training.fusion.method import Fusion, Limit, Mixer
from appliance_training.fusion.regions import Layout

REGION_ROWS, REGION_COLUMNS = 8, 2  # Columns count outwards from the nose, so that the mask is symmetric.


def maximum_magnitude(pairs: Pixels) -> Floats:
    """The paper's baseline: pictures fused from whichever coefficient is larger. It is not affine."""
    visible, thermal = haar.forward(pairs[:, 0]), haar.forward(pairs[:, 1])
    return haar.inverse(np.where(np.abs(visible) >= np.abs(thermal), visible, thermal))


class WaveletFusion(Fusion):
    """Fuses visible and thermal pictures by choosing among their Haar coefficients.

    Once fitted, also has `eigenfaces_` of the fused pictures. `haar.mosaic(mask_)` draws the mask.
    """

    name = "wavelet"
    # The lamp's shading lies in the coarsest band, and a thermal sensor resolves little of the finest two.
    limits = (Limit(haar.bands()[0], 0, 0.5), *(Limit(band, 0.5, 1) for band in haar.bands()[-2:]))

    def pictures(self, pairs: Pixels) -> Floats:
        """The fused pictures."""
        return haar.inverse(self._mixed(haar.forward(pairs[:, 0]), haar.forward(pairs[:, 1])))

    def transform(self, pairs: Pixels) -> Floats:
        return self.eigenfaces_.transform(self.pictures(pairs))

    def folded(self) -> Affine:
        # Transform, mask and inverse make a symmetric matrix, so it can be applied to the eigenfaces instead.
        faces = haar.forward(self.eigenfaces_.pictures_)
        halves = [haar.inverse(faces * share).reshape(faces.shape) for share in self.weights]
        return Affine(np.hstack(halves).T, self.eigenfaces_.folded().bias)

    def coefficients(self, pairs: Pixels, protocol: Protocol) -> tuple[Floats, Floats]:
        return haar.forward(pairs[protocol.matched, 0]), haar.forward(pairs[protocol.matched, 1])

    def layout(self, length: int) -> Layout:
        bands, down, across = haar.places()
        outwards = (np.abs(2 * across - 1) * REGION_COLUMNS).astype(np.intp)
        return Layout(bands, (down * REGION_ROWS).astype(np.intp) * REGION_COLUMNS + outwards)

    def visible_map(self) -> Floats:
        """Over the face, how much of what is kept there comes from the visible picture."""
        visible, thermal = (haar.spread(weights) for weights in self.weights)
        return visible / (visible + thermal)

    def _fit_eigenfaces(self, pairs: Pixels) -> None:
        self.eigenfaces_ = Eigenfaces(self.components).fit(self.pictures(pairs))

    def mixer(self, pairs: Pixels, protocol: Protocol) -> Mixer:
        """The transform keeps inner products, so the eigenspace follows from the coefficients' Gram matrix."""
        count = len(protocol.training)
        rows = np.concatenate([protocol.training, np.setdiff1d(protocol.matched, protocol.training)])
        matched = np.argsort(rows)[np.isin(np.sort(rows), protocol.matched)]
        products = Products(haar.forward(pairs[rows, 0]), haar.forward(pairs[rows, 1]), count)

        def features(masks: Floats) -> Iterator[Floats]:
            for each in products.of_weights(masks) if self.variant.weights else products.of_bits(masks):
                yield each[matched] @ principal_axes(each[:count], self.components)

        return Mixer(pairs[0, 0].size, features)
