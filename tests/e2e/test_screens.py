"""The views, on a made-up program whose numbers are known: see hosts/screens/scene.py."""

import re

from harness import parse_folded
from terminal import DRAG, LEFT_BUTTON, RIGHT_BUTTON, WHEEL_UP, Scene, ScreenCase

BRAILLE = "[\u2801-\u28ff]"


class Views(ScreenCase):
    def test_overview(self) -> None:
        screen = self.watch_scene()
        screen.wait_for(
            r"\A shop 100  up 1m00s  cpu, last 10s +LIVE +99 Hz  cost 0.4%  lost 7$",
            r"CPU 50% +Memory 90.7MiB +Threads 34 +Pauses 0",
            rf"100%.*{BRAILLE}",
            r"^> 100  100 shop +running +50.0 .* parse_json",
            r"worker +lock .* blocked by 102",
            r"^\[parse_json 50% +\]\[render 30% +\]\[reply 20% +\]",
        )
        screen.resize(250, 70)
        screen.wait_for("queue_depth 59", r"worker +lock .* L{40}", r"^\[all 100% {240}\]$")

    def test_functions_sort_and_keep_the_selection(self) -> None:
        screen = self.watch_scene()
        screen.press("3", "j")
        screen.wait_for(r"2.50s +50.0 +2.50s +50.0 +15.0s +15.0s parse_json\n> +1.50s .* render")
        self.scene.play("shift", "run 10")
        screen.wait_for(r"FUNCTION\n> +4.00s .* 13.0s render\n +2.50s .* parse_json")
        screen.press("<")
        screen.wait_for(r"FUNCTION▲\n.* checksum\n.* main\n.* parse_json\n>.* render")
        screen.press("i")
        screen.wait_for(r"FUNCTION▼\n.* serve\n.* reply\n>.* render")
        screen.press("u")
        screen.wait_for("inlined hidden", r"1.00s .* reply", without="checksum")
        screen.press("m")
        screen.wait_for("cpu samples, last 10s", r" 80 .* parse_json")

    def test_a_function_leads_to_its_callers_lines_and_frame(self) -> None:
        (self.dir / "shop.c").write_text("one\n\twhile (*at) \033[31m\n  at++;\n")
        screen = self.watch_scene()
        screen.press("3", "Enter")
        screen.wait_for(
            r"2.50s 100.0 serve",
            r"2.00s +80.0 .* shop.c:2 +while \(\*at\) \\x1b\[31m\n.* 20.0 .* shop.c:3 +at\+\+;",
        )
        screen.press("j", "Enter")
        screen.wait_for(r"^>serve", r"100.0 main .* 50.0 parse_json", r"30.0 render")
        screen.press("Enter")
        screen.wait_for(r"^\[main", r"^ serve\n cum 5.00s \(100.0%\)")
        screen.press("BSpace", "BSpace")
        screen.wait_for(r"^>parse_json")
        screen.press("Escape")
        screen.wait_for("FLAT%")

    def test_threads_group_filter_and_narrow(self) -> None:
        screen = self.watch_scene(100, 30)
        screen.press("2", "o")
        screen.wait_for(r"^> +30 +session +read .* 1m00s .* await_client", "grouped by stack")
        screen.press("o")
        screen.wait_for(r"^> +30 +session .* made by spawn_session")
        screen.press("o", "o", "H")
        screen.wait_for("idle threads hidden", "shop +running", without="worker|session")
        screen.press("H", "/")
        screen.type("cache_g")
        screen.wait_for("filter: cache_g", r"^>.* worker", without="flusher +sleep|session")
        screen.press("Enter")
        screen.wait_for("thread: worker 101", r"held by flusher 102\n +cache_get\n +work\n +start")
        screen.press("3", "t")
        screen.wait_for("wall, last 10s", r"10.0s +100.0 .* cache_get", without="parse_json")
        screen.press("Escape")
        screen.wait_for("parse_json", without="thread: worker")

    def test_memory_finds_a_small_leak_beside_a_large_table(self) -> None:
        screen = self.watch_scene()
        screen.press("5")
        screen.wait_for(
            r"^> +64.0MiB .* heap load_table\n +8.00MiB .* mmap map_arena\n",
            r"resident +90.7MiB +100 +\+640KiB +summed over processes",
            without="xmalloc",
        )
        screen.press("r")
        screen.wait_for("since reset")
        self.scene.play("run 16")
        screen.wait_for(r"^> +4.75MiB .* \+1.00MiB .* 64.0KiB heap remember_session")
        screen.press("Enter")
        screen.wait_for("heap, last 10s", r"4.75MiB 100.0 serve .* xmalloc")

    def test_memory_keeps_the_order_of_its_heading_when_a_reset_is_refused(self) -> None:
        screen = self.watch_scene()
        screen.press("5")
        self.scene.play("end killed by SIGSEGV")
        self.scene.close()
        screen.wait_for("ENDED", r"^> .* load_table")
        screen.press("r")
        screen.wait_for("nothing to reset", "GROWTH▼", r"^> .* remember_session")

    def test_locks_and_a_deadlock(self) -> None:
        screen = self.watch_scene()
        screen.press("6")
        screen.wait_for(
            r"^>cache_lock +10.2s +41 .* 1 flusher 102",
            r"Held by flusher 102: sleep.*\n +worker 101 .* cache_get +write_back",
            without="DEADLOCK",
        )
        self.scene.play("deadlock", "run 1")
        screen.wait_for(
            r"DEADLOCK: worker 101 -> \(cache_lock\) flusher 102 -> \(log_lock\) worker"
        )

    def test_processes_narrow_the_other_views(self) -> None:
        screen = self.watch_scene()
        screen.press("t", "8")
        screen.wait_for(r"100 shop +50.0 .* 33 +87.7MiB", r"200 helper .* 1 +3.00MiB")
        screen.press("j", "Enter")
        screen.wait_for("process: helper 200", "Memory 3.00MiB", r"\[helper_poll 100%")
        screen.press("Escape", "4", "o", "o")
        screen.wait_for("by process", r"\[\[shop 100\] 97%", without="process: helper")

    def test_notices_and_live_settings(self) -> None:
        screen = self.watch_scene()
        self.scene.play("notice first trouble", "notice second trouble")
        screen.wait_for("2 notices.*second trouble")
        screen.press("!", "Enter")
        screen.wait_for("^ first trouble", "Lost +7", "Rate: 99")
        screen.type("fast")
        screen.wait_for("'fast'.*\n Rate: fast")
        screen.press("C-u")
        screen.type("250")
        screen.wait_for("250 Hz")
        screen.press("j", "j", "Enter")
        screen.type("cpu")
        screen.wait_for("Probes +cpu")
        screen.press("5")
        screen.wait_for("heap probe is off")

    def test_views_that_need_probes_say_so(self) -> None:
        screen = self.terminal()
        screen.run(Scene(self, 100, "attached").socket)
        screen.wait_for("attached 1m00s")
        screen.press("5")
        screen.wait_for("needs probes", "Resident 90.7MiB|Resident  rss sum 90.7MiB")
        screen.press("6")
        screen.wait_for("cache_lock .* flusher 102", "Only the waits going on now")


