"""-- COMMAND: the command runs as it would alone."""

import ctypes
import os
import pty
import signal
from contextlib import suppress

import workshop
from harness import LIBRARY, PROFTOP, Process, is_running, parse_folded, total_under, wait_until

RECORD = ("record", "-o", "out.folded", "--")


class Launch(workshop.TestCase):
    def test_streams_and_status_are_the_commands(self) -> None:
        done = self.proftop(*RECORD, "sh", "-c", "cat; echo oops >&2; exit 7", input="hi", status=7)
        self.assertEqual(done.stdout, "hi")
        self.assertRegex(done.stderr, r"\Aoops\n(proftop: .*\n)*\Z")
        self.assertRegex(done.stderr, r"\d+ samples, 0 lost.*out\.folded\n\Z")

    def test_shortest_command(self) -> None:
        self.proftop(*RECORD, "/bin/true")
        self.assertTrue((self.dir / "out.folded").exists())

    def test_killed_command_is_still_recorded(self) -> None:
        self.proftop(
            "record", "-t", "wall", *RECORD[1:], "sh", "-c", "sleep 1; kill -9 $$", status=137
        )
        self.assertIn("nanosleep", (self.dir / "out.folded").read_text())

    def test_report_succeeds_whatever_the_status(self) -> None:
        self.assertIn("status 1", self.report("--", "false").stderr)

    def test_signals_are_passed_on(self) -> None:
        record = self.start(PROFTOP, *RECORD, workshop.program())
        record.wait_for_output("ready")
        record.send_signal(signal.SIGUSR1)
        record.wait_for_output("grown")
        record.terminate()
        self.assertEqual(record.finish(), 128 + signal.SIGTERM)
        self.assertIn("wrote out.folded", record.output())

    def test_inherits_our_signals_and_no_descriptor(self) -> None:
        def set_up() -> None:
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)

        for command in (("grep", "^Sig[BI]", "/proc/self/status"), ("ls", "/proc/self/fd")):
            alone = self.execute(*command, preexec_fn=set_up).stdout
            self.assertEqual(self.proftop(*RECORD, *command, preexec_fn=set_up).stdout, alone)

    def test_flags_become_settings(self) -> None:
        flags = "--hz 7 --heap-rate 9 --probes cpu,heap --history 2 --socket s --exit-output e.svg"
        done = self.proftop(
            "record", *flags.split(), *RECORD[1:], "env", env={"LD_PRELOAD": "libm.so.6"}
        )
        found = dict(line.split("=", 1) for line in done.stdout.splitlines())
        self.assertEqual(found["LD_PRELOAD"], f"{LIBRARY}:libm.so.6")
        self.assertEqual(found["PROFTOP_SOCKET"], str(self.dir / "s"))
        settings = [found[f"PROFTOP_{name}"] for name in ("HZ", "HEAP_RATE", "PROBES", "HISTORY")]
        self.assertEqual(settings, ["7", "9", "cpu,heap", "2"])
        wait_until((self.dir / "e.svg").exists, "the collector's own output")

    def test_default_socket_is_named_after_the_command(self) -> None:
        pid, path = self.proftop(*RECORD, "sh", "-c", "echo $$ $PROFTOP_SOCKET").stdout.split()
        self.assertEqual(path, f"{self.dir}/proftop/{pid}.sock")

    def test_shared_socket_gives_none_of_its_past(self) -> None:
        host = self.start_workshop()
        report = self.report("-t", "allocs", "--socket", host.socket, "--", "true")
        self.assertIn("workshop already has that socket", report.stderr)
        self.assertEqual(report.cum("keep_block"), 0)

    def test_does_not_wait_for_a_daemon(self) -> None:
        done = self.proftop(*RECORD, "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!")
        self.assertTrue(is_running(int(done.stdout)))

    def test_duration_writes_early_and_lets_the_command_finish(self) -> None:
        record = self.start(PROFTOP, "record", "-d", 0.3, *RECORD[1:], workshop.program())
        record.wait_for_output("waiting for")
        self.assertTrue((self.dir / "out.folded").exists())
        record.send_signal(signal.SIGUSR1)
        record.wait_for_output("grown")

    def test_state_is_from_just_before_the_end(self) -> None:
        command = ("--", workshop.program(), 1)
        self.assertEqual(self.report("-t", "heap", *command).cum("keep_block") >> 20, 8)
        self.assertIn("sleeper", [thread["name"] for thread in self.threads(*command)])

    def test_custom_profile_may_come_late(self) -> None:
        script = f"sleep 0.1; exec {workshop.program()} 0.3"
        report = self.report("-t", workshop.CUSTOM_PROFILE, "--", "sh", "-c", script)
        self.assertEqual(report.cum("open_widgets"), 3)

    def test_static_program_is_watched_from_outside(self) -> None:
        static = workshop.program("-static")
        script = self.write("script", f"#!{static} 1\n")
        script.chmod(0o755)
        for command in ((static, 1), (script,)):
            self.proftop("record", "-t", "wall", *RECORD[1:], *command)
            self.assertTrue(total_under(parse_folded((self.dir / "out.folded").read_text()), "nap"))


class OnTerminal(workshop.TestCase):
    def start_on_terminal(self, *arguments: object) -> Process:
        self.terminal, far_end = pty.openpty()
        self.addCleanup(os.close, self.terminal)
        os.set_blocking(self.terminal, False)
        self.seen = b""
        process = self.start(
            PROFTOP,
            *map(str, arguments),
            preexec_fn=lambda: ctypes.CDLL("libutil.so.1").login_tty(far_end),
            start_new_session=False,
        )
        os.close(far_end)
        return process

    def has_shown(self, text: str) -> bool:
        with suppress(OSError):
            self.seen += os.read(self.terminal, 65536)
        return text.encode() in self.seen

    def test_progress_then_ctrl_c_keeps_what_there_is(self) -> None:
        host = self.start_workshop()
        record = self.start_on_terminal(
            "record", "-d", 500, "-t", "wall", *RECORD[1:3], host.socket
        )
        wait_until(lambda: self.has_shown("\rproftop: sampling workshop: 1s of 8m20s"), "progress")
        os.write(self.terminal, b"\x03")
        self.assertEqual(record.finish(), 0)
        self.assertIn("nap", (self.dir / "out.folded").read_text())
        self.assertIsNone(host.poll())

    def test_ctrl_c_reaches_a_command_once(self) -> None:
        script = """
            $| = 1; $SIG{INT} = sub { $count++; print "caught\\n" };
            $SIG{TERM} = sub { exit $count };
            print "armed\\n"; select undef, undef, undef, 0.01 while 1"""
        record = self.start_on_terminal(*RECORD, "perl", "-e", script)
        wait_until(lambda: self.has_shown("armed") and self.has_shown("recording"), "the start")
        # While proftop is stopped, a copy from it could not merge with the terminal's.
        record.send_signal(signal.SIGSTOP)
        os.write(self.terminal, b"\x03")
        wait_until(lambda: self.has_shown("caught"), "the handler")
        record.send_signal(signal.SIGCONT)
        record.terminate()
        self.assertEqual(record.finish(), 1)
