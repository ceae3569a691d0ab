"""--tag and --group, on Go's labelled profiles and on a live program, beside Go's own pprof."""

import re
import urllib.request

import workshop
from harness import build_host, find_command, needs, parse_folded, wait_until


class Tags(workshop.TestCase):
    def pprof(self, *arguments):
        return self.execute(find_command("go"), "tool", "pprof", *arguments).stdout

    def pprof_total(self, *arguments):
        top = self.pprof("-top", "-unit=ns", "-nodefraction=0", *arguments)
        return int(re.search(r"accounting for (\d+)", top)[1])

    def pprof_tags(self, path):
        """For each key, the lines that pprof prints for its values."""
        blocks = [block.split("\n") for block in self.pprof("-tags", path).strip().split("\n\n")]
        return {
            lines[0].split(":")[0].strip(): sorted(" ".join(line.split()) for line in lines[1:])
            for lines in blocks
        }


@needs("go")
class GoLabels(Tags):
    def setUp(self):
        super().setUp()
        self.execute(build_host("tags/labelled.go"))

    def test_labels_filter_and_group_as_in_pprof(self):
        grouped = self.report("--group", "route", "cpu.pb.gz")
        for route in "/cart", "/pay":
            expected = self.pprof_total(f"-tagfocus=route={route}", "cpu.pb.gz")
            self.assertGreater(expected, 0)
            self.assertEqual(self.report("--tag", f"route={route}", "cpu.pb.gz").total, expected)
            self.assertEqual(grouped.cum(f"[{route}]"), expected)
        unlabelled = self.pprof_total("-tagignore=route=.", "cpu.pb.gz")
        self.assertEqual(grouped.cum("[no route]"), unlabelled)
        both = self.report("--tag", "route=pay", "--tag", 'tenant=b;"c"', "cpu.pb.gz")
        self.assertEqual(both.total, grouped.cum("[/pay]"))
        # A value with a semicolon stays one frame.
        roots = {stack[0] for stack in self.folded("--group", "tenant", "cpu.pb.gz")}
        self.assertEqual(len(roots - {"[no tenant]"}), 1)

    def test_labels_come_out_as_they_went_in(self):
        for name in "cpu.pb.gz", "heap.pb.gz":
            with self.subTest(name):
                self.proftop("convert", "-o", "copy.pb.gz", name)
                self.assertEqual(self.pprof_tags("copy.pb.gz"), self.pprof_tags(name))
        self.assertEqual(self.report("--tag", "bytes=^1048576$", "heap.pb.gz").total, 10 << 20)

    def test_serve_filters_and_groups(self):
        server = self.serve("--tag", "route=.", "--group", "route", "cpu.pb.gz")
        with urllib.request.urlopen(server.url("/debug/pprof/profile?format=folded")) as reply:
            stacks = parse_folded(reply.read().decode())
        self.assertEqual({stack[0] for stack in stacks}, {"[/cart]", "[/pay]"})

    def test_a_missing_key_is_named_with_those_that_exist(self):
        for flag in ("--tag", "rout=x"), ("--group", "rout"):
            done = self.proftop("report", *flag, "cpu.pb.gz")
            self.assertRegex(done.stderr, "no sample has the tag 'rout'; there are: .*route")
        for wrong, cause in ("route", "KEY=REGEX"), ("route=(", "not a regular expression"):
            done = self.proftop("report", "--tag", wrong, "cpu.pb.gz", status=2)
            self.assertIn(cause, done.stderr)


class State(Tags):
    def setUp(self):
        super().setUp()
        script = "sleep 1000 & tail -f /dev/null | cat & wait"
        self.socket = self.start_host("bash", "-c", script).socket
        wanted = {"sleep", "read", "child wait"}
        wait_until(lambda: wanted <= {row["state"] for row in self.threads(self.socket)}, "waits")

    def test_threads_are_filtered_and_grouped(self):
        (row,) = self.threads("--tag", "state=^read$", "--group", "state", self.socket)
        self.assertEqual((row["name"], row["tags"]["state"]), ("cat", "read"))
        self.assertEqual(row["stack"][0], "[read]")
        text = self.proftop("threads", "--group", "state", self.socket).stdout
        self.assertRegex(text, r'(?m)^\[read\]\n\nthread \d+ "cat"')
        readers = self.report("-t", "threads", "--tag", "state=^read$", self.socket)
        self.assertEqual(readers.total, 1)

    def test_a_report_starts_with_each_value_however_few_its_rows(self):
        arguments = "-t", "threads", "--group", "state", "-n", 3, self.socket
        text = self.proftop("report", *arguments).stdout
        self.assertRegex(text, r"BY state\n( +\d +\d\d\.\d%  \[[a-z ]+\]\n){3}")

    def test_a_tag_that_only_another_profile_has_is_no_silent_zero(self):
        wait_until(lambda: self.report("-t", "offcpu", "--tag", "on=pipe", self.socket).total, "on")
        self.assertIn("no cpu sample passes", self.report("--tag", "on=pipe", self.socket).stderr)

    @needs("go")
    def test_pprof_shows_the_state(self):
        outputs = "-o", "a.pb.gz", "-o", "a.proftop"
        self.proftop("record", "-d", 1, "-t", "wall", *outputs, self.socket)
        shown = "\n".join(self.pprof_tags("a.pb.gz")["state"])
        for state in "sleep", "read", "child wait":
            self.assertRegex(shown, f"(?m): {state}$")
            ours = self.report("-t", "wall", "--tag", f"state=^{state}$", "a.proftop").total
            self.assertEqual(self.pprof_total(f"-tagfocus=state=^{state}$", "a.pb.gz"), ours)
