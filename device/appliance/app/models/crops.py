"""Between a portrait and the form in which it is stored."""

import numpy as np

from appliance.domain.shot import Crop
from appliance.recognition.portrait import Portrait
from appliance.vision.face import Face


def stored(portrait: Portrait) -> Crop:
    return Crop(pictures=portrait.pictures, box=portrait.face.box.tolist(), landmarks=portrait.face.landmarks.tolist())


def restored(crop: Crop) -> Portrait:
    return Portrait(crop.pictures, Face(np.array(crop.box), np.array(crop.landmarks), 1.0))
