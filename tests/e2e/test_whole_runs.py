"""Whole runs of a command are compared unscaled, and stretches of time by duration."""

import json
from pathlib import Path

from harness import LIBRARY, PROFTOP, Word, build_host, needs
from terminal import ScreenCase

MS = 10**6


def job(*flags: str) -> Path:
    return build_host("commands/fixed_job.c", *flags)


class WholeRuns(ScreenCase):
    def scaling(self, base: Word, *source: Word) -> str:
        done = self.proftop("report", "--json", "--base", base, *source)
        return str(json.loads(done.stdout)["base_scaling"])

    def test_the_function_that_grew_gets_the_blame(self) -> None:
        self.proftop("record", "-o", "a.proftop", "-o", "a.pb.gz", "--", job(), 100)
        self.execute(job(), 100, env={"LD_PRELOAD": LIBRARY, "PROFTOP_OUTPUT": "own.pb.gz"})
        for base in ("a.proftop", "a.pb.gz", "own.pb.gz"):
            with self.subTest(base):
                change = self.report("--base", base, "--", job(), 700)
                # Scaled by duration, read_rows would seem to shrink by 480 ms.
                self.assertAlmostEqual(change.cum("sort_rows"), 600 * MS, delta=200 * MS)
                self.assertAlmostEqual(change.cum("read_rows"), 0, delta=200 * MS)
        text = self.proftop("report", "--base", "a.pb.gz", "a.proftop").stdout
        self.assertIn("unscaled: both are whole runs", text)

    def test_a_command_without_probes(self) -> None:
        self.proftop("record", "-o", "a.proftop", "--", job("-static"), 0)
        self.assertEqual(self.scaling("a.proftop", "--", job("-static"), 100), "none")

    def test_a_server_that_is_told_to_stop_is_a_stretch_of_time(self) -> None:
        recorder = self.start(PROFTOP, "record", "-o", "a.proftop", "--", job(), 0, "wait")
        recorder.wait_for_output("ready")
        recorder.terminate()
        self.assertEqual(recorder.finish(), 0)
        self.assertEqual(self.scaling("a.proftop", "--", job(), 0), "duration")

    def test_a_part_of_a_run_is_a_stretch_of_time(self) -> None:
        self.proftop("record", "-o", "a.proftop", "--", job(), 600)
        self.assertEqual(self.scaling("a.proftop", "--last", 0.4, "a.proftop"), "duration")
        cut = self.start(PROFTOP, "record", "-d", 0.1, "-o", "cut.proftop", "--", job(), 0, "wait")
        cut.wait_for_output("wrote")
        self.assertEqual(self.scaling("a.proftop", "cut.proftop"), "duration")
        host = self.start_host(job(), 0, "wait")
        host.wait_for_output("ready")
        self.assertEqual(self.scaling("a.proftop", host.socket), "duration")

    def test_merged_runs_are_counted(self) -> None:
        self.proftop("record", "-o", "a.pb.gz", "--", job(), 0)
        self.proftop("convert", "-o", "three.pb.gz", *["a.pb.gz"] * 3)
        self.assertEqual(self.scaling("three.pb.gz", "a.pb.gz"), "runs")
        change = self.report("--base", "three.pb.gz", "a.pb.gz")
        self.assertAlmostEqual(change.cum("read_rows"), 0, delta=1000)

    @needs("go")
    def test_runs_merged_by_pprof_are_not_taken_for_one(self) -> None:
        self.proftop("record", "-o", "a.pb.gz", "--", job(), 0)
        self.execute("go", "tool", "pprof", "-proto", "-output=two.pb.gz", "a.pb.gz", "a.pb.gz")
        self.assertEqual(self.scaling("two.pb.gz", "a.pb.gz"), "duration")

    def test_the_screen_says_which(self) -> None:
        self.proftop("record", "-o", "a.proftop", "--", job(), 100)
        screen = self.terminal(120, 40)
        screen.run("--base", "a.proftop", "--", job(), 700)
        screen.wait_for("ENDED", "cpu, all", "baseline: fixed_job, unscaled")
        screen.press("3")
        screen.wait_for("whole runs, unscaled")
        screen.press("[")
        screen.wait_for("baseline: fixed_job, by duration")
