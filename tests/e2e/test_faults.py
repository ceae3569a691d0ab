"""Whatever goes wrong around it, the host finishes unharmed and the numbers stay true."""

import os
import random
import shutil
import signal
import socket
import subprocess
import unittest
from contextlib import suppress
from pathlib import Path

from harness import IS_ROOT, LIBRARY, answers, build_host, is_running, parse_folded, total_under, wait_until
from watching import HostCase, collector_of


def counted(messages, field):
    ticks = (message for message in messages if message["type"] == "tick")
    return sum(process.get(field, 0) for tick in ticks for process in tick["processes"])


class CollectorFaults(HostCase):
    def test_a_killed_collector_turns_the_probes_off(self):
        host = self.start_serving()
        timers = Path(f"/proc/{host.pid}/timers")
        wait_until(timers.read_text, "the timers to start")
        os.kill(collector_of(host.socket), signal.SIGKILL)
        wait_until(lambda: self.order(host, "work") or not timers.read_text(), "the timers to go")
        self.assertNotIn("proftop-ring", Path(f"/proc/{host.pid}/maps").read_text())
        self.assert_unharmed(host)

    def test_a_stopped_collector_lets_the_ring_overflow_and_counts_it(self):
        host = self.start_serving(env={"PROFTOP_HEAP_RATE": 1})
        stream = self.stream(host.socket)
        stream.until("live")
        collector = collector_of(host.socket)
        os.kill(collector, signal.SIGSTOP)
        try:
            for _ in range(2):
                self.order(host, "flood")
        finally:
            os.kill(collector, signal.SIGCONT)
        stream.send(type="sync")
        self.assertGreater(counted(stream.until("synced"), "samples_lost"), 100000)
        self.order(host, "work")
        self.assertGreater(self.report(host.socket).cum("after_the_fault"), 0)
        self.assertEqual(self.report("-t", "heap", host.socket).cum("flood"), 0)
        self.assert_unharmed(host)

    def test_a_stopped_collector_holds_an_exit_up_only_briefly(self):
        host = self.start_serving(env={"PROFTOP_OUTPUT": "out.folded"})
        self.order(host, "work")
        collector = collector_of(host.socket)
        os.kill(collector, signal.SIGSTOP)
        try:
            self.assert_unharmed(host)
        finally:
            os.kill(collector, signal.SIGCONT)
        wait_until(lambda: not is_running(collector), "the collector to go")
        self.assertIn("after_the_fault", (self.dir / "out.folded").read_text())

    def test_a_missing_collector_gets_one_line(self):
        alone = shutil.copy(LIBRARY, self.dir)
        done = self.execute("sh", "-c", "/bin/echo ok", env={"LD_PRELOAD": alone})
        self.assertEqual(done.stdout, "ok\n")
        self.assertRegex(done.stderr, r"\Aproftop: the collector, proftop-collector, is not installed[^\n]*\n\Z")

    def test_the_collector_keeps_nothing_of_the_host(self):
        host = self.start_serving()
        self.order(host, "work")
        collector = collector_of(host.socket)
        self.stream(host.socket).until("tick")
        theirs = {os.readlink(fd) for fd in Path(f"/proc/{host.pid}/fd").iterdir()}
        self.assertEqual(len(list(Path(f"/proc/{host.pid}/fd").iterdir())), 3)
        for fd in Path(f"/proc/{collector}/fd").iterdir():
            with suppress(FileNotFoundError):
                self.assertNotIn(os.readlink(fd), theirs)
        self.assertEqual(os.readlink(f"/proc/{collector}/cwd"), "/")
        self.assertNotEqual(os.getsid(collector), os.getsid(host.pid))
        self.assertEqual(len(os.listdir(f"/proc/{host.pid}/task")), 3)

    def test_the_collector_does_not_keep_a_real_time_priority(self):
        if subprocess.run(["chrt", "--fifo", "1", "true"], capture_output=True).returncode:
            self.skipTest("real-time priorities are not allowed here")
        host = self.start_serving(
            privileged=True, preexec_fn=lambda: os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))
        )
        self.assertEqual(os.sched_getscheduler(collector_of(host.socket)), os.SCHED_OTHER)
        self.assertEqual(os.sched_getscheduler(host.pid), os.SCHED_FIFO)
        self.assert_unharmed(host)


