"""Programs with known answers. Each is held to what it measured of itself."""

import gzip
import json
import subprocess

import harness
from harness import build_host, parse_folded, total_under
from processor import SIGNAL_RETURN
from watching import self_measured


class Shares(harness.TestCase):
    def check_shares(self, source, kind, optimisation, seconds=8):
        path = self.dir / "run.folded"
        done = self.proftop("record", "-t", kind, "-o", path, "--", build_host(source, optimisation), seconds)
        truth, stacks = self_measured(done.stdout), parse_folded(path.read_text())
        total = sum(stacks.values())
        for function, spent in truth.items():
            share = 100 * total_under(stacks, function) / total
            self.assertAlmostEqual(share, 100 * spent / sum(truth.values()), delta=3, msg=function)
        self.assertAlmostEqual(total / 1e6 / sum(truth.values()), 1, delta=0.03)
        self.assertGreaterEqual(total_under(stacks, "_start", "main") / total, 0.99)

    def test_cpu_optimised(self):
        self.check_shares("answers/cpu_split.c", "cpu", "-O2")

    def test_cpu_unoptimised(self):
        self.check_shares("answers/cpu_split.c", "cpu", "-O0")

    def test_wall_optimised(self):
        self.check_shares("answers/wall_split.c", "wall", "-O2")

    def test_wall_unoptimised(self):
        self.check_shares("answers/wall_split.c", "wall", "-O0")

    def test_wall_of_a_thread_that_is_seldom_parked(self):
        self.check_shares("answers/mostly_busy.c", "wall", "-O2", seconds=20)

    def test_short_threads_are_credited_their_cpu(self):
        path = self.dir / "run.folded"
        done = self.proftop("record", "-o", path, "--", build_host("answers/short_threads.c"), 1)
        stacks = parse_folded(path.read_text())
        for function, seconds in self_measured(done.stdout).items():
            self.assertAlmostEqual(total_under(stacks, function) / 1e6 / seconds, 1, delta=0.15, msg=function)

    def test_a_sample_that_comes_with_a_signal_is_of_what_both_interrupted(self):
        stacks = self.folded("--sampler", "timer", "--", build_host("answers/signalled_spinner.c"))
        in_handler = sum(n for stack, n in stacks.items() if stack[-1] == SIGNAL_RETURN)
        self.assertGreater(total_under(stacks, "start_thread", "spins"), 1.3e6)
        self.assertLess(in_handler, 0.02e6)

    def test_wall_is_cpu_and_offcpu(self):
        path = self.dir / "run.proftop"
        self.proftop("record", "-o", path, "--", build_host("answers/wall_split.c"), 1)
        wall, cpu, offcpu = (self.report("-t", kind, path) for kind in ("wall", "cpu", "offcpu"))
        self.assertEqual(wall.total, cpu.total + offcpu.total)
        self.assertGreater(offcpu.cum("waits"), 0.3e9)
        self.assertLess(cpu.cum("waits"), 0.05e9)


class History(harness.TestCase):
    def test_a_burst_before_any_viewer_is_found_there_and_nowhere_else(self):
        # Not start_host, whose waiting for the socket would be a viewer.
        path = self.dir / "host.sock"
        settings = {"LD_PRELOAD": harness.LIBRARY, "PROFTOP_SOCKET": path}
        host = self.start(build_host("answers/burst.c"), env=settings, stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        truth = self_measured(host.output())
        recording = self.dir / "past.proftop"
        self.proftop("record", "-o", recording, path)
        end = [message for message in self.messages(recording) if "to" in message][-1]["to"] / 1000

        def burst_since(seconds):
            return self.report("--last", f"{end - seconds:.3f}", recording).cum("burst") / 1e9

        everything = self.report(recording).cum("burst") / 1e9
        self.assertAlmostEqual(everything / truth["burst"], 1, delta=0.15)
        self.assertEqual(burst_since(truth["from"] - 0.6), everything)
        self.assertEqual(burst_since(truth["to"] + 0.9), 0)

    def messages(self, recording):
        return map(json.loads, gzip.open(recording))
