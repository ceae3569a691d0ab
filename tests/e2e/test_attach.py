"""Watching a process that has no probes."""

import os
import subprocess
import unittest
import urllib.request
from pathlib import Path

import harness
from harness import IS_ROOT, PROFTOP, SLOWNESS, build_host, needs, total_under, wait_until
from recorded import NO_STACK, RecordingCase, holding, share, tell
from watching import collector_of, self_measured

PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
as_root = unittest.skipUnless(IS_ROOT, "needs root")


class Shares(RecordingCase):
    def run_split(self, *arguments, **options):
        host = self.begin("attached", build_host("stacks/split.c"), *arguments, hz=199, **options)
        self.stacks, self.said = self.end(host), host.recorder.output()
        measured = self_measured(host.output())
        return {name: 100 * value / sum(measured.values()) for name, value in measured.items()}

    def assert_share(self, function, expected):
        found = share(self.stacks, lambda stack: function in stack)
        self.assertAlmostEqual(found, expected, delta=3, msg=self.stacks)

    def test_sixty_thirty_ten(self):
        measured = self.run_split(2 * SLOWNESS)
        self.assertEqual(set(measured), {"sixty", "thirty", "ten"})
        for function, expected in measured.items():
            self.assert_share(function, expected)

    @as_root
    def test_kernel_time_goes_to_its_user_frame(self):
        measured = self.run_split(1.5 * SLOWNESS, "kernel", privileged=True)
        self.assert_share("sixty_in_kernel", measured["sixty"])
        self.assertNotIn("perf_event_paranoid", self.said)

    @unittest.skipUnless(PARANOIA == 2, "needs perf events that give user time only")
    def test_kernel_time_that_is_not_sampled_has_no_stack(self):
        measured = self.run_split(1.5, "kernel")
        in_user_code = share(self.stacks, lambda stack: "sixty_in_kernel" in stack)
        self.assertLess(in_user_code, 10)
        self.assert_share(NO_STACK, measured["sixty"] - in_user_code)
        self.assert_share("thirty", measured["thirty"])
        self.assertEqual(self.said.count("perf_event_paranoid is 2"), 1, self.said)


class Ends(RecordingCase):
    def test_a_clean_exit_is_not_called_a_crash(self):
        # Before Linux 6.15 the status is gone as soon as the parent has collected it.
        host = self.start("sh", "-c", "read -r _", stdin=subprocess.PIPE)
        recorder = self.start_recorder(host)
        tell(host, "")
        os.waitpid(host.pid, 0)
        self.assertEqual(recorder.finish(), 0)
        self.assertRegex(recorder.output(), "exited with status 0|its exit status is unknown")


