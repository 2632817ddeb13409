"""The page in headless Chromium, driven by its DevTools protocol over a pipe."""

import json
import os
import re
import shutil
import subprocess
from itertools import count

import pytest

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1100,3000",
    "--remote-debugging-pipe",
]
pytestmark = pytest.mark.skipif(not CHROMIUM or os.name != "posix", reason="Chromium is absent")


class Tab:
    def __init__(self, browser):
        self.browser, self.numbers, self.events, self.session = browser, count(), [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method, **params):
        message = {"id": next(self.numbers), "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(message).encode() + b"\0")
        self.browser.stdin.flush()
        while (answer := self.receive()).get("id") != message["id"]:
            pass
        return answer["result"]

    def receive(self):
        text = bytearray()
        while (byte := self.browser.stdout.read(1)) not in (b"\0", b""):
            text += byte
        self.events.append(json.loads(text))
        return self.events[-1]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def value(self, script):
        return self.call("Runtime.evaluate", expression=script, returnByValue=True)["result"][
            "value"
        ]

    def tip(self, selector, down, across):
        """What pointing at this part of a heat map shows."""
        box = self.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
        x, y = box["x"] + across * box["width"], box["y"] + down * box["height"]
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        return self.value("document.getElementById('tip').innerText").splitlines()


@pytest.fixture(scope="module")
def tab(page, tmp_path_factory):
    flags = [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1', CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
        try:
            tab = Tab(browser)
            for domain in "Page", "Network", "Runtime", "Log":
                tab.call(f"{domain}.enable")
            tab.events.clear()
            tab.call("Page.navigate", url=page.as_uri())
            while not tab.seen("Page.loadEventFired"):
                tab.receive()
            yield tab
        finally:
            browser.terminate()


def test_it_loads_nothing_and_has_no_fault(tab, page):
    requested = {event["request"]["url"] for event in tab.seen("Network.requestWillBeSent")}
    assert {url for url in requested if not url.startswith("data:")} == {page.as_uri()}
    assert not tab.seen("Log.entryAdded") + tab.seen("Runtime.exceptionThrown")


def test_every_picture_is_drawn(tab):
    assert tab.value("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 5


def test_labels_stay_text(tab):
    assert tab.value("document.querySelectorAll('i, u, b, [onerror]').length") == 0
    assert tab.value("document.querySelector('h1').innerText") == "<i>my</i> table"
    assert "<u>empty" in tab.value("document.getElementById('diagnosis').innerText")


def test_pointing_at_a_cell_reads_it(tab, fit):
    rows, columns = fit.observations.row_labels, fit.observations.column_labels
    measured = f"measured: {fit.observations.values[0]:g}"
    assert tab.tip("#table .map", 0.02, 0.02) == [f"{rows[0]} · {columns[0]}", measured]
    assert tab.tip("#table .map", 0.98, 0.5)[1].startswith("blank")
    name, text = tab.tip("#uncertainty .map", 0.98, 0.98)
    figures = re.fullmatch(r"filled: (.+) \(90% interval (.+) to (.+)\)", text).groups()
    assert name == f"{rows[2]} · {columns[3]}"
    assert [*map(float, figures)] == pytest.approx([fit.predict(2, 3), *fit.interval(2, 3)], 0.01)


def test_it_fits_a_phone(tab):
    size = {"width": 380, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    tab.call("Emulation.setDeviceMetricsOverride", **size)
    width = tab.value("document.documentElement.scrollWidth")
    tab.call("Emulation.clearDeviceMetricsOverride")
    assert width <= 380
