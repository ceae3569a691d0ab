"""An ordinary user, with Yama at 1 and perf events refused, as on Ubuntu."""

import subprocess

from guest_case import GuestCase
from harness import build_host, parse_folded, total_under
from test_threads import STATES
from watching import self_measured


class Restricted(GuestCase):
    def setUp(self):
        self.set_kernel("yama/ptrace_scope", 1)
        self.set_kernel("perf_event_paranoid", 3)

    def check_answers(self, source, kind):
        done = self.proftop("record", "-t", kind, "-o", "run.folded", "--", build_host(source), 8)
        truth = self_measured(done.stdout)
        stacks = parse_folded((self.dir / "run.folded").read_text())
        for function, spent in truth.items():
            share = 100 * total_under(stacks, function) / sum(stacks.values())
            self.assertAlmostEqual(share, 100 * spent / sum(truth.values()), delta=3, msg=function)
        self.assertGreater(len(truth), 1, done.stdout)
        self.assertNotIn("ptrace_scope", done.stderr)

    def test_a_launched_program_has_its_cpu_time(self):
        self.check_answers("answers/cpu_split.c", "cpu")

    def test_a_launched_program_has_its_wall_time(self):
        self.check_answers("answers/wall_split.c", "wall")

    def test_a_preloaded_program_has_its_parked_stacks(self):
        host = self.start_host(build_host("profiles/states.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        threads = [each for each in self.parked(host.pid) if each["tid"] != host.pid]
        self.assertEqual({each["name"]: each["state"] for each in threads}, STATES)
        self.assertEqual([each for each in threads if each["name"] not in each["stack"]], [])

    def test_the_children_of_a_preloaded_program_have_theirs(self):
        script = "sleep 3 & (exec sleep 3) & wait"
        stacks = self.folded("-t", "wall", "--", "sh", "-c", script)
        self.assertGreater(sum(n for s, n in stacks.items() if "nanosleep" in str(s)), 4e6)

    def test_a_launched_static_program_has_its_parked_stacks(self):
        program = build_host("answers/wall_split.c", "-static")
        report = self.report("-t", "wall", "--", program, 3)
        self.assertGreater(report.cum("waits"), 0.5e9)
        self.assertIn("perf_event_paranoid is 3", report.stderr)

    def test_attaching_says_what_each_setting_takes_away(self):
        host = self.start(build_host("faults/serve_until_eof.c"), stdin=subprocess.PIPE)
        report = self.report("-t", "wall", "-d", 2, "-p", host.pid)
        self.assertIn("perf_event_paranoid is 3", report.stderr)
        self.assertIn("kernel.yama.ptrace_scope forbids", report.stderr)
        self.assertAlmostEqual(report.total / 6e9, 1, delta=0.25)
        self.assertEqual(report.cum("labour"), 0)
        host.stdin.close()
        self.assertEqual((host.finish(), host.output()), (0, "ok\n"))

    def test_attaching_still_tells_the_states(self):
        host = self.start(build_host("profiles/states.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        states = {each["name"]: each["state"] for each in self.parked(host.pid)}
        self.assertEqual(
            [states[name] for name in ("in_sleep", "in_poll", "in_read", "in_futex")],
            ["sleep", "poll", "read", "futex"],
        )

    def test_asking_for_perf_events_says_why_there_are_none(self):
        report = self.report("--sampler", "perf", "--", build_host("answers/cpu_split.c"), 1)
        self.assertIn("perf_event_paranoid is 3", report.stderr)

    def test_a_leak_is_found(self):
        host = self.start_host(build_host("faults/eats_memory.c"))
        done = self.proftop("why", "-d", 15, host.socket, status=None)
        self.assertRegex(done.stdout, r"(?s)grows by.*keep_forever")
