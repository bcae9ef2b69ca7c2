"""Drives a stock Firefox over WebDriver BiDi. Playwright needs a build of its own."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from support.polling import wait_until

ENTER, ARROW_DOWN = "\ue007", "\ue015"


@contextmanager
def launch_firefox(executable, profile):
    port_file = profile / "WebDriverBiDiServer.json"
    command = [executable, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: port_file.exists() and port_file.read_text().endswith("}"))
            port = json.loads(port_file.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(180)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def evaluate(self, expression):
        target = {"context": self.context}
        result = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        return result["result"]

    def wait_for(self, selector, text=""):
        """Wait for an element with `selector` and `text`; return JavaScript that finds it."""
        element_expression = (
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            f".find((element) => element.innerText.includes({json.dumps(text)}))"
        )
        wait_until(lambda: self.evaluate(element_expression)["type"] == "node")
        return element_expression

    def click(self, selector, text=""):
        element_expression = self.wait_for(selector, text)
        # Locate and measure in one call, because the panel may be re-rendered at any time.
        box = self.evaluate(
            f"{element_expression}.scrollIntoView({{block: 'nearest'}}), "
            f"JSON.stringify({element_expression}.getBoundingClientRect())"
        )
        x, y, width, height = map(json.loads(box["value"]).get, ("x", "y", "width", "height"))
        move = {"type": "pointerMove", "x": round(x + width / 2), "y": round(y + height / 2)}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *press])

    def type(self, keys):
        self._act(
            "key", [{"type": kind, "value": k} for k in keys for kind in ("keyDown", "keyUp")]
        )

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])
