"""What the screens call things, and how they share out a small terminal."""

import re

import workshop
from harness import build_host, needs, parse_folded, wait_until
from terminal import ScreenCase


@needs("c++")
class RealThreads(ScreenCase, workshop.TestCase):
    def setUp(self) -> None:
        self.host = self.start_host(build_host("screens/helpers.cc", "-O0", "-g"))
        self.host.wait_for_output("ready")

        def are_parked() -> bool:
            states = sorted(thread["state"] for thread in self.threads(self.host.socket))
            return states == ["lock", "sleep", "sleep", "sleep"]

        wait_until(are_parked, "the threads to park")

    def test_are_told_apart_by_the_programs_own_functions(self) -> None:
        screen = self.terminal(220, 24)
        screen.run(self.host.socket)
        screen.wait_for("LIVE")
        screen.press("2")
        screen.wait_for(
            r"::flush .*open_ledger$", r"::report .* main:\d+$", r"audit .* main:\d+$", "READY%"
        )
        screen.resize(170, 24)
        screen.wait_for(r"blocked by \d+ in audit")
        screen.press("o", "o")
        screen.wait_for(r"flush, made by (\w+::)?open_ledger")

    def test_the_runtime_folds_in_every_command(self) -> None:
        self.proftop("record", "-o", "a.proftop", self.host.socket)
        whole = self.folded("-t", "threads", "a.proftop")
        flags = ("--fold-runtime", "-t", "threads")
        folded = self.folded(*flags, "a.proftop")
        self.assertEqual(sum(folded.values()), sum(whole.values()))
        (flusher,) = (stack for stack in folded if "warehouse_inventory::flush" in stack)
        self.assertRegex(";".join(flusher), r"^[^;]+;\w+::flush;\w+::snooze;[^;]*sleep_for[^;]*$")
        self.assertNotIn(flusher, whole)
        threads = self.threads("--fold-runtime", "a.proftop")
        self.assertEqual({tuple(thread["stack"]) for thread in threads}, set(folded))
        self.proftop("convert", *flags, "-o", "a.pb.gz", "-o", "a.txt", "a.proftop")
        self.assertEqual(self.folded("a.pb.gz"), folded)
        self.assertNotIn("nanosleep", (self.dir / "a.txt").read_text())
        server = self.serve("--fold-runtime", "a.proftop")
        served = server.get("/debug/pprof/threads?format=folded").text
        self.assertEqual(parse_folded(served), folded)
        self.assertNotIn("nanosleep", server.get("/debug/pprof/goroutine?debug=2").text)


class Screens(ScreenCase):
    def test_one_key_folds_the_runtime(self) -> None:
        screen = self.open_folded("main;malloc;_int_malloc 3\nmain;malloc 1\n")
        screen.wait_for("_int_malloc")
        screen.press("U")
        screen.wait_for("runtime folded", r"\[malloc 100%", without="_int_malloc")
        self.assertEqual(screen.save("few.folded").read_text(), "main;malloc 4\n")
        screen.press("Escape")
        screen.wait_for("_int_malloc", without="runtime folded")

    def test_a_type_is_chosen_from_a_list(self) -> None:
        screen = self.watch_scene()
        screen.press("3", "t", "y")
        screen.wait_for(r"^ cpu +time on a CPU\n>wall +all time")
        screen.press("j", "Enter")
        screen.wait_for("heap, last 10s", "FLAT%")
        screen.press("y", "G", "Escape", "2", "y")
        screen.wait_for("^>heap")
        screen.click("mutex")
        screen.click("mutex")
        screen.wait_for("mutex, last 10s", r"\[all 100%")

    def test_a_notice_gives_its_row_back_and_stays_reachable(self) -> None:
        screen = self.watch_scene()
        before = screen.find("CPU 50%")[1]
        self.scene.play("notice some trouble")
        screen.wait_for("^ ! some trouble")
        screen.wait_for(r"\A.*! 1 notice$", without="some trouble")
        self.assertEqual(screen.find("CPU 50%")[1], before)
        screen.click("1 notice")
        screen.wait_for("Notices", "^ some trouble")

    def test_charts_fill_their_width_from_the_start(self) -> None:
        screen = self.terminal()
        screen.run("--", "sleep", 600)
        screen.wait_for("LIVE")
        screen.press("9", "a")
        screen.wait_for(r"all [1-9]s", r"^ +\S*[┤│][\u2801-\u28ff]{73}$", r"\d\d:\d\d:\d\d━")

    def test_every_tab_can_be_reached_at_any_width(self) -> None:
        screen = self.watch_scene(250, 24)
        tabs = re.findall(r"\S \w+", screen.text().split("\n")[1])
        self.assertGreaterEqual(len(tabs), 8)
        screen.resize(76, 24)
        screen.wait_for(r"\A.*\n 1 Overview 2.*\n.*" + re.escape(tabs[-1]) + "$")
        screen.click(tabs[-1])
        screen.resize(30, 12)
        screen.wait_for(r"\A.*\n < .*" + re.escape(tabs[-1]) + "$")
        for tab in tabs:
            screen.press("Tab")
            screen.wait_for(r"\A.*\n.*" + re.escape(tab))
        screen.press("1")
        screen.wait_for(r"\A.*\n 1 Overview 2 Threads >$")
        screen.click(">")
        screen.wait_for("in 6 functions", r"\A.*\n < .*3 Functions.* >$")
