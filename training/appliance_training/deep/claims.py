"""Everyone enrolled in each light, and what a mapping does to owners' and strangers' scores."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from appliance.arrays import Floats
from appliance.recognition.shots import MOST_SHOTS
from appliance_training.affine import unit
from appliance_training.datasets.model import FRONTAL
from appliance_training.deep.residual import LENGTH
from appliance_training.deep.vectors import LATERAL, NIR, Faces
from appliance_training.trials import ENROLLED_SHOTS

TAIL_SHARE, FEWEST_IN_TAIL, MOST_IN_TAIL = 0.01, 10, 1000


class LightClaims:
    """Each picture against each template. Scores have a row for each picture, and a column for each template.

    With `across`, only NIR pictures are mapped, and they are compared with the plain visible templates.
    """

    def __init__(self, faces: Faces, across: bool = False) -> None:
        self.faces, self._across = faces, across
        shots = list(_enrolments(faces))
        firsts = [rows[0] for rows in shots]
        self._shots = np.concatenate(shots)
        self._starts = np.cumsum([0, *map(len, shots[:-1])])
        own = faces.people[:, None] == faces.people[firsts]
        enrolled_in = faces.lights[firsts]
        self._strangers = {
            (light, other): ~own & (faces.lights == light)[:, None] & (enrolled_in == other)
            for light, other in product((FRONTAL, LATERAL, NIR), (FRONTAL, LATERAL))
        }
        self._in_visible = ~own & (faces.lights != NIR)[:, None]
        self.owners: NDArray[np.bool_] = own & (enrolled_in == FRONTAL) & ((faces.lights == NIR) == across)[:, None]
        for column, rows in enumerate(shots):
            self.owners[rows, column] = False
        self.plain = self.cosines(plain)
        self._plain_tails = self._tails(self.plain)

    def cosines(self, mapping: Callable[[Floats], Floats], rows: NDArray[np.bool_] | slice = slice(None)) -> Floats:
        shots, probes = self.faces.enrolled[self._shots], self.faces.probes[rows]
        mapped = unit(mapping(probes))
        if self._across:
            mapped = np.where((self.faces.lights[rows] == NIR)[:, None], mapped, plain(probes))
        shots = plain(shots) if self._across else unit(mapping(shots))
        return np.asarray(mapped @ unit(np.add.reduceat(shots, self._starts)).T)

    def raise_needed(self, scores: Floats) -> float:
        """The factor on thresholds at which these scores let strangers in no more than the plain ones do.

        That must hold over all visible pictures together, and in each pairing of lights. Only in a light where
        strangers scored below their overall level may they rise, and only as far as that level.
        """
        tails, now = self._plain_tails, self._tails(scores)
        return max(1.0, *(after / max(before, tails[0], 1e-6) for before, after in zip(tails, now, strict=True)))

    def _tails(self, scores: Floats) -> list[float]:
        return [_tail(scores[among]) for among in (self._in_visible, *self._strangers.values()) if among.any()]


def plain(rows: Floats) -> Floats:
    """The vectors as the network gave them."""
    return rows[:, :LENGTH]


def _tail(scores: Floats) -> float:
    """The mean of the highest scores, which is steadier than any one of them."""
    count = min(int(np.clip(TAIL_SHARE * len(scores), FEWEST_IN_TAIL, MOST_IN_TAIL)), len(scores))
    return float(np.partition(scores, -count)[-count:].mean())


def _enrolments(faces: Faces) -> Iterator[NDArray[np.intp]]:
    """One from the front, and two in side light, in which strangers look most alike."""
    for person in np.unique(faces.people):
        frontal, lateral = (
            np.flatnonzero((faces.people == person) & (faces.lights == each)) for each in (FRONTAL, LATERAL)
        )
        if len(frontal):
            yield frontal[: min(MOST_SHOTS, -(-len(frontal) // 2))]
        yield from (half[:ENROLLED_SHOTS] for half in np.array_split(lateral, 2) if len(half))
