"""Reading a visitor's QR code from the door's camera."""

from math import inf

import cv2

from appliance.capture.frame import Frame
from appliance.domain.credential import QrCode
from appliance.imaging.light import grey

GAP_SECONDS = 0.25  # Between looks, since each costs more than a look for faces.
DESERTED_GAP_SECONDS = 2.0
LONGEST_SIDE = 1280


class QrReader:
    """Looks for the code of a pass in some of the frames that it is given. Any other code is ignored."""

    def __init__(self) -> None:
        self._detector = cv2.QRCodeDetectorAruco()
        self._looked_at = -inf

    def read(self, frame: Frame, deserted: bool = False) -> QrCode | None:
        if frame.time - self._looked_at < (DESERTED_GAP_SECONDS if deserted else GAP_SECONDS):
            return None
        self._looked_at = frame.time
        image = grey(frame.image)
        if (scale := LONGEST_SIDE / max(image.shape)) < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        try:
            code = QrCode(self._detector.detectAndDecode(image)[0])
        except (cv2.error, UnicodeDecodeError):  # Anyone can hold up anything.
            return None
        return code if code.user else None
