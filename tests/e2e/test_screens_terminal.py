"""Every kind of terminal, and every way of leaving it."""

import os
import re
import signal
import subprocess

from harness import BUILD, PROFTOP, is_running, wait_until
from terminal import ScreenCase, Terminal

COLOUR = re.compile(r"\033\[(?:[\d;]*;)?(?:[34][0-8])(?:;[\d;]*)?m")


class Terminals(ScreenCase):
    def tour(self, screen: Terminal) -> str:
        """All views, with their colours."""
        seen = ""
        marks = ["STATE", "HISTORY", "FLAT", "cum ", "SITE", "HOLDER", "COMMAND", "RSS", "queue_d"]
        for number, mark in enumerate(marks, 1):
            screen.press(str(number))
            screen.wait_for(mark)
            seen += screen.text(colours=True)
        return seen

    def test_ascii_with_eight_colours(self) -> None:
        screen = self.watch_scene(env={"LANG": "C", "TERM": "xterm"})
        screen.wait_for(r"100%\| +\|", r"\|[-._']{4}")
        seen = self.tour(screen)
        self.assertTrue(seen.isascii())
        self.assertRegex(seen, COLOUR)
        self.assertNotIn("8;5;", seen)

    def test_no_color_still_shows_the_cursor(self) -> None:
        screen = self.watch_scene(env={"NO_COLOR": "1"})
        self.assertNotRegex(self.tour(screen), COLOUR)
        screen.press("4", "j")
        reversed_main = re.compile(r"\033\[(?:[\d;]*;)?7m(?:\033\[\d+m)*\[main")
        screen.until(reversed_main.search, "the cursor", colours=True)

    def test_any_size_takes_any_key(self) -> None:
        screen = self.watch_scene()
        keys = [key for view in "123456789?!" for key in (view, "j", "Enter", "n")]
        for width, height in [(1, 1), (12, 5), (30, 17), (250, 3), (250, 70)]:
            screen.resize(width, height)
            screen.press("p", "b", *keys, "Escape", "Escape", "1")
        screen.resize(80, 24)
        screen.press("3")
        screen.wait_for(r"\A shop 100 .* lost 7$", r"q quit\n\Z")

    def test_keys_work_where_the_profile_is_piped_in(self) -> None:
        screen = self.terminal()
        screen.type(f"echo 'main 1' | {PROFTOP} -")
        screen.wait_for(r"\[main")
        screen.press("q")
        screen.assert_exited(0)

    def test_help_and_the_manual_list_the_same_keys(self) -> None:
        manual = subprocess.check_output([BUILD / "tui/keys-manual"], text=True).replace("\\-", "-")
        entries = re.findall(r"^\.TP\n\\fB(.*)\\fR\n(.*)\.$", manual, re.M)
        self.assertGreater(len(entries), 40)
        screen = self.open_folded("main 1\n", width=250, height=70)
        screen.press("?")
        screen.wait_for(*(f"{re.escape(keys)} +{re.escape(text)}" for keys, text in entries))
        screen.press("Escape")
        screen.wait_for(r"\[main")


class Leaving(ScreenCase):
    def test_keys_and_signals_restore_the_terminal(self) -> None:
        # A sanitizer would report the crashes, which are only pretended.
        quiet = "handle_segv=0:handle_abort=0"
        screen = self.watch_scene(env={"ASAN_OPTIONS": quiet})
        screen.press("C-c")
        screen.assert_exited(0)
        screen.type("ulimit -c 0")
        for number in [signal.SIGTERM, signal.SIGHUP, signal.SIGSEGV, signal.SIGABRT]:
            screen.run(self.scene.socket)
            screen.wait_for("LIVE")
            os.kill(screen.program(), number)
            screen.assert_exited(128 + number)

    def test_suspending(self) -> None:
        screen = self.watch_scene()
        screen.press("C-z")
        screen.assert_exited(128 + signal.SIGTSTP)
        screen.resize(100, 30)
        screen.type("fg")
        screen.wait_for(r"^\[all 100% {90}\]$")
        screen.press("Down", "Enter")
        screen.wait_for("thread: worker")
        self.assertEqual(screen.ask("#{mouse_any_flag}"), "1")

    def test_it_ends_with_its_terminal(self) -> None:
        screen = self.watch_scene()
        pid = screen.program()
        screen.tmux("new", "-d", ";", "kill-session", "-t", "0")
        wait_until(lambda: not is_running(pid), "the viewer to end")

    def test_terminals_that_will_not_do(self) -> None:
        (self.dir / "in.folded").write_text("main 1\n")
        self.assert_refused(["in.folded"], "need a terminal", "proftop report")
        screen = self.terminal(200, env={"TERM": "dumb"})
        screen.run("in.folded")
        screen.wait_for("^proftop: cannot draw on a terminal of type 'dumb'")
