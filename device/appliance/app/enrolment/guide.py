"""Leading someone through poses at the camera, and checking that they are really there."""

from dataclasses import dataclass
from math import inf
from statistics import median

from appliance.domain.reasons import Reason
from appliance.vision.liveness.combine import Liveness, Scores

POSES = (
    "look at the camera",
    "turn a little to the left",
    "turn a little to the right",
    "look ahead and smile",
)
TURNS = (1, 2)  # Which of them are turns.
SHOTS_PER_POSE = 4
LEAST_TURN = 0.1  # About 12 degrees. Swinging a print moves its nose less, since a print is flat.
LEAST_MOTION = 0.5  # Of the cue of that name, for a face that moves before a still background but does not turn.
POSE_SECONDS = 6.0  # Someone who cannot turn their head is not kept waiting for ever.


@dataclass(frozen=True)
class PoseShot:
    """What one usable frame says about pose and life."""

    turn_right: float
    cues: Scores


class PoseGuide:
    """Says which pose comes next, and counts a turn only when the face has made it."""

    def __init__(self) -> None:
        self._poses: list[list[PoseShot]] = [[]]  # The shots in each pose so far.
        self._cues: list[Scores] = []
        self._pose_until = inf

    @property
    def done(self) -> bool:
        return len(self._poses) > len(POSES)

    @property
    def instruction(self) -> str:
        return POSES[min(len(self._poses), len(POSES)) - 1]

    def add(self, shot: PoseShot, now: float) -> None:
        self._cues.append(shot.cues)
        self._pose_until = min(self._pose_until, now + POSE_SECONDS)
        if self._in_pose(shot):
            self._poses[-1].append(shot)
        if len(self._poses[-1]) == SHOTS_PER_POSE or now >= self._pose_until:
            self._poses.append([])
            self._pose_until = inf

    def refusal(self, at_a_camera: bool) -> str | None:
        """Why this face must not be enrolled. A recording cannot follow instructions, so its poses go unchecked."""
        liveness = Liveness.of(self._cues)
        if liveness.firmly_refused:
            return liveness.objection
        turned = all(pose < len(self._poses) and len(self._poses[pose]) > 1 for pose in TURNS)
        if at_a_camera and not (turned or (liveness.scores.get("motion") or 0) >= LEAST_MOTION):
            return "the face did not turn left and right as asked, and nothing else shows that it is live"
        return Reason.NOT_LIVE if liveness.live is False and not turned else None

    def _in_pose(self, shot: PoseShot) -> bool:
        """The first turn may go either way, since a preview may be mirrored. The second must go the other."""
        pose = len(self._poses) - 1
        if pose not in TURNS:
            return True
        ahead = median(each.turn_right for each in self._poses[0])
        first = self._poses[TURNS[0]]
        turn = shot.turn_right - ahead
        if not first:
            return abs(turn) >= LEAST_TURN
        same_way = (turn > 0) == (first[0].turn_right > ahead)
        return abs(turn) >= LEAST_TURN and same_way == (pose == TURNS[0])