class Family(RecordingCase):
    def start_family(self, *arguments, launcher=(), **options):
        program = build_host("stacks/family.c")
        host = self.start(*launcher, program, *arguments, stdin=subprocess.PIPE, **options)
        host.wait_for_output("started")
        return host

    def record(self, host, **options):
        host.recorder = self.start_recorder(host, **options)
        tell(host, "")
        return self.end(host)

    def assert_followed(self, stacks):
        self.assert_calls(stacks, "start_thread", "new_thread")
        self.assert_calls(stacks, "main", "new_child")
        for function in "new_thread", "new_child":
            self.assertGreater(total_under(stacks, function), 100_000, stacks)

    def assert_lock_is_explained(self, threads):
        main, waiter = sorted(threads, key=lambda thread: thread["name"])
        self.assertEqual((waiter["state"], waiter["blocked_by"]), ("lock", main["tid"]))
        self.assert_calls([waiter["stack"]], "start_thread", "waiter")

    def test_new_threads_and_children_are_followed(self):
        self.assert_followed(self.record(self.start_family()))

    def test_parked_threads_are_read_without_being_woken(self):
        host = self.start_family()
        self.parked(host.pid)
        tasks = list(Path(f"/proc/{host.pid}/task").iterdir())
        before = [(task / "schedstat").read_text() for task in tasks]
        self.assert_lock_is_explained(self.parked(host.pid))
        self.assertAlmostEqual(
            self.report("-t", "wall", "-d", 0.3, "-p", host.pid).share("waiter"), 50, delta=3
        )
        self.assertEqual([(task / "schedstat").read_text() for task in tasks], before)

    def test_blocking_calls_are_not_interrupted(self):
        program = build_host("hazards/blocking_calls_between_cpu_bursts.c")
        host = self.begin("attached", program, hz=999, privileged=True)
        self.assertTrue(holding(self.end(host), "alternate"))
        self.assertEqual(host.output(), "ok\n")

    def test_refused_perf_events(self):
        host = self.start_family()
        launcher = build_host("stacks/without_perf.c")
        stacks = self.record(host, launcher=[launcher])
        self.assertEqual(list(stacks), [(NO_STACK,)])
        self.assertGreater(stacks[NO_STACK,], 150_000)
        [line] = [line for line in host.recorder.output().splitlines() if "no stack" in line]
        self.assertRegex(line, "perf_event_paranoid.*proftop -- COMMAND")
        self.assertTrue(holding(self.folded("-t", "offcpu", host.recorder.recording), "waiter"))

    def test_refused_ptrace_access(self):
        host = self.start_family("private")
        self.assertEqual({thread["name"] for thread in self.parked(host.pid)}, {"family", "waiter"})
        stacks = self.record(host)
        self.assertGreater(stacks[NO_STACK,], 150_000)
        self.assertEqual(host.recorder.output().count("CAP_SYS_PTRACE"), 1, host.recorder.output())

    def test_profiles_that_need_the_probes_say_so(self):
        host = self.start_family()
        self.assert_refused(["report", "-t", "heap", "-d", 1, "-p", host.pid], "needs probes")

    def test_a_process_with_the_library_is_watched_through_its_socket(self):
        host = self.start_host(build_host("stacks/nested.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        # Only its own collector was there to see it compute.
        self.assertGreater(self.report("-p", host.pid).cum("inner"), 0)

    def test_a_collector_is_not_taken_for_its_host(self):
        host = self.start_host(build_host("stacks/nested.c"), stdin=subprocess.PIPE)
        collector = collector_of(host.socket)
        pids = [thread["pid"] for thread in self.threads("-p", collector)]
        self.assertIn(collector, pids)
        self.assertNotIn(host.pid, pids)

    def test_serve(self):
        host, port = self.start_family(), harness.free_port()
        self.start(PROFTOP, "serve", "--listen", f"127.0.0.1:{port}", "-p", host.pid)
        wait_until(lambda: harness.answers(port))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        address = f"http://127.0.0.1:{port}/debug/pprof/goroutine?debug=1"
        wait_until(lambda: b"waiter" in opener.open(address).read(), "the waiter's stack")

    @as_root
    @needs("unshare")
    def test_another_mount_and_pid_namespace(self):
        inside = self.dir / "inside"
        inside.mkdir()
        script = f'mount -t tmpfs none {inside} && cp "$0" {inside} && exec {inside}/family'
        launcher = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c", script]
        if self.execute(*launcher[:5], "true", status=None, privileged=True).returncode:
            self.skipTest("namespaces are forbidden here")
        host = self.start_family(launcher=launcher, privileged=True)
        pid = int(Path(f"/proc/{host.pid}/task/{host.pid}/children").read_text())
        self.assert_lock_is_explained(self.parked(pid, privileged=True))
        self.assert_followed(self.record(host, pid=pid, privileged=True))


class Fallback(RecordingCase):
    def test_a_static_command(self):
        stacks = self.folded("--", build_host("stacks/nested.c", "-static"))
        self.assert_calls(stacks, "main", "outer", "inlined", "inner")

    @needs("go")
    def test_a_go_command(self):
        stacks = self.folded("--", build_host("stacks/goroutine.go"))
        self.assert_calls(stacks, "main.outer", "main.inner")
