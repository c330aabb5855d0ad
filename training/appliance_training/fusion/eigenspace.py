"""Fusion in the eigenspace domain: each eigenfeature comes from one spectrum's eigenspace or the other's."""

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance_training.affine import Affine
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.fusion.matching import Protocol
from appliance_training.fusion.method import Fusion, Limit


class EigenspaceFusion(Fusion):
    """Fuses visible and thermal pictures by choosing among their eigenfeatures.

    Once fitted, also has the two eigenspaces, `visible_` and `thermal_`.
    """

    name = "eigenspace"
    # The first visible eigenfaces encode the lamp, and the late thermal ones hold little but noise.
    limits = (Limit(slice(0, 4), 0, 0.5), Limit(slice(20, None), 0.5, 1))

    def transform(self, pairs: Pixels) -> Floats:
        return self._mixed(self.visible_.transform(pairs[:, 0]), self.thermal_.transform(pairs[:, 1]))

    def pictures(self, pairs: Pixels) -> Floats:
        """Each spectrum rebuilt from only the eigenfaces chosen from it, side by side."""
        sides = zip((self.visible_, self.thermal_), self.weights, strict=True)
        rebuilt = [
            space.inverse_transform(share * space.transform(pairs[:, side]))
            for side, (space, share) in enumerate(sides)
        ]
        return np.concatenate(rebuilt, axis=2)

    def folded(self) -> Affine:
        visible, thermal = self.visible_.folded(), self.thermal_.folded()
        weights = np.vstack([visible.weights * self.weights[0], thermal.weights * self.weights[1]])
        return Affine(weights, self._mixed(visible.bias, thermal.bias))

    def _fit_eigenfaces(self, pairs: Pixels) -> None:
        self.visible_, self.thermal_ = self._eigenspaces(pairs)

    def _eigenspaces(self, pairs: Pixels) -> list[Eigenfaces]:
        """Both of one size, even where a spectrum's pictures span fewer dimensions than were asked for."""
        spaces = [Eigenfaces(self.components).fit(pairs[:, side]) for side in (0, 1)]
        size = min(len(space.components_) for space in spaces)
        return [
            space if len(space.components_) == size else Eigenfaces(size).fit(pairs[:, side])
            for side, space in enumerate(spaces)
        ]

    def coefficients(self, pairs: Pixels, protocol: Protocol) -> tuple[Floats, Floats]:
        visible, thermal = self._eigenspaces(pairs[protocol.training])
        return visible.transform(pairs[protocol.matched, 0]), thermal.transform(pairs[protocol.matched, 1])