class RingFaults(HostCase):
    def assert_sampling_recovers(self, host):
        def has_recovered():
            self.order(host, "work")
            return self.report(host.socket).cum("after_the_fault")

        wait_until(has_recovered, "samples after the fault")

    def test_scribbling_over_the_whole_ring(self):
        host = self.start_serving()
        for _ in range(3):
            self.order(host, "scribble")
        self.assert_sampling_recovers(host)
        self.assertIn("wrote over the memory", self.report(host.socket).stderr)
        self.assert_unharmed(host)

    def test_scribbling_inside_records(self):
        host = self.start_serving(env={"PROFTOP_HEAP_RATE": 4096})
        for _ in range(100):
            self.order(host, "speckle")
        self.assert_sampling_recovers(host)
        self.assertLess(self.report(host.socket).total, 200e9)
        self.assert_unharmed(host)

    def test_a_record_that_is_never_finished_is_passed_over(self):
        host = self.start_serving()
        self.order(host, "abandon")
        self.assert_sampling_recovers(host)
        self.assertRegex(self.report(host.socket).stderr, r"[1-9]\d* lost")
        self.assert_unharmed(host)

    def test_dying_halfway_through_a_record_keeps_what_follows_it(self):
        host = self.start_serving(env={"PROFTOP_OUTPUT": "out.folded"})
        self.order(host, "abandon")
        self.order(host, "work")
        host.kill()
        wait_until((self.dir / "out.folded").exists, "the output")
        self.assertIn("after_the_fault", (self.dir / "out.folded").read_text())


class ViewerFaults(HostCase):
    def test_viewers_that_stall_vanish_or_babble_do_not_disturb_the_others(self):
        host = self.start_serving()
        steady = self.stream(host.socket)
        stalled = self.stream(host.socket)
        self.stream(host.socket).close()
        chance = random.Random(3)
        for garbage in [chance.randbytes(3000) + b"\n", b"x" * 5000, b'{"type":"set","hz":-4}\n', b"[" * 2000 + b"\n"]:
            babbler = self.stream(host.socket)
            babbler.socket.sendall(garbage)
            self.assertRegex(babbler.until("error")[-1]["text"], "request|hz")
        self.order(host, "work")
        self.assert_unharmed(host)
        for viewer in steady, stalled:
            messages = viewer.until("end")
            self.assertEqual(messages[-1]["reason"], "exited with status 0")
            slices = [message for message in messages if "from" in message]
            self.assertEqual([each["from"] for each in slices], [0] + [each["to"] for each in slices[:-1]])

    def test_fifty_viewers_get_the_same_totals(self):
        host = self.start_serving()
        streams = [self.stream(host.socket) for _ in range(50)]
        starts = [max([0] + [m["to"] for m in stream.until("live") if "to" in m]) for stream in streams]
        self.order(host, "work")
        self.assert_unharmed(host)
        ticks = [[m for m in stream.until("end") if m.get("from", -1) >= max(starts)] for stream in streams]
        self.assertGreater(counted(ticks[0], "cpu"), 0)
        self.assertEqual(ticks, ticks[:1] * 50)

    def test_viewers_past_the_limit_are_refused_in_words(self):
        host = self.start_serving()
        for _ in range(128):
            self.stream(host.socket).until("hello")
        self.assert_refused(["report", host.socket], "128 viewers")
        self.assert_unharmed(host)

    def test_a_viewer_that_only_listens_gets_the_stream(self):
        host = self.start_serving()
        stream = self.stream(host.socket)
        stream.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(stream.until("hello")[0]["version"], 1)
        for _ in range(3):
            tick = stream.until("tick")[-1]
        self.assertEqual(len(tick["threads"]), 3)
        self.assertGreater(counted([tick], "rss"), 0)


class HostEndings(HostCase):
    def check_ending(self, end, reason):
        host = self.start_serving(env={"PROFTOP_OUTPUT": "out.folded"})
        stream = self.stream(host.socket)
        collector = collector_of(host.socket)
        self.order(host, "work")
        end(host)
        self.assertRegex(stream.until("end")[-1]["reason"], f"{reason}|killed or crashed")
        self.assertGreater(total_under(parse_folded((self.dir / "out.folded").read_text()), "after_the_fault"), 0)
        self.assertFalse(host.socket.exists())
        wait_until(lambda: not is_running(collector), "the collector to go")

    def test_sigkill(self):
        self.check_ending(lambda host: host.kill(), "killed by SIGKILL")

    def test_crash(self):
        self.check_ending(lambda host: os.write(host.stdin.fileno(), b"crash\n"), "killed by SIGSEGV")

    def test_the_output_is_there_when_the_host_returns(self):
        host = self.start_serving(env={"PROFTOP_OUTPUT": "out.pb.gz"})
        self.order(host, "work")
        self.assert_unharmed(host)
        self.assertGreater(self.report("out.pb.gz").cum("after_the_fault"), 0)


