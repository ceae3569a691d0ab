"""proftop itself, under an inherited seccomp filter that kills for a call it can do without."""

import subprocess

from harness import PROFTOP, build_host, wait_until
from test_services import filtered
from watching import HostCase


class WithoutPidfds(HostCase):
    def setUp(self) -> None:
        super().setUp()
        self.record = [*filtered("kill", "pidfd_open"), PROFTOP, "record", "-o"]

    def test_a_command_is_recorded(self) -> None:
        done = self.execute(*self.record, "a.folded", "--", build_host("faults/few_calls.c"))
        self.assertEqual(done.stdout, "ok\n")
        self.assertGreater(self.report("a.folded").cum("work"), 0)

    def test_the_end_of_one_process_of_several_is_noticed(self) -> None:
        script = "sh -c 'echo $$ >pid; read -r _'; read -r _"
        host = self.start_host("sh", "-c", script, stdin=subprocess.PIPE, bufsize=0)
        pid_file, recording = self.dir / "pid", self.dir / "a.proftop"
        pid = wait_until(lambda: pid_file.exists() and pid_file.read_text().strip())
        wait_until(lambda: int(pid) in [thread["pid"] for thread in self.threads("-p", host.pid)])
        recorder = self.start(*self.record, recording, "-p", pid)
        wait_until(lambda: recording.exists() or recorder.poll() is not None)
        host.stdin.write(b"\n")
        self.assertEqual(recorder.finish(), 0, recorder.output())
        self.assertIsNone(host.poll())
