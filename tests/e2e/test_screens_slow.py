"""The Slow view, one turn, and the slow turns against the ordinary ones."""

import subprocess

from harness import DEMO_SERVER, SOURCE
from slow_case import SlowCase, program
from terminal import ScreenCase


class SlowView(ScreenCase, SlowCase):
    def open(self, *arguments, width=80):
        screen = self.terminal(width, 24)
        screen.run(*arguments)
        screen.wait_for("q quit")
        screen.press("$")
        return screen

    def test_from_the_figures_to_one_turn_and_the_flame_graph(self):
        screen = self.open(self.record("locks"))
        screen.wait_for(r"Turns .*max \S+ .*p99 \S+ .*p50 ")
        screen.wait_for(r"\d+ turns, by length", r"<=\S+ +\d+ ■")
        screen.press("/")
        screen.type("rates_lock")
        screen.wait_for(r"^ ?\d\d:\d\d:\d\d\.\d\d +\d+ms .* server \d+ +locks")
        screen.wait_for("filter: rates_lock")
        screen.wait_for(r"server \d+: lock rates_lock\n locks \(one_in_100.c:\d+\) < handle")
        screen.press("Enter")
        screen.wait_for(r"A turn took \d+ms from \d\d:", r"CPU \S+  waiting \d+ms")
        screen.wait_for("Stack", "handle")
        screen.press("Escape")
        screen.wait_for("by length", "filter: rates_lock")
        screen.press("d")
        screen.wait_for(r"turns of \d+ ms or more", "against the ordinary turns")
        screen.press("M")
        screen.type("110")
        screen.wait_for(r"100 ms or more \(110 rounded down\)", r"locks \+\d+%", r"ordinary -\d+%")
        screen.press("Escape")
        screen.wait_for("by length", without="or more|against")

    def test_figures_by_span_and_a_hang(self):
        host = self.start_server("sleeps", "hang", has_spans=True)
        screen = self.open("--group", "span", host.socket, width=120)
        screen.press("a")
        screen.wait_for(
            r"^ +5 .*\[checkout\]", r"^ +396 .*\[browse\]", r"unended .*checkout +hangs"
        )
        screen.press("/")
        screen.type("hangs")
        screen.press("Enter")
        first = screen.wait_for(r"Span checkout took \S+\+", "still running").split("took ")[1]
        screen.wait_for("Span checkout took", without="took " + first.split("+")[0])

    def test_the_demo_has_slow_turns_to_find(self):
        screen = self.open("--", DEMO_SERVER, width=120)
        screen.press("a", "/")
        screen.type("unix")
        screen.wait_for(r"worker-\d \d+ +fetch_stock +read on unix")

    def test_the_flag_narrows_the_other_views(self):
        screen = self.open("--slower-than", 100, "-t", "wall", self.record("sleeps"))
        screen.press("3")
        screen.wait_for("turns of 100 ms or more", "sleeps", without="epoll_wait")
        screen.press("Escape")
        screen.wait_for("epoll_wait", without="or more")

    def test_it_says_what_it_cannot_see(self):
        recording = SOURCE / "tests/recordings/version-1.proftop"
        screen = self.open(self.write("old.proftop", recording.read_bytes()))
        screen.wait_for("did not time")
        screen.press("d")
        screen.wait_for("No turns: ")
        host = self.start(program(), "sleeps", "stay", stdin=subprocess.PIPE)
        self.open("-p", host.pid).wait_for("Turns cannot be timed from outside")
