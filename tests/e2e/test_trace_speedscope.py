"""speedscope, in headless Chromium, opens a .trace file and finds the right times in it."""

import base64
import json
import re
import unittest

from browser import BrowserCase
from harness import BUILD, wait_until
from slow_case import SLOW_MS, SLOW_REQUESTS, SlowCase

SPEEDSCOPE = BUILD / "tests/speedscope/index.html"
# It draws with WebGL, which needs a renderer even where there is no GPU.
WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
ROW = re.compile(r"([\d.]+)(\w+) \(\S+%\)\s+[\d.]+\w+ \(\S+%\)\s+(.+)")
MILLISECONDS = {"ns": 1e-6, "µs": 1e-3, "ms": 1, "s": 1000}
NOTE_COMPLAINTS = """window.complaints = [];
    window.alert = console.warn = console.error = (...words) => complaints.push(words.join(' '))"""


@unittest.skipUnless(SPEEDSCOPE.exists(), "needs speedscope: run tests/get-speedscope BUILD_DIR")
class Speedscope(BrowserCase, SlowCase):
    def page_text(self):
        return self.evaluate("document.body.innerText")

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key)

    def show_table_of(self, track):
        """The rows of the Sandwich view, from each name to its total in milliseconds."""
        while not re.search(track, before := self.page_text()):
            self.press("n")
            wait_until(lambda: self.page_text() != before, f"{track} after {before}")
        self.press("3")
        wait_until(lambda: "start_thread" in self.page_text(), "the table")
        rows = ROW.findall(self.page_text())
        self.press("1")
        wait_until(lambda: not ROW.search(self.page_text()), "the table to go")
        return {name.strip(): float(total) * MILLISECONDS[unit] for total, unit, name in rows}

    def test_turns_and_samples(self):
        recording = self.record("locks")
        self.proftop("convert", "--slower-than", 100, "-t", "wall", "-o", "a.trace", recording)
        contents = (self.dir / "a.trace").read_bytes()
        slow = self.slow("--slower-than", 100, recording)["slowest"]
        turns = [event for event in json.loads(contents)["traceEvents"] if event["name"] == "turn"]
        self.assertEqual(len(turns), len(slow))
        for event, turn in zip(sorted(turns, key=lambda event: -event["dur"]), slow):
            self.assertEqual(event["tid"], turn["tid"])
            self.assertAlmostEqual(event["dur"] / 1000, turn["ms"], delta=0.01)

        # This is how speedscope's own command hands a file to the page.
        encoded = base64.b64encode(contents).decode()
        load = f"{NOTE_COMPLAINTS}; speedscope.loadFileFromBase64('a.trace', '{encoded}')"
        self.open(f"{SPEEDSCOPE.as_uri()}#localProfilePath={self.write('load.js', load)}", *WEBGL)
        wait_until(lambda: "pid" in self.page_text() or self.evaluate("window.complaints"), "it")
        self.assertEqual(self.evaluate("complaints"), [])

        in_turns = self.show_table_of(r"server \d+: slowest turns")
        sampled = sum(s["ms"] for turn in slow for s in turn["samples"] if "locks" in s["stack"])
        self.assertAlmostEqual(in_turns["locks"], sampled, delta=0.02 * sampled)
        self.assertGreater(in_turns["[lock rates_lock]"], 0.5 * SLOW_REQUESTS * SLOW_MS)
        in_slices = self.show_table_of(r"server \d+: wall")
        self.assertGreater(in_slices["locks"], 0.5 * SLOW_REQUESTS * SLOW_MS)
        self.assertTrue(any("not in time order" in name for name in in_slices), in_slices)
        self.assertEqual(self.evaluate("complaints"), [])
