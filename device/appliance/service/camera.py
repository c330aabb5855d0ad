"""The door's camera, for a command: borrowed from the daemon when that owns it."""

from collections.abc import Generator
from contextlib import closing

from appliance.capture.feed import Feed, open_source
from appliance.capture.frame import Frame
from appliance.capture.photos import decode
from appliance.service.control import connect
from appliance.service.orders import TakePicture
from appliance.service.site import Site


def door_frames(site: Site, camera: str | None) -> Generator[Frame, None, None]:
    client = None if camera else connect(site)
    if client is None:
        yield from Feed(open_source(camera or str(site.config().camera.source))).frames()
        return
    with closing(client):
        while True:
            picture = client.perform(TakePicture())
            yield Frame(decode(picture.jpeg), picture.time, picture.spectrum)