class Time(ScreenCase):
    def test_a_peak_is_one_key_away(self) -> None:
        screen = self.watch_scene()
        self.assertNotIn("compact_heap", screen.text())
        screen.press("p")
        screen.wait_for(
            r"cpu, -40s to -39s +REWIND", r"flusher +running +100.0", r"\[compact_heap 67%"
        )
        saved = parse_folded(screen.save("peak.folded").read_text())
        self.assertEqual(saved["start", "flush", "compact_heap"], 1_000_000)
        self.assertEqual(sum(saved.values()), 1_500_000)
        screen.press("Left")
        screen.wait_for("-41s to -40s", without="compact_heap")
        screen.press("}", "}", "}")
        screen.wait_for("-41s to -37s", r"\[compact_heap 33%")
        screen.press("+", "+", "9")
        screen.wait_for(r"^ +-45s─.*━━.*─-30s$")
        self.scene.play("run 5")
        screen.press("L")
        screen.wait_for("up 1m05s  cpu, last 10s +LIVE")

    def test_pause_reset_and_all_time(self) -> None:
        screen = self.watch_scene()
        screen.press("3", "a", "Space")
        screen.wait_for("all 1m00s +PAUSED", r"15.0s .* parse_json", "compact_heap")
        self.scene.play("run 4", "notice arrived")
        screen.wait_for("arrived", "all 1m00s +PAUSED", r"15.0s .* parse_json")
        screen.press("z")
        screen.wait_for("all 1m04s +LIVE", r"16.0s .* parse_json")
        screen.press("r")
        screen.wait_for("0s since reset")
        self.scene.play("run 2")
        screen.wait_for("2s since reset", r"500ms .* parse_json")
        screen.press("R")
        screen.wait_for("all 1m06s")

    def test_a_baseline_of_another_length(self) -> None:
        screen = self.watch_scene()
        screen.press("3", "Left", "b", "L")
        screen.wait_for("baseline: -1s to now", "LIVE")
        self.scene.play("shift", "run 10")
        screen.wait_for(r"^> +4.00s .* \+2.50s +\+2.50s render", r"2.50s .* 0 +0 parse_json")
        screen.press("4")
        screen.wait_for(r"\[render \+33%")
        self.assertIn("main;serve;render 1500000 4000000\n", screen.save("d.folded").read_text())

    def test_the_end_a_recording_and_a_restart(self) -> None:
        screen = self.watch_scene()
        screen.press("4", "t", "j", "Enter")
        self.scene.play("end killed by SIGSEGV")
        self.scene.close()
        screen.wait_for("ENDED", "Ended: killed by SIGSEGV", "zoom: start", "await_client")
        screen.save("all.proftop")
        Scene(self, 500)
        screen.wait_for("shop 500 .* wall, last 10s +LIVE", without="Ended|zoom:")
        screen.press("q")
        screen.assert_exited(0)
        screen.run("all.proftop")
        screen.wait_for("shop 100 .* cpu, all 1m00s +FILE", "killed by SIGSEGV")
        screen.press("p")
        screen.wait_for("cpu, 20s to 21s", r"\[compact_heap")

    def test_a_restart_keeps_the_sample_index(self) -> None:
        screen = self.watch_scene()
        screen.press("m")
        screen.wait_for("shop 100 .* cpu samples, last")
        self.scene.close()
        Scene(self, 500)
        screen.wait_for("shop 500 .* cpu samples, last")

    def test_the_mouse(self) -> None:
        screen = self.watch_scene()
        screen.click("9 Charts")
        _, y = screen.find("CPU 50%")
        screen.mouse(LEFT_BUTTON, 24, y + 2)
        screen.mouse(DRAG, 30, y + 2)
        screen.mouse(LEFT_BUTTON, 42, y + 2, is_release=True)
        screen.wait_for(r"cpu, -45s to -30s +REWIND")
        screen.mouse(WHEEL_UP, 30, y + 2)
        screen.wait_for(r"^ +-45.5s━")
        screen.click("3 Functions")
        screen.click("FUNCTION")
        screen.wait_for(r"FUNCTION▲\n>.* checksum\n.* compact_heap")
        screen.click("4 Flame")
        screen.click("[render")
        screen.wait_for("^ render$")
        screen.click("[render")
        screen.wait_for("zoom: render")
        screen.click("[render", RIGHT_BUTTON)
        screen.wait_for("parse_json", without="zoom: render")


