"""The faults profile: where a process that is already running gains its memory."""

import resource
import subprocess
import unittest
from pathlib import Path

import workshop
from harness import LINK_LIBRARY, build_host, needs, total_under, wait_until
from recorded import NO_STACK, RecordingCase, tell
from terminal import ScreenCase
from watching import status_of

MIB = 1 << 20
IN_USE = ("-t", "faults", "--sample-index", "inuse_space")
THP = Path("/sys/kernel/mm/transparent_hugepage/enabled")
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def private_memory(pid):
    return status_of(pid, "RssAnon") * 1024


class LeakCase(RecordingCase):
    def start_leaks(self, *ways, flags=()):
        host = self.start(build_host("growth/leaks.c", *flags), *ways, stdin=subprocess.PIPE)
        host.wait_for_output("started")
        return host

    def record_growth(self, *ways, flags=(), size=24 * MIB, **options):
        """Returns a recording, and by how much the process that works grew in it."""
        host = self.start_leaks(*ways)
        recorder = self.start_recorder(host, *flags, **options)
        before = private_memory(host.pid)
        tell(host, "")
        pid = host.pid
        if "in-child" in ways:
            pid = int(wait_until(Path(f"/proc/{pid}/task/{pid}/children").read_text))
        wait_until(lambda: private_memory(pid) > before + size, "memory to grow")
        recorder.send_signal(2)
        growth = private_memory(pid) - before
        self.assertEqual(recorder.finish(), 0, recorder.output())
        host.stdin.close()
        return recorder.recording, growth

    def assert_holds(self, function, recording, growth, least=0.75):
        held = self.report(*IN_USE, recording)
        self.assertGreater(held.cum(function), least * growth, held.functions)
        self.assertLess(held.total, 1.5 * growth, held.functions)
        return held


class Attached(LeakCase):
    def test_a_leak_is_weighed_and_a_full_cache_is_not(self):
        recording, growth = self.record_growth("leak", "shared")
        held = self.assert_holds("leak", recording, growth)
        self.assertEqual((held.cum("refill_cache"), held.cum("touch_shared")), (0, 0))
        touched = self.report("-t", "faults", recording)
        self.assertEqual(touched.unit, "bytes")
        self.assertAlmostEqual(touched.share("touch_shared"), 50, delta=15)
        faults = self.report("-t", "faults", "--sample-index", "faults", recording)
        self.assertEqual(faults.cum("touch_shared") * resource.getpagesize(),
                         touched.cum("touch_shared"))

    def test_churn_does_not_outrank_the_leak_or_crowd_out_cpu_samples(self):
        # Beside the churn, a sample stands for about 1 MiB of the leak.
        recording, growth = self.record_growth("leak", "churn", "in-thread", size=48 * MIB)
        held = self.assert_holds("leak", recording, growth, least=0.3)
        self.assertLess(held.cum("churn"), held.cum("leak"))
        touched = self.report("-t", "faults", recording)
        self.assertGreater(touched.share("churn"), 85)
        self.assertIn("--sample-index inuse_space", touched.stderr)
        self.assertNotIn("lost", self.report(recording).stderr)

    def test_threads_and_children_that_start_later(self):
        recording, growth = self.record_growth("short-threads", "in-child", size=48 * MIB)
        self.assert_holds("leak_once", recording, growth, least=0.5)

    def test_a_buffer_that_moves_as_it_grows(self):
        self.assert_holds("grow_and_move", *self.record_growth("move"))

    @unittest.skipUnless(THP.exists() and "[never]" not in THP.read_text(), "needs huge pages")
    def test_huge_pages_are_weighed(self):
        self.assert_holds("leak_huge", *self.record_growth("huge"))

    @unittest.skipUnless(PARANOIA == 2, "needs perf events that give user time only")
    def test_pages_that_the_kernel_touches_have_no_stack(self):
        recording, growth = self.record_growth("read")
        self.assert_holds(NO_STACK, recording, growth, least=0.3)
        self.assertGreater(self.report("-t", "faults", recording).cum(NO_STACK), growth / 2)

    def test_with_little_locked_memory(self):
        launcher = ["prlimit", "--memlock=262144"]
        self.assert_holds("leak", *self.record_growth("leak", launcher=launcher), least=0.5)

    def test_refused_perf_events_leave_what_proc_has(self):
        launcher = [build_host("stacks/without_perf.c")]
        recording, growth = self.record_growth("leak", launcher=launcher)
        held = self.assert_holds(NO_STACK, recording, growth, least=0.3)
        self.assertIn("perf events were refused", held.stderr)
        self.assertEqual(self.report("-t", "faults", recording).share(NO_STACK), 100)

    def test_a_list_of_probes_leaves_it_out(self):
        recording, _ = self.record_growth("leak", flags=["--probes", "cpu"], size=4 * MIB)
        report = self.report("-t", "faults", recording)
        self.assertEqual(report.total, 0)
        self.assertIn("the faults probe is turned off", report.stderr)

    def test_files_keep_it(self):
        recording, _ = self.record_growth("leak", size=4 * MIB)
        self.proftop("convert", "-t", "faults", "-o", "faults.pb.gz", recording)
        for choice in (), IN_USE[2:]:
            saved = self.report(*choice, "faults.pb.gz")
            original = self.report("-t", "faults", *choice, recording)
            self.assertEqual((saved.type, saved.cum("leak")), ("faults", original.cum("leak")))
            self.assertGreater(saved.cum("leak"), MIB)
        self.assertGreater(total_under(self.folded("-t", "faults", recording), "leak"), MIB)


