"""A real Mosquitto on loopback, and a client that stands where Home Assistant would."""

import getpass
import json
import os
import shutil
import socket
import subprocess
from types import SimpleNamespace

from jinja2 import Template
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from support.rig import until
from support.sites import PATIENCE, missing

DOOR = "appliance/door"
DISCOVERY = "homeassistant/device/door/config"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    """It keeps retained messages through a restart."""

    def __init__(self, folder):
        self.program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin") or missing("needs mosquitto")
        self.folder, self.port, self.process, self.watchers = folder, free_port(), None, []

    def start(self, more=""):
        config = self.folder / "mosquitto.conf"
        config.write_text(
            f"per_listener_settings true\nuser {getpass.getuser()}\nlog_dest none\npersistence true\n"
            f"persistence_location {self.folder}/\nlistener {self.port} 127.0.0.1\nallow_anonymous true\n{more}"
        )
        self.process = subprocess.Popen([self.program, "-c", config])
        until(lambda: listens(self.port))

    def stop(self):
        while self.watchers:
            self.watchers.pop().close()
        if self.process:
            self.process.terminate()
            self.process.wait(PATIENCE)

    def watch(self):
        self.watchers.append(FacePipeline(self.port))
        return self.watchers[-1]


class FacePipeline:
    def __init__(self, port):
        self.messages, subscribed = [], []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda client, _, message: self.messages.append(message)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.connect("127.0.0.1", port)
        self.client.subscribe("#")
        self.client.loop_start()
        until(lambda: subscribed)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def on(self, topic):
        return [message.payload.decode() for message in list(self.messages) if message.topic == topic]

    def events(self):
        return [json.loads(each) for each in self.on(f"{DOOR}/access")]

    def send(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(PATIENCE)

    def fresh_command(self):
        """What Home Assistant's lock sends, once it has announced itself."""
        seen = len(self.on(f"{DOOR}/ticket"))
        self.send("homeassistant/status", "online")
        until(lambda: len(self.on(f"{DOOR}/ticket")) > seen)
        lock = json.loads(self.on(DISCOVERY)[-1])["components"]["lock"]
        this = SimpleNamespace(attributes=json.loads(self.on(lock["json_attributes_topic"])[-1]))
        return Template(lock["command_template"]).render(value="UNLOCK", this=this)
