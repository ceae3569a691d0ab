"""report --fail-above, and --scale."""

import json

from harness import build_host
from terminal import ScreenCase


class Gate(ScreenCase):
    def test_verdicts_of_files(self) -> None:
        (self.dir / "a.folded").write_text("main;read 5000\nmain;sort 5000\n")
        (self.dir / "b.folded").write_text("main;read 5000\nmain;sort 7000\n")
        (self.dir / "slow.folded").write_text("main;read 7500\nmain;sort 7500\n")
        gate = ("report", "--base", "a.folded", "--fail-above")
        text = self.proftop(*gate, "10%", "b.folded", status=3).stdout
        self.assertRegex(text, r"FAILED: .*\n  sort: .*\+20.0%.*\n  the total: ")
        self.assertIn("PASSED", self.proftop(*gate, "25%", "b.folded").stdout)
        self.proftop(*gate, "10%", "slow.folded", status=3)
        self.proftop(*gate, "10%", "--scale", "total", "slow.folded")
        found = json.loads(self.proftop(*gate, "10%", "--json", "b.folded", status=3).stdout)
        self.assertEqual(found["gate"]["verdict"], "failed")
        self.assertEqual(
            [(row["name"], row["growth"]) for row in found["gate"]["functions"]], [("sort", 2000)]
        )
        self.assert_refused([*gate, "10%", "--scale", "duration", "b.folded"], "no duration")

    def test_wrong_usage(self) -> None:
        for line, phrase in {
            "--fail-above 10%": "--base",
            "--scale none": "--base",
            "--base a --fail-above 0.1": "such as 10%",
            "--base a --fail-above -1%": "such as 10%",
            "--base a --fail-above nan%": "such as 10%",
            "--base a --scale runs": "none, duration or total",
            "--base a --scale none --normalize": "either",
        }.items():
            with self.subTest(line):
                self.assert_refused(["report", *line.split(), "a"], phrase, status=2)

    def test_a_command(self) -> None:
        job = build_host("commands/fixed_job.c")
        self.proftop("record", "-o", "a.proftop", "--", job, 0)
        gate = ("report", "--base", "a.proftop", "--fail-above", "50%")
        text = self.proftop(*gate, "--", job, 1000, status=3).stdout
        self.assertRegex(text, r"FAILED: .*\n  spin: \+")
        self.assertIn("status 1", self.proftop(*gate, "--", "false", status=1).stderr)
        screen = self.terminal(120, 40)
        screen.run("--base", "a.proftop", "--scale", "duration", "a.proftop")
        screen.wait_for("baseline: fixed_job, by duration")