class Files(ScreenCase):
    FOLDED = "main;a;leaf 50\nmain;b;leaf 20\nmain;b;b;deep 26\nmain;small 3\nmain;tiny;dust 1\n"

    def test_a_long_table_is_in_order_to_its_end(self) -> None:
        values = [1 + number * 7919 % 20000 for number in range(20000)]
        screen = self.open_folded("".join(f"f{value} {value}\n" for value in values))
        screen.press("3")
        screen.wait_for(r"^>.* f20000\n.* f19999\n.* f19998\n")
        screen.press("G")
        screen.wait_for(r" f4\n.* f3\n.* f2\n>.* f1\n")
        screen.press("i")
        screen.wait_for(r"^>.* f1\n.* f2\n.* f3\n")
        screen.press("i")
        screen.wait_for(r" f4\n.* f3\n.* f2\n>.* f1\n")

    def test_moving_zooming_and_searching(self) -> None:
        screen = self.open_folded(self.FOLDED)
        screen.press("j", "j", "l")
        screen.wait_for(r"^ b\n cum 46 \(46.0%\)  flat 0")
        screen.press("Enter")
        screen.wait_for("zoom: b", r"^\[b 46% +\]\n\[b 26% +\]\[leaf 20% +\]$")
        saved = screen.save("zoomed.folded").read_text()
        self.assertEqual(saved, "main;b;b;deep 26\nmain;b;leaf 20\n")
        screen.press("Escape", "#")
        screen.wait_for(r"search: \^b\$", "matched 46.0%", without="zoom: b")
        screen.press("/")
        screen.type("lea.")
        screen.press("n")
        screen.wait_for(r"^ leaf\n cum 50 .* matched 70.0%")
        screen.press("n")
        screen.wait_for(r"^ leaf\n cum 20 ")
        screen.press("/")
        screen.type("dust")
        screen.press("n")
        screen.wait_for("zoom: tiny", "^ dust$")
        screen.press("3")
        screen.wait_for(r"^> +1 +1.0 .* dust", without="leaf")
        screen.press("Escape")
        screen.wait_for(r" 46 +46.0 +b$")

    def test_filters_come_off_in_turn(self) -> None:
        screen = self.open_folded(self.FOLDED)
        screen.press("%", "%", "%")
        screen.wait_for("threshold: 5%", "4.0% hidden")
        screen.press("f")
        screen.type("^b$")
        screen.press("x")
        screen.type("deep")
        screen.press("i")
        screen.wait_for(r"focus: \^b\$ +hide: deep +inverted", r"^\[leaf 100% +\]\n\[b 100%")
        self.assertEqual(screen.save("few.folded").read_text(), "main;b;leaf 20\n")
        for gone, left in [("inverted", "hide:"), ("hide:", "focus:"), ("focus:", "threshold:")]:
            screen.press("Escape")
            screen.wait_for(left, without=gone)
        screen.press("Escape", "Escape", "Escape", "2")
        screen.wait_for("needs a timeline", without="threshold")

    def test_a_base_file(self) -> None:
        (self.dir / "old.folded").write_text("main;a;leaf 50\nmain;gone 50\n")
        screen = self.open_folded(self.FOLDED, "--base", "old.folded")
        screen.wait_for("baseline:", r"\[gone -50%", r"\[b \+46%")

    def test_long_and_odd_names(self) -> None:
        long = (
            "void store::Table<std::pair<int, int>, (bool)1>::operator()<char>(char const*) const"
        )
        rust = "<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop::h0123456789abcdef"
        screen = self.open_folded(
            f"{long} 1\n{rust} 1\n日本語\033[2J 1\nlibwhatever.so.1.2.3.4+0x5da0 1\n"
        )
        row = r"[vec::Vec::drop 25%][libwhateve~+0x5da0][Table::operator() ][日本語\x1b[2J 25% ]"
        screen.wait_for(re.escape(row))
        screen.press("j", "l", "l")
        screen.wait_for(r"^ void store::Table<std::pair<int, int>.*\n.*const$")

    def test_saving_asks_and_survives_failure(self) -> None:
        screen = self.open_folded(self.FOLDED)
        for _ in range(2):
            screen.press("s", "Enter")
            screen.wait_for(r"Saved \S+\.folded")
            screen.press("j")
            screen.wait_for("q quit")
        self.assertEqual(len(list(self.dir.glob("*.folded"))), 3)
        screen.press("j", "Enter", "s")
        for name, complaint in [("a.png", "end its name in"), ("no/a.svg", "No such file")]:
            screen.type(name)
            screen.wait_for(complaint, f"Save as: {name}")
            screen.press("C-u")
        screen.type("in.folded")
        screen.wait_for("Overwrite it")
        screen.press("n")
        screen.wait_for("Save as: in.folded")
        self.assertEqual((self.dir / "in.folded").read_text(), self.FOLDED)
        screen.press("Enter", "y")
        screen.wait_for("Saved in.folded")
        self.assertEqual((self.dir / "in.folded").read_text(), "main;a;leaf 50\n")
        self.assertEqual(self.report(screen.save("a.pb.gz")).total, 50)
