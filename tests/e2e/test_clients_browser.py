"""The SVG flame graph works under a real mouse and keyboard, in headless Chromium."""

import json

from browser import BrowserCase

HOSTILE = "<script>window.hacked=1</script>]]>"
PROFILE = f"main;parse;read 20\nmain;parse 10\nmain;draw;read 30\nmain;{HOSTILE} 40\n"


class Browser(BrowserCase):
    def setUp(self) -> None:
        self.proftop("convert", "-o", "a.svg", "-", input=PROFILE)
        self.open((self.dir / "a.svg").as_uri())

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
