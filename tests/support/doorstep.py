"""The daemon's writer and controller in the test's own process, with the real pipeline and no threads."""

import time

import numpy as np

from appliance.app.state import SiteState
from appliance.app.writer import SiteWriter
from appliance.capture.frame import Frame
from appliance.capture.photos import read_photo
from appliance.daemon.controller import AccessController
from appliance.demo.doorway import at_the_door
from appliance.domain.credential import Card, Pin
from appliance.recognition.pipeline import FacePipeline


class Doorstep:
    def __init__(self, office):
        self.office, self.decisions, self.events = office, [], []
        self.state = SiteState(office.folder)
        self.writer = SiteWriter(self.state, self.events.append)
        self.controller = AccessController(self.writer, "camera", lambda decision, _: self.decisions.append(decision))

    def close(self):
        self.state.close()

    def send(self, command):
        return self.writer.run(command, "a test")

    def present(self, credential):
        """Gives the decision, or None while a face is awaited."""
        before = len(self.decisions)
        self.controller.present(credential, "reader")
        return self.decisions[-1] if len(self.decisions) > before else None

    def card(self, number):
        return self.present(Card(number))

    def pin(self, user, digits):
        return self.present(Pin(user, digits))

    def face(self, photos):
        """The photos as frames a tenth of a second apart, each shifted a little. Gives the first decision."""
        pipeline, before, start = FacePipeline(self.office.networks, 48), len(self.decisions), time.monotonic()
        for index, photo in enumerate(photos):
            image = np.roll(at_the_door(read_photo(photo)), index, axis=1)
            self.controller.see(pipeline.look(Frame(image, start + index / 10), self.controller.focus))
        self.controller.lose_sight(recording_ended=True)
        return self.decisions[before]

    def card_and_face(self, number, photos):
        return self.card(number) or self.face(photos)
