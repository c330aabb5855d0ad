"""Why the door did what it did. The log stores a member's name, so its words may change and its name may not."""

from enum import StrEnum


class Reason(StrEnum):
    """Why an attempt was granted or refused."""

    FACE = "face recognised"
    CREDENTIAL_AND_FACE = "card or PIN, and the face matches"
    CREDENTIAL = "card or PIN accepted"

    NO_FACE = "no face seen"
    SEVERAL_FACES = "several faces, and none clearly in front"
    TOO_FAR = "the face is too far away"
    TOO_NEAR = "the face is too near to judge whether it is live"
    TURNED = "the face is turned away"
    TOO_DARK = "the face is too dark"
    TOO_BRIGHT = "the face is too bright"
    BLURRED = "the face is blurred"
    NOT_INFRARED = "the picture is in colour, so it is not infrared"
    NOT_UPRIGHT = "the face is upside down or on its side: the camera may be mounted so"
    UNCLEAR = "the face is covered, smeared or drawn, and could be anybody's"
    TOO_BRIEF = "too little seen: a grant takes three different frames that span 100 ms"
    LEFT_TOO_SOON = "the face left before its liveness was clear"

    NOT_RECOGNISED = "face not recognised"
    WRONG_FACE = "the face does not match the card or PIN"
    NOT_LIVE = "the face does not look live: a print or a screen is suspected"
    NOT_WARM = "the thermal camera sees no warm face where the face is"
    NOT_IN_NIR = "the infrared camera sees no face where the face is: a screen is suspected"
    LIVENESS_UNSURE = "too little vouches that the face is live, so a card or PIN is needed too"
    UNSTEADY = "too few frames both matched and looked live"
    NOT_ENROLLED = "this person has no face enrolled for this camera"
    NO_EXPERT = "the bundle cannot describe a face in this spectrum"

    NEEDS_CREDENTIAL = "this person must also give a card or PIN"
    NO_LIVENESS = "nothing here can judge liveness, so a card or PIN is needed too"
    TOO_DARK_TO_JUDGE = "too dark to judge whether the face is live, so a card or PIN is needed too"
    WEAK_BUNDLE = "this bundle is too weak for face alone, so a card or PIN is needed too"
    BEYOND_CALIBRATION = "the bundle's calibration does not reach the risk set for this many people"
    SLOWED = "too many failed tries: wait a while"

    UNKNOWN_CARD = "card not known"
    LOST_CARD = "this card has been marked as lost"
    UNKNOWN_PASS = "this pass is not known, or is used up"
    WRONG_PIN = "wrong user number or PIN"
    PIN_BLOCKED = "the PIN is blocked after too many wrong guesses: an administrator must set a new one"
    REMOVED = "this person has been removed"
    LOG_FAILED = "the database cannot be written or read, so the door stays shut"
    TOO_LATE = "the door was held up for over 3 s, so this was dropped: try again"

    LOCKDOWN = "the door is in lockdown"
    SUSPENDED = "this person is suspended"
    NOT_YET_VALID = "this person's access has not begun"
    EXPIRED = "this person's access has ended"
    NO_GROUP = "none of this person's groups is in the config"
    OTHER_DOORS = "none of this person's groups opens this door"
    OUT_OF_HOURS = "outside this person's hours"
    NEEDS_CREDENTIAL_NOW = "at this time a card or PIN is needed too"
    NEEDS_FACE_NOW = "at this time a card or PIN alone is not enough"
    CLOCK_UNTRUSTED = "the clock is not trusted, and this entry depends on the date or the time"


# What to tell the person at the camera.
HINTS = {
    Reason.NO_FACE: "step in front of the camera",
    Reason.SEVERAL_FACES: "one person at a time",
    Reason.TOO_FAR: "come closer",
    Reason.TOO_NEAR: "step back",
    Reason.TURNED: "look at the camera",
    Reason.TOO_DARK: "more light on the face",
    Reason.TOO_BRIGHT: "less light on the face",
    Reason.BLURRED: "hold still",
    Reason.NOT_INFRARED: "switch the camera to infrared",
    Reason.NOT_UPRIGHT: "turn the camera upright, or set rotate under [camera]",
    Reason.UNCLEAR: "show your whole face",
}
