"""Drives a headless Chromium through chromedriver. It can reach nothing but loopback, where PROXY_NAME leads too."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import wait_for
from web_page import PATIENCE, Client

PROXY_NAME = "wall.test"
DESKTOP = {"width": 1440, "height": 900, "deviceScaleFactor": 1, "mobile": False}
PHONE = {"width": 390, "height": 844, "deviceScaleFactor": 2, "mobile": True}


class Browser:
    def __init__(self):
        for program in "chromium", "chromedriver":
            if not shutil.which(program):
                raise unittest.SkipTest(f"{program} not installed")
        self.folder = Path(tempfile.mkdtemp(prefix="portglow-"))
        log = self.folder / "log"
        with log.open("w") as out:
            environment = {**os.environ, "HOME": str(self.folder), "TMPDIR": str(self.folder)}
            command = ["chromedriver", "--port=0"]
            self.process = subprocess.Popen(command, stdout=out, stderr=out, env=environment, start_new_session=True)
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-proxy-server"]
        flags.append(f"--host-resolver-rules=MAP {PROXY_NAME} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
        self.session = ""
        try:
            port = wait_for(lambda: re.search(r"successfully on port (\d+)", log.read_text()), "chromedriver", PATIENCE)
            self.driver = Client(f"127.0.0.1:{port[1]}")
            self.session = "/" + self.command("", capabilities={"alwaysMatch": options})["sessionId"]
        except BaseException:
            self.close()
            raise

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def command(self, path, **parameters):
        answer = self.driver.ask(f"/session{self.session}{path}", method="POST", body=json.dumps(parameters))
        value = json.loads(answer.body)["value"]
        if answer.status != 200:
            raise RuntimeError(value["message"])
        return value

    def devtools(self, name, **parameters):
        return self.command("/goog/cdp/execute", cmd=name, params=parameters)

    def open(self, url, screen=DESKTOP):
        self.devtools("Emulation.setDeviceMetricsOverride", **screen)
        self.command("/url", url=url)

    def value(self, expression):
        return self.command("/execute/sync", script=f"return {expression}", args=[])

    def wait_for(self, expression):
        """Returns the expression's first true value, on whichever page that comes."""

        def attempt():
            try:
                return self.value(expression)
            except RuntimeError:
                return None

        return wait_for(attempt, expression, PATIENCE)

    def element(self, selector):
        (name,) = self.command("/element", using="css selector", value=selector).values()
        return f"/element/{name}"

    def click(self, selector):
        self.command(f"{self.element(selector)}/click")

    def type(self, selector, text):
        self.command(f"{self.element(selector)}/value", text=text)

    def screenshot(self):
        return base64.b64decode(self.devtools("Page.captureScreenshot")["data"])