class SocketsInTheWay(HostCase):
    def run_preloaded(self, **env):
        done = self.execute("/bin/echo", "ok", env={"LD_PRELOAD": LIBRARY, **env})
        self.assertEqual(done.stdout, "ok\n")
        return done.stderr

    def test_a_stale_socket_is_replaced(self):
        first = self.start_serving()
        os.kill(collector_of(first.socket), signal.SIGKILL)
        wait_until(lambda: not answers(first.socket), "the socket to go stale")
        second = self.start_serving(socket=first.socket)
        self.assertEqual({thread["pid"] for thread in self.threads(second.socket)}, {second.pid})

    def test_a_live_collector_is_shared(self):
        first = self.start_serving()
        second = self.start_serving(socket=first.socket)
        self.order(second, "work")
        self.assertEqual({thread["pid"] for thread in self.threads(first.socket)}, {first.pid, second.pid})

    def test_another_program_s_socket_is_left_alone(self):
        path = self.dir / "other.sock"
        with socket.socket(socket.AF_UNIX) as other:
            other.bind(str(path))
            other.listen()
            path.chmod(0o777)
            self.assertIn("another program is listening", self.run_preloaded(PROFTOP_SOCKET=path))
            self.assertEqual(other.accept()[0].recv(100), b"")
            self.assertTrue(answers(path))

    def test_a_file_or_a_symlink_is_left_alone(self):
        (self.dir / "file").write_text("precious")
        (self.dir / "link").symlink_to(self.dir / "elsewhere")
        for name in "file", "link":
            self.assertIn("not a socket", self.run_preloaded(PROFTOP_SOCKET=self.dir / name))
        self.assertEqual((self.dir / "file").read_text(), "precious")
        self.assertFalse((self.dir / "elsewhere").exists())

    def test_each_bad_setting_gets_one_line(self):
        bad = {"HZ": "fast", "HEAP_RATE": "-1", "PROBES": "cpu,gpu", "HISTORY": "0", "OUTPUT": "x.doc", "SOCKET": "s" * 200}
        for name, value in bad.items():
            with self.subTest(name):
                self.assertRegex(self.run_preloaded(**{f"PROFTOP_{name}": value}), rf"\Aproftop: [^\n]*{value[:20]}[^\n]*\n\Z")


class FailedSaves(HostCase):
    def test_a_read_only_folder_keeps_the_old_file_and_the_data(self):
        host = self.start_serving()
        self.order(host, "work")
        folder = self.dir / "locked"
        folder.mkdir()
        (folder / "old.folded").write_text("main 1\n")
        folder.chmod(0o555)
        self.addCleanup(folder.chmod, 0o755)
        self.assert_refused(["record", "-o", folder / "old.folded", host.socket], "Permission denied")
        self.assertEqual((folder / "old.folded").read_text(), "main 1\n")
        self.assertGreater(total_under(self.folded(host.socket), "after_the_fault"), 0)

    @unittest.skipUnless(IS_ROOT, "needs to mount a small file system")
    def test_a_full_disk_keeps_the_old_file(self):
        script = """
            mount -t tmpfs -o size=8k none disk || exit 77
            echo 'main 1' >disk/old.folded && head -c 4096 /dev/zero >disk/filler
            LD_PRELOAD="$1" PROFTOP_OUTPUT=disk/old.folded "$2" 0.1 0.1 >/dev/null
            cat disk/old.folded; ls -A disk
        """
        (self.dir / "disk").mkdir()
        program = build_host("answers/cpu_split.c")
        done = self.execute("unshare", "--mount", "sh", "-c", script, "sh", LIBRARY, program, privileged=True, status=None)
        if done.returncode == 77 or "unshare:" in done.stderr:
            self.skipTest("may not mount")
        self.assertEqual(done.stdout, "main 1\nfiller\nold.folded\n")
        self.assertRegex(done.stderr, r"\Aproftop: cannot write \S*old.folded: No space left on device\n\Z")
