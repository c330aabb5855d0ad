"""Running the cues that need only one camera, each when it can add something."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from appliance.arrays import Pixels
from appliance.vision.liveness.combine import FIRM, VOUCHES
from appliance.vision.liveness.edges import edges_score
from appliance.vision.liveness.minifasnet import LivenessNetwork
from appliance.vision.liveness.motion import motion_score
from appliance.vision.liveness.movement import Movement
from appliance.vision.liveness.networks import networks_score
from appliance.vision.liveness.picture import LivenessPicture
from appliance.vision.liveness.scene import Scene
from appliance.vision.liveness.texture import texture_score

REMEMBERED_FRAMES = 4
REMEMBERED_SECONDS = 1.5
ENOUGH_PIXELS = 4.0  # Of 320. A face that has moved this far shows what moves with it.


class CameraCues:
    """The liveness cues of one camera, with what they remember: its scene, and the face's last few frames."""

    def __init__(self, networks: Sequence[LivenessNetwork]) -> None:
        self._networks = networks
        self._scene = Scene()
        self._earlier: deque[tuple[int, float, LivenessPicture]] = deque(
            maxlen=REMEMBERED_FRAMES
        )  # Track, time, picture.

    def learn_scene(self, image: Pixels, now: float) -> None:
        """Take in a frame with nobody in it."""
        self._earlier.clear()
        self._scene.learn(image, now)

    def scores(
        self, picture: LivenessPicture, track: int, now: float, in_colour: bool = True
    ) -> dict[str, float | None]:
        """`in_colour` is false for an infrared camera, whose tints mean nothing."""
        networks = networks_score(self._networks, picture) if in_colour else None
        movement = self._movement(picture, track, now)
        motion = motion_score(movement) if movement else None
        # A second opinion changes nothing after a firm objection, and a face's first frame can grant nothing yet.
        settled = networks is not None and (networks <= FIRM or (networks >= VOUCHES and not movement))
        framed = movement and not settled and motion is not None and motion < VOUCHES
        return {
            "networks": networks,
            "texture": None if settled else texture_score(self._networks, picture),
            "motion": motion,
            "edges": edges_score(movement) if movement and framed else None,
            "scene": self._scene.score(picture),
        }

    def _movement(self, picture: LivenessPicture, track: int, now: float) -> Movement | None:
        """Since the newest frame from which the face has moved enough, or else since the oldest."""
        recent = [each for number, time, each in self._earlier if number == track and now - time < REMEMBERED_SECONDS]
        earlier = [each for each in recent if each.image.shape == picture.image.shape]
        self._earlier.append((track, now, picture))
        if not earlier:
            return None
        far = [each for each in earlier if _apart(each, picture) > ENOUGH_PIXELS]
        return Movement(far[-1] if far else earlier[0], picture)


def _apart(first: LivenessPicture, second: LivenessPicture) -> float:
    return float(np.linalg.norm(first.small_face.centre - second.small_face.centre))
