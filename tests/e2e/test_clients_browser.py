"""The SVG flame graph works under a real mouse and keyboard, in headless Chromium."""

import json
import subprocess
from typing import Any

import workshop
from harness import IS_ROOT, needs

HOSTILE = "<script>window.hacked=1</script>]]>"
PROFILE = f"main;parse;read 20\nmain;parse 10\nmain;draw;read 30\nmain;{HOSTILE} 40\n"

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --user-data-dir=profile --window-size=1400,900
    --remote-debugging-pipe""".split()


@needs("chromium")
class Browser(workshop.TestCase):
    def setUp(self) -> None:
        self.proftop("convert", "-o", "a.svg", "-", input=PROFILE)
        # It speaks the DevTools protocol on descriptors 3 and 4. As root it has no sandbox.
        wrapper = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh"]
        command = ["chromium", *FLAGS, *(["--no-sandbox"] if IS_ROOT else []), "about:blank"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.browser = self.start(*wrapper, *command, privileged=True, **pipes)
        self.session: dict[str, str] = {}
        self.calls = 0
        self.events: list[str] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Page.navigate", url=(self.dir / "a.svg").as_uri())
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

    def text_of(self, element: str) -> str:
        return str(self.evaluate(f"document.getElementById('{element}').textContent"))

    def box(self, name: str) -> dict[str, float]:
        return dict(
            self.evaluate(
                f"""[...document.querySelectorAll('#frames title')]
                    .find(title => title.textContent.startsWith({json.dumps(name + " (")}))
                    .nextElementSibling.getBoundingClientRect().toJSON()"""
            )
        )

    def share(self, name: str) -> int:
        return round(100 * self.box(name)["width"] / self.box("all")["width"])

    def point_at(self, name: str, *kinds: str) -> None:
        box = self.box(name)
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for kind in kinds:
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def search(self, text: str) -> None:
        # No answer to the key comes while its prompt is open.
        self.send("Input.dispatchKeyEvent", type="keyDown", key="/")
        while "Page.javascriptDialogOpening" not in self.events:
            self.receive()
        self.call("Page.handleJavaScriptDialog", accept=True, promptText=text)

    def test_tooltip_zoom_search_and_hostile_name(self) -> None:
        self.point_at("parse")
        self.assertEqual(self.text_of("details"), "parse (30, 30.00%)")

        self.assertEqual((self.share("parse"), self.share("draw")), (30, 30))
        self.point_at("parse", "mousePressed", "mouseReleased")
        self.assertEqual((self.share("parse"), self.share("draw")), (100, 0))
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Escape")
        self.assertEqual((self.share("parse"), self.share("draw")), (30, 30))

        self.search("^rea")
        self.assertEqual(self.text_of("matched"), "Matched: 50.0%")
        self.assertEqual(self.evaluate("document.querySelectorAll('.found').length"), 2)

        self.point_at(HOSTILE, "mousePressed", "mouseReleased")
        self.assertEqual(self.text_of("details"), f"{HOSTILE} (40, 40.00%)")
        self.assertEqual(self.evaluate("document.querySelectorAll('script').length"), 1)
        self.assertIsNone(self.evaluate("window.hacked"))
