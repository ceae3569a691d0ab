"""Whatever cannot be watched is counted, and what can be is not given up on."""

import os
import re
import resource
import signal
import subprocess
import unittest

import harness
from harness import IS_ROOT, PROFTOP, build_host, needs, total_under, wait_until
from recorded import NO_STACK, RecordingCase, share, tell
from samplers import needs_perf_events
from watching import collector_of, self_measured


def lost_in(said):
    return int(re.search(r"(\d+) lost", said)[1])


def go_on_without_collector(host, until):
    collector = collector_of(host.socket)
    os.kill(collector, signal.SIGSTOP)
    try:
        tell(host, "")
        host.wait_for_output(until)
    finally:
        os.kill(collector, signal.SIGCONT)


class StoppedCollectorCase(RecordingCase):
    def run_while_stopped(self, *command, until, **options):
        """Lets the host go from its first line of input to `until` with no collector."""
        host = self.start_host(*command, stdin=subprocess.PIPE, **options)
        host.recorder = self.start_recorder(host)
        go_on_without_collector(host, until)
        return host


class Joins(StoppedCollectorCase):
    # Descriptors in flight are counted for a user, and so for every other test too.
    runs_alone = True

    def burst(self, descriptors):
        program = build_host("faults/children.c")
        limits = descriptors, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        host = self.run_while_stopped(
            program,
            "burst",
            until="ready",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits),
        )
        stacks = self.end(host)
        return sum(stacks.values()) / 1e6 / self_measured(host.output())["all"], host.recorder

    def test_a_burst_of_processes_waits_for_a_busy_collector(self):
        counted, recorder = self.burst(2048)
        self.assertAlmostEqual(counted, 1, delta=0.15)
        self.assertEqual(lost_in(recorder.output()), 0)

    def test_those_past_half_the_descriptors_are_each_counted(self):
        _, recorder = self.burst(800)
        self.assertAlmostEqual(lost_in(recorder.output()), 200, delta=3)
        self.assertIn("Raise ulimit -n", recorder.output())


class Children(harness.TestCase):
    def test_children_that_never_join_are_counted(self):
        program = build_host("faults/children.c")
        said = self.proftop("record", "-o", "a.folded", "--", program, "bare")
        self.assertEqual(lost_in(said.stderr), 3)
        self.assertIn("child processes were not watched", said.stderr)

    def test_short_children_that_are_killed_keep_their_time(self):
        program = build_host("faults/children.c")
        done = self.proftop("record", "--sampler", "timer", "-o", "a.proftop", "--", program, "die")
        found = self.report("a.proftop").cum("job") / 1e9
        self.assertAlmostEqual(found / self_measured(done.stdout)["job"], 1, delta=0.15)

    def test_a_shell_script_loses_none(self):
        script = "for i in 1 2 3 4 5; do /bin/true | cat; (sleep 0.01 &); missing 2>&-; done; true"
        for shell in "sh", "bash":
            said = self.proftop("record", "-o", "a.folded", "--", shell, "-c", script).stderr
            self.assertEqual(lost_in(said), 0, said)

    def test_pidfd_spawn_is_followed(self):
        path = self.dir / "host.sock"
        settings = {"PROFTOP_SOCKET": path, "PROFTOP_OUTPUT": "run.proftop"}
        program = build_host("faults/children.c")
        self.execute(program, "pidfd", env={"LD_PRELOAD": harness.LIBRARY, **settings})
        harness.wait_until(lambda: not path.exists(), "the collector to end")
        self.assertGreater(self.report("run.proftop").cum("job"), 0.25e9)


class Freezes(StoppedCollectorCase):
    def thaw(self, *arguments):
        program = build_host("faults/leaping_clock.c", "-rdynamic")
        settings = {"PROFTOP_SAMPLER": "timer"}
        host = self.run_while_stopped(program, *arguments, until="leapt", env=settings)
        return total_under(self.end(host), "thawed"), host.recorder.output()

    def test_a_long_freeze_leaves_the_probes_on(self):
        sampled, said = self.thaw()
        self.assertGreater(sampled, 300_000)
        self.assertNotIn("stood still", said)

    def test_a_collector_that_stands_still_alone_is_given_up_on_in_true_words(self):
        sampled, said = self.thaw("always")
        self.assertEqual(sampled, 0)
        self.assertIn("the collector stood still", said)


@needs_perf_events
class LostSamples(RecordingCase):
    @unittest.skipUnless(IS_ROOT, "needs root, whose samples may lag further")
    def test_time_whose_samples_were_lost_shows_though_the_thread_never_runs_again(self):
        script = (
            "import time\ninput()\nwhile time.process_time() < 1.5: pass\n"
            "print('done', flush=True)\ninput()"
        )
        host = self.start_host(
            "/usr/bin/python3", "-c", script,
            env={"PROFTOP_SAMPLER": "perf"}, stdin=subprocess.PIPE, privileged=True,
        )
        wait_until(lambda: self.report(host.socket, privileged=True).total, "the first sample")
        go_on_without_collector(host, "done")
        least = 1.5e9 - min(os.cpu_count() + 5, 24) * 0.0101e9
        wait_until(lambda: self.report(host.socket, privileged=True).total > least, "all CPU time")


@needs_perf_events
class Attaching(RecordingCase):
    # Locked memory is counted for a user.
    runs_alone = True

    def test_every_cpu_is_sampled_when_little_memory_may_be_locked(self):
        tight = ["sh", "-c", 'ulimit -l 64; exec "$@"', "sh"]
        last_cpu = max(os.sched_getaffinity(0))
        command = ["taskset", "-c", last_cpu, build_host("stacks/split.c"), 1]
        host = self.start("sh", "-c", 'read -r _; exec "$@"', "sh", *command, stdin=subprocess.PIPE)
        host.recorder = self.start_recorder(host, launcher=tight)
        tell(host, "")
        stacks = self.end(host)
        self.assertLess(share(stacks, lambda stack: NO_STACK in stack), 25, host.recorder.output())

    @needs("unshare", "mount")
    @unittest.skipUnless(IS_ROOT, "needs root")
    def test_stacks_need_no_schedstat(self):
        host = self.start(build_host("answers/wall_split.c"), 60)
        hide = f'mount --bind /dev/null /proc/{host.pid}/task/{host.pid}/schedstat && exec "$@"'
        self.execute(
            "unshare", "-m", "sh", "-c", hide, "sh",
            PROFTOP, "record", "-d", 3, "-o", "run.proftop", "-p", host.pid, privileged=True,
        )
        self.assertGreater(self.report("run.proftop").share("main"), 80)
        self.assertGreater(self.report("-t", "offcpu", "run.proftop").cum("waits"), 0.5e9)
