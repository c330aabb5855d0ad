"""MJPEG cameras, against a server on loopback."""

import ssl
import threading
import time
import traceback
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle, islice

import cv2
import numpy as np
import pytest

from appliance.capture.recording import Recording
from appliance.capture.rtsp import Stream
from appliance.config.tls import Trust
from appliance.domain.errors import ApplianceError
from support.certificates import home_made

RED = np.full((240, 320, 3), (20, 20, 220), np.uint8)


@contextmanager
def camera(pictures, identity=None, lengths=True):
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in pictures]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            known = self.headers["Authorization"] == f"Basic {b64encode(b'admin:s3cret@door').decode()}"
            self.send_response(200 if known else 401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace;boundary=frame")
            self.end_headers()
            with suppress(OSError):
                if self.path != "/stream":
                    self.wfile.write(b"<html>")
                for jpeg in cycle(jpegs if known and self.path == "/stream" else ()):
                    length = b"Content-Length: %d\r\n" % len(jpeg) * lengths
                    self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n%b\r\n%b\r\n" % (length, jpeg))
                    time.sleep(0.1)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if identity:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(identity.certificate, identity.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests = 0
        server.address = f"http{'s' * bool(identity)}://admin:s3cret%40door@127.0.0.1:{server.server_port}/stream"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def refusal(stream):
    with pytest.raises(ApplianceError) as refused:
        next(stream.frames())
    assert "s3cret" not in "".join(traceback.format_exception(refused.value))
    return str(refused.value)


def test_the_daemon_grants_from_mjpeg(household, data):
    pictures = [frame.image for frame in islice(Recording(data / "clips/a/2.mkv").frames(), 0, None, 3)]
    with camera(pictures) as server, household.running("--camera", server.address) as daemon:
        assert "s3cret" not in daemon.wait_for("decision", granted=True, person="a")["source"]


@pytest.mark.parametrize("lengths", [True, False])
def test_red_stays_red_and_faults_are_told(lengths):
    with camera([RED], lengths=lengths) as server:
        assert next(Stream(server.address).frames()).image[9, 9].tolist() == pytest.approx((20, 20, 220), abs=4)
        assert "Unauthorized" in refusal(Stream(server.address.replace("door@", "wrong@")))
        assert "not MJPEG" in refusal(Stream(server.address + ".html"))


def test_nothing_is_sent_to_a_camera_until_its_certificate_has_passed(tmp_path):
    identity = home_made(tmp_path)
    with camera([RED], identity) as server:
        assert f'fingerprint = "{identity.fingerprint}"' in refusal(Stream(server.address))
        assert "not the one in the config" in refusal(Stream(server.address, trust=Trust(fingerprint="0" * 64)))
        assert "absent.crt" in refusal(Stream(server.address, trust=Trust(ca_file="absent.crt")))
        assert not server.requests
        for trust in (Trust(ca_file="ca.crt"), Trust(fingerprint=identity.fingerprint.upper())):
            assert next(Stream(server.address, trust=trust, home=tmp_path).frames()).image.shape == RED.shape


def test_an_authority_does_not_vouch_for_another_address(tmp_path):
    with camera([RED], home_made(tmp_path, "127.0.0.2")) as server:
        assert "mismatch" in refusal(Stream(server.address, trust=Trust(ca_file="ca.crt"), home=tmp_path))
