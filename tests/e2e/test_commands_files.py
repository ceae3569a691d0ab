"""report and convert on files, where every number is known."""

import json
import os
import select

import workshop
from harness import PROFTOP, parse_folded, wait_until

PROFILE = """\
main;parse;read 10
main;parse 5
main;walk;walk;walk 30
main;walk;read 20
idle 35
"""


class Files(workshop.TestCase):
    def setUp(self) -> None:
        self.write("a.folded", PROFILE)

    def names(self, *arguments: str) -> list[str]:
        data = json.loads(self.proftop("report", "--json", *arguments).stdout)
        return [function["name"] for function in data["functions"]]

    def test_flat_and_cum(self) -> None:
        report = self.report("a.folded")
        self.assertEqual(report.total, 100)
        self.assertEqual((report.flat("walk"), report.cum("walk")), (30, 50))
        self.assertEqual((report.flat("main"), report.cum("main")), (0, 65))

    def test_order_and_rows(self) -> None:
        self.assertEqual(self.names("a.folded"), ["idle", "walk", "read", "parse", "main"])
        self.assertEqual(self.names("--sort=cum", "a.folded", "-n2"), ["main", "walk"])

    def test_text(self) -> None:
        lines = self.proftop("report", "-n", 2, "-", input=PROFILE).stdout.splitlines()
        self.assertEqual(lines[1].split(), ["FLAT", "FLAT%", "CUM", "CUM%", "FUNCTION"])
        self.assertEqual(lines[3].split(), ["30", "30.0%", "50", "50.0%", "walk"])
        self.assertIn("3 more", lines[4])

    def test_a_broken_pipe_costs_no_other_output(self) -> None:
        for command in "record", "convert":
            with workshop.broken_pipe() as pipe:
                arguments = [command, "-o", "-", "-o", f"{command}.folded", "a.folded"]
                self.assertIn("Broken pipe", self.proftop(*arguments, stdout=pipe, status=1).stderr)
            self.assertEqual(self.report(f"{command}.folded").total, 100)

    def test_numbers_are_exact(self) -> None:
        self.assertEqual(self.report("-", input=f"f {2**62 + 1}\n").total, 2**62 + 1)
        self.assertIn(
            '"total":0.125,', self.proftop("report", "--json", "-", input="f 0.125").stdout
        )

    def test_focus_and_hide(self) -> None:
        self.assertEqual(self.report("--focus", "^read$", "a.folded").total, 30)
        self.assertEqual(self.report("--focus", "main", "--hide", "pars", "a.folded").total, 50)

    def test_callers_and_callees(self) -> None:
        data = json.loads(self.proftop("report", "--json", "-f", "read", "a.folded").stdout)
        self.assertEqual(
            data["callers"], [{"name": "walk", "cum": 20}, {"name": "parse", "cum": 10}]
        )
        text = self.proftop("report", "-f", "^pa", "a.folded").stdout
        self.assertRegex(text, r"CALLEE\n +10 +66\.7% +read\n")
        self.assert_refused(["report", "-f", "absent", "a.folded"], "absent")

    def test_base_gives_differences(self) -> None:
        self.write("b.folded", "main;walk 10\nmain;gone 40\n")
        report = self.report("--base", "b.folded", "a.folded")
        self.assertEqual([report.flat(name) for name in ("walk", "gone", "idle")], [20, -40, 35])
        self.assertEqual(self.names("--base", "b.folded", "a.folded")[0], "gone")
        scaled = ["--base", "b.folded", "--normalize", "a.folded"]
        self.assertEqual(self.report(*scaled).flat("gone"), -80)
        self.assertIn("scaled to the same total", self.proftop("report", *scaled).stdout)

    def test_skipped_lines_are_counted_aloud(self) -> None:
        self.assertIn("skipped 2 lines", self.report("-", input="a 1\nb\nc\n").stderr)

    def test_convert_keeps_every_stack(self) -> None:
        self.proftop("convert", "-o", "a.pb.gz", "-o", "a.proftop", "a.folded")
        for name in ("a.pb.gz", "a.proftop"):
            back = self.proftop("convert", "-o", "-", name).stdout
            self.assertEqual(parse_folded(back), parse_folded(PROFILE), name)

    def test_convert_merges(self) -> None:
        self.proftop("convert", "-o", "a.folded", "a.folded", "-", input="idle 1\nnew 2\n")
        report = self.report("a.folded")
        self.assertEqual((report.total, report.flat("idle")), (103, 36))

    def test_bad_input_leaves_the_output_alone(self) -> None:
        self.assert_refused(["convert", "-o", "a.folded", self.write("empty", "")], "empty")
        self.assertEqual((self.dir / "a.folded").read_text(), PROFILE)

    def test_full_output_is_a_failure(self) -> None:
        with open("/dev/full", "w") as full:
            self.assert_refused(["report", "a.folded"], "No space", stdout=full)

    def test_pipes_that_do_not_block_lose_nothing(self) -> None:
        """Node and others leave their pipes so, and children inherit that."""
        text = "".join(f"f{n:06} 1\n" for n in range(30000)).encode()
        (its_input, our_output), (our_input, its_output) = os.pipe(), os.pipe()
        os.set_blocking(its_input, False)
        os.set_blocking(its_output, False)
        process = self.start(PROFTOP, "convert", "-o", "-", "-", stdin=its_input, stdout=its_output)
        os.write(our_output, text[:100])
        wait_until(lambda: not select.select([its_input], [], [], 0)[0], "an empty pipe")
        os.close(its_input)
        with open(our_output, "wb") as rest:
            rest.write(text[100:])
        wait_until(lambda: not select.select([], [its_output], [], 0)[1], "a full pipe")
        os.close(its_output)
        with open(our_input, "rb") as result:
            self.assertEqual(len(result.read()), len(text), process.output())
        self.assertEqual(process.finish(), 0)

    def test_no_history_and_no_threads(self) -> None:
        self.assert_refused(["report", "--last", "1", "a.folded"], "no history")
        self.assert_refused(["threads", "a.folded"], "proftop report")
