"""A row that stands for many threads credits each creator with its own."""

from harness import build_host
from terminal import ScreenCase


class Creators(ScreenCase):
    def test_of_threads_that_have_ended(self) -> None:
        self.proftop("record", "-o", "a.proftop", "--", build_host("commands/two_creators.c"))
        screen = self.terminal(200, 60)
        screen.run("a.proftop")
        screen.wait_for("FILE")
        screen.press("2")
        screen.wait_for(r"job x\d+ .*\[several\]")
        screen.press("o", "o")
        screen.wait_for(r" 30 +\S+ .*made by on_request", r" 10 +\S+ .*made by on_timer")
        screen.press("o", "g", "Enter")
        screen.wait_for(r"(?s)\d+ created by.*on_request.*\d+ created by.*on_timer")
