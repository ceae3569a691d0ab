"""Sampling goes on whatever becomes of the process that reads debug information."""

import os
import signal
import subprocess
from pathlib import Path

import harness
from harness import build_host, needs, wait_until
from recorded import tell
from watching import collector_of


def names_in(messages):
    return [name for message in messages for name in message.get("names", [])]


class DebugWorker(harness.TestCase):
    def setUp(self):
        """Leaves a host, a viewer, and a worker with nothing to do."""
        program = build_host("stacks/plugin_loader.c")
        self.host = self.start_host(program, stdin=subprocess.PIPE, env={"PROFTOP_HZ": 1000})
        self.collector = collector_of(self.host.socket)
        self.viewer = self.stream(self.host.socket)
        self.run_plugin("apple")
        children = Path(f"/proc/{self.collector}/task/{self.collector}/children")
        self.worker = int(children.read_text())

    def sync(self):
        self.viewer.send(type="sync")
        return self.viewer.until("synced")

    def run_plugin(self, name):
        """The messages up to the end of its run."""
        plugin = build_host("stacks/plugin.c", "-shared", "-fPIC", f"-DNAME={name}")
        loads = self.host.output().count("loaded")
        tell(self.host, f"load {plugin} first load {plugin}")
        wait_until(lambda: self.host.output().count("loaded") == loads + 2)
        return self.sync()

    def end_worker(self):
        os.kill(self.worker, signal.SIGKILL)
        wait_until(lambda: not harness.is_running(self.worker))

    def test_a_large_binary_never_stalls_sampling(self):
        """A stopped worker stands for one that needs long for a file."""
        library = build_host("stacks/large_plugin.c", "-shared", "-fPIC")
        os.kill(self.worker, signal.SIGSTOP)
        self.addCleanup(os.kill, self.worker, signal.SIGCONT)
        tell(self.host, f"load {library} first")
        # More rounds with new frames than a socket has room for separate messages.
        rounds = 0
        while rounds < 400:
            self.viewer.send(type="sync")
            messages = self.viewer.until("tick")
            rounds += any(message["type"] == "frames" for message in messages)
            self.assertNotRegex(" ".join(names_in(messages)), r"large_\d")
        os.kill(self.worker, signal.SIGCONT)
        wait_until(lambda: self.report("--focus", r"^large_[0-9]+$", self.host.socket).total)

    def test_no_binary_is_blamed_for_a_worker_that_died_idle(self):
        self.end_worker()
        self.run_plugin("grape")
        self.assertIn("plugin.c:", self.proftop("report", "-f", "grape", self.host.socket).stdout)

    @needs("prlimit")
    def test_a_worker_that_cannot_start_is_reported(self):
        limit = ["prlimit", "--pid", self.collector]
        before = self.execute(*limit, "--nproc", "--noheadings", "--output=SOFT").stdout.strip()
        self.execute(*limit, "--nproc=1:")
        # The leak checker needs a process of its own at the end.
        self.addCleanup(self.execute, *limit, f"--nproc={before}:")
        self.end_worker()
        self.assertIn("cannot be started", " ".join(names_in(self.run_plugin("grape"))))