class Launched(LeakCase, workshop.TestCase):
    def test_a_thread_is_sampled_once_it_faults_much(self):
        host = self.start_host(build_host("growth/leaks.c"), "leak", stdin=subprocess.PIPE)
        tell(host, "")
        wait_until(lambda: self.report(*IN_USE, host.socket).cum("leak") > 4 * MIB, "the leak")
        answer = self.serve(host.socket).get("/debug/pprof/faults?seconds=1")
        self.assertEqual(answer.status, 200)
        self.assertGreater(self.report(self.write("got.pb.gz", answer.body)).share("leak"), 50)

    def test_a_static_command_and_a_list_that_names_it_are_sampled_from_the_start(self):
        for flags, probes in (["-static"], "all"), ([], "faults"):
            with self.subTest(probes):
                program = build_host("growth/own_start.c", *flags)
                held = self.report(*IN_USE, "--probes", probes, "--", program)
                self.assertGreater(held.cum("fill_table"), 8 * MIB, held.functions)

    def test_a_custom_profile_keeps_the_name(self):
        host = self.start_host(build_host("growth/own_faults.c", *LINK_LIBRARY))
        wait_until(lambda: self.report("-t", "faults", host.socket).cum("note_fault") == 3)
        self.assertEqual(self.report("-t", "faults", host.socket).total, 3)
        wait_until(lambda: self.report("-t", "proftop.faults", host.socket).cum("touch_pages"))


class Screens(LeakCase, ScreenCase):
    def press_three_keys(self, host):
        screen = self.terminal(120, 40)
        screen.run("-p", host.pid)
        screen.wait_for("LIVE")
        screen.press("5", "r")
        return screen

    def wait_for_top_site(self, screen, name):
        screen.wait_for(rf"SITE *\n[^\n]* \+\d\d[.\d]*MiB [^\n]* faults +{name} *\n")

    def test_a_static_program_that_also_churns(self):
        host = self.start_leaks("leak", "churn", flags=["-static"])
        tell(host, "")
        screen = self.press_three_keys(host)
        self.wait_for_top_site(screen, "leak")
        screen.wait_for(r"churn +churn", "By first touch")
        screen.press("Enter")
        screen.wait_for(r"faults", r"\brun\b", without="SITE")

    @needs("go")
    def test_a_go_program(self):
        host = self.start(build_host("growth/visitors.go"), stdin=subprocess.PIPE)
        host.wait_for_output("started")
        self.wait_for_top_site(self.press_three_keys(host), r"main\.noteVisitor")
