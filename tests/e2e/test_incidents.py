"""PROFTOP_INCIDENTS and PROFTOP_WHEN. Timing and bounds have unit tests, on made-up histories.

The hosts here use no CPU, so a loaded machine does not starve them.
"""

import json
import os
import re
import shutil
import signal
import subprocess

from harness import (
    COLLECTOR, LIBRARY, LINK_LIBRARY, PROFTOP, SOURCE, TestCase, build_host, is_running,
    wait_until,
)
from watching import collector_of

# A problem's file may take 30 s, on top of what a slow machine adds.
PATIENCE = 60


class IncidentCase(TestCase):
    def recordings(self, folder):
        return sorted((self.dir / folder).glob("*.proftop"))

    def kinds(self, folder):
        return sorted(path.stem[20:].rpartition("-")[0] for path in self.recordings(folder))

    def await_incident(self, folder, kind):
        def find():
            return next((self.dir / folder).glob(f"*-{kind}-*.proftop"), None)

        path = wait_until(find, f"an incident of {kind} in {folder}", PATIENCE)
        self.assertRegex(path.name, rf"^\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d-{kind}-\d+\.proftop$")
        return path, path.with_suffix(".txt").read_text()

    def crasher(self, **settings):
        program = build_host("findings/crasher.c", *LINK_LIBRARY)
        host = self.start_host(program, env=settings, stdin=subprocess.PIPE, bufsize=0)
        host.wait_for_output("ready")
        return host

    def await_end(self, collector):
        wait_until(lambda: not is_running(collector), "the collector to go")

    def stop(self, host):
        collector = collector_of(host.socket)
        os.kill(collector, signal.SIGTERM)
        self.await_end(collector)


class Problems(IncidentCase):
    def test_one_problem_gives_one_file_preloaded_launched_and_attached(self):
        stuck = build_host("findings/stuck.c")
        sick = self.start_host(stuck, env={"PROFTOP_INCIDENTS": "state/preloaded"})
        twin = self.start_host(stuck, "healthy", env={"PROFTOP_INCIDENTS": "twin"})
        plain = self.start(stuck)
        record = [PROFTOP, "record", "-o", "/dev/stdout", "--incidents"]
        self.start(*record, "launched", "--when", "rss>1K", "--when=fds>0", "--", stuck)
        plain.wait_for_output("ready")
        self.start(*record, "attached", "-p", plain.pid)
        for folder in "state/preloaded", "launched", "attached":
            path, text = self.await_incident(folder, "wait")
            first = json.loads(self.proftop("why", "--json", path).stdout)[0]
            self.assertEqual(
                (first["severity"], first["kind"], first["function"]),
                ("problem", "wait", "refresh_rates"),
            )
            self.assertRegex(first["summary"], r"refresh_rates \(stuck\.c:\d+\)")
            self.assertIn(f"1. {first['summary']}\n", text)
            self.assertIn(f" {path}\n", text)
        for kind in "when-rss", "when-fds":
            self.await_incident("launched", kind)
        # A collector looks once more as it stops, and finds the same problem.
        self.stop(sick)
        self.stop(twin)
        self.assertEqual(self.kinds("state/preloaded"), ["wait"])
        self.assertEqual(list((self.dir / "twin").iterdir()), [])


class Crashes(IncidentCase):
    def test_a_crash_is_kept_with_lines_though_the_service_is_then_stopped(self):
        host = self.crasher(PROFTOP_INCIDENTS="kept")
        collector = collector_of(host.socket)
        host.stdin.write(b"c\n")
        os.waitid(os.P_PID, host.pid, os.WEXITED | os.WNOWAIT)
        # As systemd does, to all that is left in the control group.
        self.execute("kill", collector, status=None)
        self.await_end(collector)
        path, text = self.await_incident("kept", "crash")
        self.assertIn(f"crasher (pid {host.pid}) was killed by SIGABRT.", text)
        shown = self.proftop("report", "-t", "heap", "-f", "load_catalog", path).stdout
        self.assertRegex(shown, r"crasher\.c:\d+")
        self.assertEqual(self.kinds("kept"), ["crash"])

    def test_workers_that_keep_crashing_are_one_incident_and_an_exit_is_none(self):
        host = self.crasher(PROFTOP_INCIDENTS="kept")
        collector = collector_of(host.socket)
        host.stdin.write(b"w\n")
        self.assertIn("was killed by SIGSEGV.", self.await_incident("kept", "crash")[1])
        host.stdin.write(b"w\n")
        host.stdin.close()
        self.assertEqual(host.finish(), 0)
        self.await_end(collector)
        self.assertEqual(self.kinds("kept"), ["crash"])

    def test_an_attached_crash_is_kept(self):
        host = self.start(build_host("findings/stuck.c"), "healthy")
        host.wait_for_output("ready")
        viewer = self.start(PROFTOP, "record", "-o", "x.folded", "-p", host.pid,
                            env={"PROFTOP_INCIDENTS": "kept"})
        viewer.wait_for_output("sampling")
        os.kill(host.pid, signal.SIGKILL)
        self.assertIn("was killed by SIGKILL.", self.await_incident("kept", "crash")[1])

    def test_a_watchdog_is_a_crash_and_the_oldest_of_ours_makes_room(self):
        self.execute("mkdir", "kept")
        old = [f"kept/2020-01-01T00-00-{second:02}-lock-1.proftop" for second in range(20)]
        self.execute("touch", "-d", "2020-01-01", "kept/mine.proftop", *old)
        host = self.crasher(PROFTOP_INCIDENTS="kept")
        self.threads(host.socket)
        os.kill(collector_of(host.socket), signal.SIGABRT)
        path, text = self.await_incident("kept", "crash")
        self.assertIn("watchdog", text)
        left = [self.dir / name for name in old[1:]] + [path, self.dir / "kept/mine.proftop"]
        self.assertEqual(self.recordings("kept"), left)


