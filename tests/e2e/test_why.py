"""proftop why, the Findings view and the problems in /metrics. The rules have unit tests.

The hosts here use no CPU, so a loaded machine does not starve them.
"""

import json
import shlex
import urllib.request

from harness import PROFTOP, SOURCE, answers, build_host, free_port, wait_until
from terminal import ScreenCase

HOST = "findings/stuck.c"


class Why(ScreenCase):
    def why(self, *arguments):
        return json.loads(self.proftop("why", "--json", *arguments).stdout)

    def problems(self, *arguments):
        return [each for each in self.why(*arguments) if each["severity"] == "problem"]

    def launch(self, *arguments):
        host = self.start_host(build_host(HOST), *arguments)
        host.wait_for_output("ready")
        return host

    def check_chain(self, problems, host):
        peer = "tcp 127.0.0.1:" + host.output().split()[-1]
        self.assertEqual(
            [(each["kind"], each["function"], each["target"]) for each in problems],
            [("wait", "refresh_rates", peer)],
        )
        self.assertRegex(problems[0]["summary"], r"^3 threads .*rates_lock.*stuck\.c:\d+")
        self.assertIn("refresh_rates", problems[0]["stack"])

    def test_a_chain_is_one_problem_whose_command_shows_the_evidence(self):
        host = self.launch()
        self.proftop("record", "-d", 3, "-o", "run.proftop", host.socket)
        for source in ["run.proftop"], ["--last", 2, host.socket]:
            problems = self.problems(*source)
            self.check_chain(problems, host)
            command = shlex.split(problems[0]["evidence"]["command"])
            self.assertEqual(command[2:-1], problems[0]["evidence"]["report"])
            shown = self.report(*command[2:])
            self.assertTrue(0 < shown.cum("refresh_rates") == shown.total)
        for tag, count in {"on=^tcp": 1, "on=rates_lock": 1, "state=join": 0}.items():
            self.assertEqual(len(self.problems("--tag", tag, "run.proftop")), count, tag)
        text = self.proftop("why", "run.proftop").stdout
        self.assertRegex(text, r"^1\. 3 threads .*\n +wait, since \d\d:.*\n +proftop report ")

    def test_attached_it_finds_the_same_and_says_what_it_cannot_see(self):
        sick, healthy = (self.start(build_host(HOST), *words) for words in ([], ["healthy"]))
        sick.wait_for_output("ready")
        healthy.wait_for_output("ready")
        self.check_chain(self.problems("-d", 2, "-p", sick.pid), sick)
        text = self.proftop("why", "-d", 2, "-p", healthy.pid).stdout
        self.assertRegex(text, r"(?s)^Nothing is wrong.*Looked at .*Could not see the heap")

    def test_an_old_recording_is_judged_and_a_bare_profile_refused(self):
        first = self.why(SOURCE / "tests/recordings/version-1.proftop")[0]
        self.assertEqual((first["kind"], first["function"]), ("lock", "hold_lock"))
        (self.dir / "bare.folded").write_text("main;work 5\n")
        self.assertIn("no history", self.proftop("why", "bare.folded", status=1).stderr)

    def test_tags_narrow_and_divide_the_findings(self):
        recording = SOURCE / "tests/recordings/version-1.proftop"
        done = self.proftop("why", "--json", "--tag", "thread=absent", recording)
        self.assertEqual(json.loads(done.stdout), [])
        self.assertIn("--tag leaves out 1 problem", done.stderr)
        first = self.why("--tag", "process=.", "--group", "thread", recording)[0]
        self.assertEqual(first["kind"], "lock")
        self.assertAlmostEqual(sum(first["groups"].values()), 1, delta=0.01)
        self.assertEqual(first["stack"][0], max(first["groups"], key=first["groups"].get))
        self.assertIn(" --group thread ", first["evidence"]["command"])

    def test_the_screens_lead_to_the_evidence_and_back(self):
        screen = self.terminal(120, 40)
        screen.run(self.launch().socket)
        screen.wait_for(r"0 why +3 threads wait")
        screen.press("0")
        screen.wait_for(r"problem +wait .*3 threads", "1 problem in", "Looked at")
        screen.press("Enter")
        screen.wait_for(r"\[refresh_rates", "offcpu", r"tag: on=\^tcp", without="LIVE|price_order")
        screen.press("Escape")
        screen.wait_for("1 problem in", "LIVE", without="tag: on")

    def test_metrics_count_open_problems_by_kind(self):
        port = free_port()
        self.start(PROFTOP, "serve", "--listen", f"127.0.0.1:{port}", self.launch().socket)
        wait_until(lambda: answers(port), "the server")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wanted = {'proftop_problems{kind="wait"} 1', 'proftop_problems{kind="lock"} 0'}

        def lines():
            with opener.open(f"http://127.0.0.1:{port}/metrics") as page:
                return set(page.read().decode().splitlines())

        wait_until(lambda: wanted <= lines(), str(wanted))
