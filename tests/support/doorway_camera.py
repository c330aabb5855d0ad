"""A network camera on loopback whose scene a test can change, and which it can unplug."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import cv2
import numpy as np

from appliance.capture.recording import Recording

NOBODY = [
    np.full((240, 320, 3), 90, np.uint8) + np.random.default_rng(seed).integers(0, 3, (240, 320, 3), np.uint8)
    for seed in range(3)
]


def to_and_fro(clip):
    frames = [frame.image for frame in Recording(clip).frames()][::3]
    return [*frames, *frames[-2:0:-1]]


class DoorwayCamera(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Streamer)
        self.address = f"http://127.0.0.1:{self.server_port}/stream"
        self.show(NOBODY)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def show(self, pictures):
        self.jpegs = [
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes() for picture in pictures
        ]

    def unplug(self):
        self.jpegs = []

    def __exit__(self, *failure):
        self.unplug()
        self.shutdown()
        super().__exit__(*failure)


class Streamer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.server.jpegs else 503)
        self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for index in count():
                if not (jpegs := self.server.jpegs):
                    return
                jpeg = jpegs[index % len(jpegs)]
                self.wfile.write(
                    b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                )
                time.sleep(0.1)

    def log_message(self, *_):
        pass
