"""Headless Chromium."""

import os
import shutil

from selenium import webdriver
from selenium.common.exceptions import WebDriverException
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

    def sees(self, words, selector="main"):
        self.eventually(lambda: words in self.find_element("css selector", selector).text)

    def resize(self, width, height):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
