"""A real RTSP server on loopback, and a camera that publishes to it."""

import json
import socket
import subprocess
import threading
import time
from contextlib import suppress
from itertools import cycle

import av

RATE = 15
PASSWORD, PASSWORD_IN_ADDRESS = "s3cret@door", "s3cret%40door"


class NetworkCamera:
    """`stamp` may mark each picture just before it is encoded."""

    def __init__(self, program, folder, pictures, stamp=lambda picture: picture, identity=None):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.host = f"127.0.0.1:{probe.getsockname()[1]}"
        self.address = f"rtsp://admin:{PASSWORD_IN_ADDRESS}@{self.host}/door"
        users = [{"user": "admin", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}]
        settings = {"rtspAddress": self.host, "rtspTransports": ["tcp"], "authInternalUsers": users}
        if identity:
            with socket.create_server(("127.0.0.1", 0)) as probe:
                secure = f"127.0.0.1:{probe.getsockname()[1]}"
            self.secure_address = self.address.replace(self.host, secure).replace("rtsp:", "rtsps:")
            settings |= {"rtspEncryption": "optional", "rtspsAddress": secure}
            settings |= {"rtspServerCert": str(identity.certificate), "rtspServerKey": str(identity.key)}
        off = dict.fromkeys(("rtmp", "hls", "webrtc", "srt", "api", "metrics", "pprof", "playback"), False)
        (folder / "mediamtx.yml").write_text(json.dumps({**settings, **off, "paths": {"door": {}}}))
        self._command, self._pictures, self._stamp = [program, folder / "mediamtx.yml"], pictures, stamp

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *failure):
        self.stop()

    def start(self):
        self.server = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        self._stopping, publishing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, args=(publishing,), daemon=True)
        self._thread.start()
        if not publishing.wait(60):
            self.stop()
            raise TimeoutError("mediamtx took no stream")

    def stop(self):
        self._stopping.set()
        self.server.kill()
        self.server.wait()
        self._thread.join()

    def _run(self, publishing):
        while not self._stopping.wait(0.05):
            with suppress(av.FFmpegError):
                self._publish(publishing)

    def _publish(self, publishing):
        with av.open(self.address, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as link:
            options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18", "g": str(RATE)}
            stream = link.add_stream("libx264", RATE, options)
            stream.height, stream.width = self._pictures[0].shape[:2]
            started, count = time.monotonic(), -1
            for picture in cycle(self._pictures):
                # Like a camera, it drops frames when it falls behind.
                count = max(count + 1, int((time.monotonic() - started) * RATE))
                if self._stopping.wait(started + count / RATE - time.monotonic()):
                    return
                frame = av.VideoFrame.from_ndarray(self._stamp(picture), format="bgr24")
                frame.pts = count
                link.mux(stream.encode(frame))
                publishing.set()
