"""--from and --to, and clock time on the screens. The scene starts just before midnight in ZONE."""

import json
import time
from datetime import datetime, timedelta, timezone

import workshop
from harness import parse_folded
from terminal import Scene, ScreenCase

ZONE = {"TZ": "IST-5:30"}
STARTED = int(datetime.fromisoformat("2020-03-01T23:59:30+05:30").timestamp() * 1000)
PEAK = ("--from", "23:59:50", "--to", "23:59:51")
COMPACTING = ("start", "flush", "compact_heap")


class Commands(workshop.TestCase):
    def setUp(self) -> None:
        self.socket = Scene(self, 100, f"started={STARTED}", "syncs").socket

    def summary(self, *arguments: object, env: dict = ZONE) -> tuple:
        data = json.loads(self.proftop("report", "--json", *arguments, env=env).stdout)
        return data["from"], data["to"], data["total"]

    def test_every_spelling_on_a_socket_and_its_recording(self) -> None:
        self.proftop("record", "-o", "all.proftop", self.socket)
        expected = ("2020-03-01T23:59:50.000+05:30", "2020-03-02T00:00:10.000+05:30", 11 * 10**9)
        self.assertEqual(self.summary("--from=23:59:50", "--to=00:00:10", self.socket), expected)
        for start, end in [
            ("23:59:50", "00:00:10"),
            ("2020-03-01T18:29:50Z", "2020-03-02 00:00:10"),
            ("-40s", "-20s"),
        ]:
            self.assertEqual(self.summary("--from", start, "--to", end, "all.proftop"), expected)
        self.assertEqual(
            self.summary("--from", "18:30", "all.proftop", env={"TZ": "UTC0"}),
            ("2020-03-01T18:30:00.000Z", "2020-03-01T18:30:30.000Z", 15 * 10**9),
        )

    def test_record_convert_and_threads(self) -> None:
        self.proftop("record", "-o", "all.proftop", self.socket)
        self.proftop("record", *PEAK, "-o", "peak.proftop", self.socket, env=ZONE)
        self.assertEqual(self.summary("peak.proftop"), self.summary(*PEAK, "all.proftop"))
        done = self.proftop("convert", *PEAK, "-o", "-", "all.proftop", env=ZONE)
        self.assertEqual(parse_folded(done.stdout)[COMPACTING], 1_000_000)
        self.assertEqual(sum(parse_folded(done.stdout).values()), 1_500_000)
        for arguments, state in [(PEAK, "running"), (("--from", "00:00"), "sleep")]:
            threads = self.threads(*arguments, "all.proftop", env=ZONE)
            self.assertEqual([t["state"] for t in threads if t["name"] == "flusher"], [state])

    def test_serve_gives_that_stretch_whatever_seconds_says(self) -> None:
        self.proftop("record", "-o", "all.proftop", self.socket)
        for source in ("all.proftop", self.socket):
            server = self.serve(*PEAK, source, env=ZONE)
            text = server.get("/debug/pprof/profile?seconds=600&format=folded").text
            self.assertEqual(sum(parse_folded(text).values()), 1_500_000)

    def test_a_range_that_is_only_partly_there_is_named(self) -> None:
        done = self.proftop("report", "--from", "23:00", "--to", "23:59:40", self.socket, env=ZONE)
        self.assertIn("so this is 2020-03-01 23:59:30 to 23:59:40", done.stderr)
        self.assertIn("total 5.00s in 10.0s", done.stdout)

    def test_refusals(self) -> None:
        held = "runs from 2020-03-01 23:59:30 to 2020-03-02 00:00:30"
        self.assert_refused(["report", "--from", "00:05", self.socket], "after", held, env=ZONE)
        self.assert_refused(["threads", "--to", "-2m", self.socket], "before", held, env=ZONE)
        self.write("a.folded", "main 1\n")
        self.assert_refused(["report", "--from", "-1m", "a.folded"], "no history")
        self.assertEqual(self.summary("a.folded"), (None, None, 1))
        self.assert_refused(["report", "--to", "2020-01-01", "--", "touch", "ran"], "has passed")
        self.assertFalse((self.dir / "ran").exists())
        for arguments, phrase in [
            (["report", "--from", "5m", self.socket], "--from: give a time such as"),
            (["report", "--from", "-1m", "--to", "-2m", self.socket], "later than --from"),
            (["report", "--from", "-1m", "-d", 1, self.socket], "either -d, or"),
            (["--to", "-1m", "--last", 1, self.socket], "either --last, or"),
            (["serve", "--from", "-1m", "--", "true"], "no history yet"),
        ]:
            self.assert_refused(arguments, phrase, status=2)


class RealTime(workshop.TestCase):
    def test_a_process_is_sampled_until_the_time_given(self) -> None:
        sleeper = self.start("sleep", 600)
        began = datetime.now(timezone.utc)
        end = began + timedelta(seconds=3)
        done = self.proftop("report", "--json", "--to", end.isoformat(), "-p", sleeper.pid)
        self.assertGreaterEqual(time.time(), end.timestamp() - 0.01)
        data = json.loads(done.stdout)
        times = [datetime.fromisoformat(data[key].replace("Z", "+00:00")) for key in ("from", "to")]
        self.assertLessEqual(began - timedelta(milliseconds=1), times[0])
        self.assertAlmostEqual(times[1].timestamp(), end.timestamp(), delta=1.5)


class Screens(ScreenCase):
    def test_the_header_and_the_axis_live_paused_and_recorded(self) -> None:
        scene = Scene(self, 100, f"started={STARTED}")
        screen = self.terminal(env=ZONE)
        screen.run(scene.socket)
        screen.wait_for("LIVE +2020-03-02 00:00:30", "^23:59:30─+now")
        screen.press("9", "Space")
        screen.wait_for("PAUSED +2020-03-02 00:00:30", "23:59:30─+23:59:45─+00:00:00─.*━00:00:30$")
        screen.press("1", "p")
        screen.wait_for("cpu, 23:59:50 to 23:59:51 +REWIND +2020-03-01")
        screen.save("all.proftop")
        screen.press("q")
        screen.assert_exited(0)
        screen.run(*PEAK, "all.proftop")
        screen.wait_for("cpu, 23:59:50 to 23:59:51 +FILE +2020-03-01", r"\[compact_heap 67%")
        screen.press("Escape")
        screen.wait_for("FILE +2020-03-01 23:59:30 to 2020-03-02 00:00:30", r"^23:59:30━+\+1m")

    def test_a_range_of_a_running_program(self) -> None:
        scene = Scene(self, 100, f"started={STARTED}")
        screen = self.terminal(env=ZONE)
        screen.run("--from", "01:00", scene.socket)
        screen.wait_for("is after the history")
        screen.run("--from", "-45s", scene.socket)
        screen.wait_for("last 45s +LIVE")
        screen.press("q")
        screen.assert_exited(0)
        screen.run("--from", "00:00", scene.socket)
        screen.wait_for("00:00:00 to 00:00:30 +REWIND")
        screen.press("L")
        screen.wait_for("last 10s +LIVE")
