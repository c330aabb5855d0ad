"""Headless Chromium."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import TimeoutException, WebDriverException
from selenium.webdriver.support.wait import WebDriverWait

from support.sites import PATIENCE, missing

FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"


class Browser(webdriver.Chrome):
    def __init__(self):
        program, driver = shutil.which("chromium"), shutil.which("chromedriver")
        if not (program and driver):
            missing("needs chromium and chromedriver")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        for flag in [*FLAGS.split(), "disable-sync", "no-proxy-server", *["no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(f"--{flag}")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(options, webdriver.ChromeService(driver))

    def eventually(self, look):
        """Pages change under the driver's hands, so its errors mean only "not yet"."""
        return WebDriverWait(self, PATIENCE, 0.05, [WebDriverException]).until(lambda _: look())

    def one(self, selector):
        return self.eventually(lambda: self.find_element("css selector", selector))

    def click(self, selector):
        self.eventually(lambda: self.find_element("css selector", selector).click() or True)

    def fill(self, **fields):
        for name, text in fields.items():
            field = self.one(f"main [name={name}]")
            field.clear()
            field.send_keys(str(text))

    def value(self, name):
        return self.one(f"main [name={name}]").get_property("value")

    def click_twice(self, selector, between):
        """As a hand does: the second click lands on the same spot, whatever is there once `between` has returned."""
        middle = (
            "const box = arguments[0].getBoundingClientRect(); return [box.x + box.width / 2, box.y + box.height / 2]"
        )
        x, y = self.execute_script(middle, self.one(selector))
        for after in (between, lambda: None):
            for kind in ("mousePressed", "mouseReleased"):
                click = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
                self.execute_cdp_cmd("Input.dispatchMouseEvent", click)
            after()

    def texts(self, selector):
        return self.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector
        )

    def sees(self, words, selector="main"):
        try:
            self.eventually(lambda: words in self.find_element("css selector", selector).text)
        except TimeoutException:
            raise AssertionError(f"no {words!r} in {selector} of {self.texts('main')}") from None

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
