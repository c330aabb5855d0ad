"""Fusion in the eigenspace domain: each eigenfeature comes from one spectrum's eigenspace or the other's."""

import numpy as np

from appliance.arrays import Floats, Pixels
from appliance_training.affine import Affine
from appliance_training.eigenfaces import Eigenfaces
from appliance_training.fusion.matching import Protocol
from appliance_training.fusion.method import Fusion, Limit, Mixer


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
        sides = ((self.visible_, self.mask_), (self.thermal_, 1 - self.mask_))
        rebuilt = [
            space.inverse_transform(share * space.transform(pairs[:, side]))
            for side, (space, share) in enumerate(sides)
        ]
        return np.concatenate(rebuilt, axis=2)

    def folded(self) -> Affine:
        visible, thermal = self.visible_.folded(), self.thermal_.folded()
        weights = np.vstack([visible.weights * self.mask_, thermal.weights * (1 - self.mask_)])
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

    def mixer(self, pairs: Pixels, protocol: Protocol) -> Mixer:
        visible, thermal = (
            space.transform(pairs[protocol.matched, side]).astype(np.float32)
            for side, space in enumerate(self._eigenspaces(pairs[protocol.training]))
        )
        return Mixer(visible.shape[1], lambda masks: (mask * visible + (1 - mask) * thermal for mask in masks))