class Conditions(IncidentCase):
    def test_those_that_are_met_give_a_file_each(self):
        when = "rss>1T;heap>32M;gauge:depth>=7,1s;threads>0,1h"
        host = self.crasher(PROFTOP_INCIDENTS="kept", PROFTOP_WHEN=when)
        host.stdin.write(b"7\n")
        text = self.await_incident("kept", "when-gauge")[1]
        self.assertIn("The condition gauge:depth>=7,1s was met: gauge:depth was 7.", text)
        path = self.await_incident("kept", "when-heap")[0]
        self.assertGreaterEqual(self.report("-t", "heap", path).cum("load_catalog"), 64 << 20)
        self.stop(host)
        self.assertEqual(self.kinds("kept"), ["when-gauge", "when-heap"])

    def test_the_manuals_list_every_name(self):
        table = (SOURCE / "probes/protocol/conditions.h").read_text()
        names = set(re.findall(r'{"([\w.]+)", UNIT_\w+}', table))
        self.assertIn("rss.heap", names)
        for manual in "docs/incidents.md", "docs/man/proftop.1.in":
            words = re.findall(r"\w+(?:\.\w+)?", (SOURCE / manual).read_text())
            self.assertEqual(names - set(words), set())

    def test_bad_ones_are_refused_before_anything_runs(self):
        record, command = ["record", "-o", "x.folded"], ["--", "touch", "ran"]
        kept = [*record, "--incidents", "kept"]
        self.assert_refused([*kept, "--when", "rss>2X", *command], "'rss>2X'", "size", status=2)
        self.assert_refused([*kept, *command], "PROFTOP_WHEN", "no such chart", status=2,
                            env={"PROFTOP_WHEN": "rsss>2G"})
        self.assert_refused([*record, "--when", "rss>2G", *command], "--incidents", status=2)
        self.assert_refused([*record, "--incidents", "/dev/null/x", *command], "Not a directory")
        self.assertEqual(list(self.dir.iterdir()), [])
        plain, host = self.start("sleep", 1000), self.crasher()
        self.assert_refused([*kept, "--when", "heap>1G", "-p", plain.pid], "needs the probes")
        self.assert_refused([*kept, "-p", host.pid], "has a collector already")
        self.assert_refused([*kept, host.socket], "PROFTOP_INCIDENTS", status=2)

    def test_a_preloaded_program_is_told_and_runs_on(self):
        for settings, phrase in [
            ({"PROFTOP_INCIDENTS": "kept", "PROFTOP_WHEN": "cpu>90"}, "refused: 'cpu>90': "),
            ({"PROFTOP_WHEN": "cpu>90%"}, "needs a folder"),
            ({"PROFTOP_INCIDENTS": "/dev/null/x"}, "cannot be written"),
        ]:
            done = self.execute("echo", "ok", env={"LD_PRELOAD": LIBRARY, **settings})
            self.assertEqual(done.stdout, "ok\n")
            self.assertRegex(done.stderr, rf"\Aproftop: PROFTOP_[^\n]*{phrase}[^\n]*\n\Z")


class BadDisks(IncidentCase):
    def on_bad_disk(self):
        """A copy of the library, which finds beside it a collector that has bad_disk.c."""
        shim = build_host("findings/bad_disk.c", "-shared", "-fPIC")
        library, collector = self.dir / "probes" / LIBRARY.name, self.dir / "core" / COLLECTOR.name
        library.parent.mkdir()
        collector.parent.mkdir()
        shutil.copy(LIBRARY, library)
        collector.write_text(
            "#!/bin/sh\nexport ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0\n"
            f'LD_PRELOAD={shim} exec {COLLECTOR} "$@"\n'
        )
        collector.chmod(0o755)
        return {"LD_PRELOAD": library, "BAD_DISK": self.dir}

    def test_sampling_goes_on_while_the_disk_hangs_and_then_is_full(self):
        for name in "slow", "full":
            (self.dir / name).touch()
        when = "gauge:depth<1;gauge:depth>1"
        host = self.crasher(PROFTOP_INCIDENTS="kept", PROFTOP_WHEN=when, **self.on_bad_disk())
        wait_until(lambda: os.listdir(self.dir / "kept"), "the writer to begin")
        stream = self.stream(host.socket)
        for _ in range(3):
            stream.until("tick")
        (self.dir / "slow").unlink()
        while "not saved" not in (notice := stream.until("notice")[-1]["text"]):
            pass
        self.assertIn("No space left on device", notice)
        self.assertEqual(os.listdir(self.dir / "kept"), [])
        (self.dir / "full").unlink()
        (self.dir / "slow").touch()
        host.stdin.write(b"2\n")
        wait_until(lambda: os.listdir(self.dir / "kept"), "the next writer to begin")
        host.stdin.close()
        self.assertEqual(host.finish(), 0)
        self.assertEqual(self.recordings("kept"), [])
        (self.dir / "slow").unlink()
        self.assertIn("gauge:depth was 2", self.await_incident("kept", "when-gauge")[1])
