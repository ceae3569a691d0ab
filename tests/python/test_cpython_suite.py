"""CPython's own tests, from Debian, must come out under proftop as they do without it."""

import xml.etree.ElementTree as xml

from harness import PROFTOP, TestCase
from samplers import needs_perf_events


@needs_perf_events
class OwnTests(TestCase):
    timeout = 1800

    def outcomes(self, modules, *wrapper, env=None):
        results = self.dir / "results.xml"
        results.unlink(missing_ok=True)
        command = "/usr/bin/python3", "-m", "test", "--junit-xml", results, *modules
        done = self.execute(*wrapper, *command, env=env, status=None, timeout=self.timeout / 3)
        self.assertTrue(results.exists(), done.stdout[-4000:] + done.stderr[-4000:])
        kinds = "failure", "error", "skipped"
        return {
            (case.get("name"), *(child.tag for child in case if child.tag in kinds))
            for case in xml.parse(results).iter("testcase")
        }

    def check(self, *modules):
        plain = self.outcomes(modules)
        self.assertGreater(sum(len(outcome) == 1 for outcome in plain), 40)
        for sampler in "timer", "perf":
            with self.subTest(sampler):
                wrapper = PROFTOP, "record", "-o", "run.proftop", "--"
                watched = self.outcomes(modules, *wrapper, env={"PROFTOP_SAMPLER": sampler})
                self.assertEqual(watched, plain)
                self.assertGreater(self.report("run.proftop").cum("TestCase.run"), 0)

    def test_threads(self):
        self.check("test_thread", "test_threading", "test_threading_local", "test_queue")

    def test_signals(self):
        self.check("test_signal", "test_threadsignals")

    def test_subprocesses(self):
        self.check("test_subprocess", "test_fork1", "test_wait4")
