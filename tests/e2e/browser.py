"""Drives headless Chromium."""

import json
import subprocess
from typing import Any

import harness
from harness import IS_ROOT, needs

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir=profile --window-size=1400,900
    --remote-debugging-pipe""".split()


@needs("chromium")
class BrowserCase(harness.TestCase):
    def open(self, url: str, *flags: str) -> None:
        # It speaks the DevTools protocol on descriptors 3 and 4. As root it has no sandbox.
        wrapper = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        command = ["chromium", *FLAGS, *flags, *(["--no-sandbox"] * IS_ROOT), "about:blank"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.browser = self.start(*wrapper, *command, privileged=True, **pipes)
        self.session: dict[str, str] = {}
        self.calls = 0
        self.events: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Page.navigate", url=url)
        while not self.evaluate(
            "location.protocol == 'file:' && document.readyState == 'complete'"
        ):
            pass

    def receive(self) -> dict[str, Any]:
        assert self.browser.stdout
        text = b""
        while (byte := self.browser.stdout.read(1)) != b"\0":
            self.assertTrue(byte, self.browser.output())
            text += byte
        message = json.loads(text)
        self.events.append(message.get("method", ""))
        return dict(message)

    def send(self, method: str, **params: Any) -> None:
        assert self.browser.stdin
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(message).encode() + b"\0")
        self.browser.stdin.flush()

    def call(self, method: str, **params: Any) -> dict[str, Any]:
        self.send(method, **params)
        while (message := self.receive()).get("id") != self.calls:
            pass
        self.assertNotIn("error", message)
        return dict(message["result"])

    def evaluate(self, expression: str) -> Any:
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        self.assertNotIn("exceptionDetails", result)
        return result["result"].get("value")
