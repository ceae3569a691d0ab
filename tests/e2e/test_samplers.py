"""The two CPU samplers, the choice between them, and programs that could skew either."""

import gzip
import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import harness
from harness import build_host, total_under
from recorded import CUT, NO_STACK, share
from samplers import PARANOIA, needs_kernel_samples, needs_perf_events
from terminal import ScreenCase
from watching import self_measured


class SamplerCase(harness.TestCase):
    def run_host(self, sampler, source, *arguments, flags=(), launcher=(), **options):
        """Returns what the host measured, and keeps the recording and what proftop said."""
        self.recording = self.dir / "run.proftop"
        done = self.execute(
            *launcher, harness.PROFTOP, "record", "-o", self.recording, "--sampler", sampler,
            *flags, "--", build_host(source), *arguments, **options,
        )
        self.said = done.stderr
        return self_measured(done.stdout)

    def samplers_used(self):
        messages = map(json.loads, gzip.open(self.recording))
        return [message["name"] for message in messages if message["type"] == "sampler"]


class Choice(SamplerCase):
    @needs_perf_events
    def test_perf_sets_no_timer_handler_or_stack(self):
        # Reading the clock is a system call, which an ordinary user's perf events do not sample.
        script = "import time\nwhile time.process_time() < 0.5: sum(range(9999))\n"
        script += "print('ready', flush=True)"
        found = {}
        for sampler in "timer", "perf":
            host = self.start_host(
                "/usr/bin/python3", "-c", f"{script}\ninput()",
                env={"PROFTOP_SAMPLER": sampler}, stdin=subprocess.PIPE,
            )
            host.wait_for_output("ready")
            status = Path(f"/proc/{host.pid}/status").read_text()
            caught = int(status.partition("SigCgt:")[2].split()[0], 16)
            found[sampler] = caught >> 32 & 1
            self.assertGreater(self.report("--interpreter", host.socket).cum("Py_BytesMain"), 0.1e9)
        # An older glibc sets a handler of its own from the start.
        self.assertEqual(found, {"timer": 1, "perf": int(harness.OLD_GLIBC)})

    def test_auto_keeps_the_timer_where_perf_events_would_lose_the_kernel(self):
        if PARANOIA is not None and PARANOIA < 2:
            self.skipTest("needs a kernel that keeps its time from ordinary users")
        self.run_host("auto", "answers/cpu_split.c", 1.5)
        self.assertEqual(set(self.samplers_used()), {"timer"})

    @needs_kernel_samples
    def test_auto_takes_perf_events_and_leaves_them_for_a_deep_stack(self):
        truth = self.run_host("auto", "answers/turns_deep.c", privileged=True)
        # A thread also goes back to its timer while it is preempted over 600 times in a tick.
        trips = range(1, 2 + int(truth["switches"]) // 600)
        self.assertIn(self.samplers_used(), [["timer"] + ["perf", "timer"] * n for n in trips])
        stacks = self.folded(self.recording, privileged=True)
        self.assertAlmostEqual(total_under(stacks, "main", "shallow") / 1.5e6, 1, delta=0.05)
        self.assertLess(share(stacks, lambda stack: CUT in stack or NO_STACK in stack), 15)

    def test_refused_perf_events_are_explained_and_auto_does_without(self):
        launcher = [build_host("stacks/without_perf.c")]
        self.run_host("perf", "answers/cpu_split.c", 0.5, launcher=launcher)
        self.assertEqual(self.said.count("no stack"), 1, self.said)
        self.assertIn("use --sampler timer", self.said)
        self.run_host("auto", "answers/cpu_split.c", 1, launcher=launcher, privileged=True)
        self.assertNotIn("no stack", self.said)
        self.assertGreater(self.report(self.recording).share("main"), 95)

    def test_bad_choices_are_refused(self):
        self.assert_refused(["--sampler", "fast", "--", "true"], "auto, timer or perf", status=2)
        self.assert_refused(["report", "--sampler", "timer", "-p", 1], "attaching", status=2)
        self.assert_refused(["report", "--sampler", "perf", "a.sock"], "-- COMMAND", status=2)
        settings = {"LD_PRELOAD": harness.LIBRARY, "PROFTOP_SAMPLER": "fast"}
        said = self.execute("/bin/true", env=settings).stderr
        self.assertIn("PROFTOP_SAMPLER=fast is not auto, timer or perf; using auto", said)


class Status(ScreenCase):
    def check(self, sampler):
        host = self.start_host(harness.DEMO_SERVER, env={"PROFTOP_SAMPLER": sampler})
        screen = self.terminal()
        screen.run(host.socket)
        screen.wait_for("LIVE")
        screen.press("!")
        screen.wait_for(f"Sampler +{sampler} ")

    def test_timer(self):
        self.check("timer")

    @needs_perf_events
    def test_perf(self):
        self.check("perf")


class Rhythms(SamplerCase):
    # Beside other work a thread is preempted at the tick, and so has no rhythm to speak of.
    runs_alone = True

    @needs_perf_events
    def test_perf_events_are_in_step_with_neither_the_tick_nor_the_rate(self):
        for ticks, hz in (1, 499), (0.5, 500):
            truth = self.run_host(
                "perf", "answers/tick_rhythm.c", ticks, 0.125, 4, flags=["--hz", hz]
            )
            found = self.report(self.recording).share("first_quarter")
            self.assertAlmostEqual(found, 100 * truth["first_quarter"] / truth["all"], delta=7)

    def wait_for_notice(self, *arguments):
        host = self.start_host(
            build_host("answers/tick_rhythm.c"), *arguments, env={"PROFTOP_SAMPLER": "timer"}
        )
        # Keeps its rhythm on a busy machine too, where that is allowed.
        with suppress(PermissionError):
            os.sched_setscheduler(host.pid, os.SCHED_FIFO, os.sched_param(1))
        texts = (m["text"] for m in self.stream(host.socket) if m["type"] == "notice")
        self.assertTrue(any("lock-step with the kernel's tick" in text for text in texts))

    def test_the_timer_notices_a_lock_step(self):
        self.wait_for_notice(1, 0.125, 60)

    def test_the_timer_notices_work_that_falls_between_ticks(self):
        self.wait_for_notice(1, 0.7, 60, "sleep")

    def test_another_rhythm_raises_no_alarm(self):
        self.run_host("timer", "answers/tick_rhythm.c", 1.093, 0.125, 5)
        self.assertNotIn("lock-step", self.said)


class WithTimer(SamplerCase):
    sampler = "timer"

    def test_a_host_that_blocks_and_uses_sigurg(self):
        truth = self.run_host(self.sampler, "answers/blocked_sigurg.c", privileged=True)
        found = self.report(self.recording).cum("answer_query") / 1e9
        self.assertAlmostEqual(found / truth["answer_query"], 1, delta=0.15)

    def test_a_woken_thread_waits_for_a_core_inside_its_sleep(self):
        truth = self.run_host(self.sampler, "answers/one_core_for_many.c", flags=["--hz", 250])
        found = self.report("-t", "wall", self.recording).cum("nap") / 1e9
        whole = sum(truth.values())
        self.assertAlmostEqual(100 * found / whole, 100 * truth["nap"] / whole, delta=12)

    def test_each_job_is_under_the_name_that_its_thread_had(self):
        self.run_host(self.sampler, "answers/renamed_per_job.c", flags=["--hz", 250])
        for kind, least in ("cpu", 90), ("offcpu", 75):
            stacks = self.folded("-t", kind, "--group", "thread", self.recording)
            for name in "small", "large":
                job = {s: n for s, n in stacks.items() if f"{name}_job" in s}
                named = share(job, lambda stack: stack[0].startswith(f"[{name}"))
                self.assertGreater(named, least, (kind, job))

    def test_threads_that_libc_makes_are_counted(self):
        for kind in "timer", "aio":
            truth = self.run_host(self.sampler, "answers/unmet_threads.c", kind, privileged=True)
            found = self.report(self.recording)
            self.assertAlmostEqual(found.total / 1e9 / truth["all"], 1, delta=0.06, msg=kind)
            self.assertAlmostEqual(found.cum("afterwards") / 0.3e9, 1, delta=0.15, msg=kind)
            if kind == "timer":
                self.assertGreater(found.cum("callback"), 0.5e9)
            elif found.share(NO_STACK) > 20:
                self.assertIn("no stack", self.said)


@needs_kernel_samples
class WithPerf(WithTimer):
    sampler = "perf"

    def test_shares(self):
        flags = ["--hz", 499]
        truth = self.run_host("perf", "answers/cpu_split.c", 6, flags=flags, privileged=True)
        found = self.report(self.recording)
        for function, spent in truth.items():
            expected = 100 * spent / sum(truth.values())
            self.assertAlmostEqual(found.share(function), expected, delta=3)
        self.assertAlmostEqual(found.total / 1e9 / sum(truth.values()), 1, delta=0.03)

    def test_short_threads(self):
        truth = self.run_host("perf", "answers/short_threads.c", 1.5, privileged=True)
        found = self.report(self.recording)
        for function, spent in truth.items():
            self.assertAlmostEqual(found.cum(function) / 1e9 / spent, 1, delta=0.25, msg=function)
