"""Debian's PostgreSQL, which blocks SIGURG and has a process for each client."""

import unittest
from pathlib import Path

from harness import wait_until
from recorded import NO_STACK, share
from terminal import ScreenCase

BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)


@unittest.skipUnless(BIN, "needs postgresql")
class UnderPgbench(ScreenCase):
    def test_the_executor_is_in_the_live_flame_graph(self):
        self.execute(BIN / "initdb", "--no-sync", "-D", "data")
        settings = ["-c", "listen_addresses=", "-c", "fsync=off"]
        host = self.start_host(BIN / "postgres", "-D", "data", "-k", self.dir, *settings)
        self.addCleanup(lambda: (host.send_signal(3), host.finish()))
        host.wait_for_output("ready to accept connections")
        bench = [BIN / "pgbench", "-h", self.dir, "postgres"]
        self.execute(*bench, "-i", "-q")
        self.start(*bench, "-c", 3, "-T", 100, "-M", "prepared")

        screen = self.terminal(200, 60)
        screen.run(host.socket)
        screen.wait_for("LIVE")
        screen.press("4")
        screen.wait_for(r"\[PostgresMain", r"\[standard_ExecutorRun")
        wait_until(lambda: self.report(host.socket).total > 4e9, "some seconds of CPU time", 90)
        stacks = self.folded(host.socket)
        self.assertLess(share(stacks, lambda stack: NO_STACK in stack), 1)
        self.assertGreater(share(stacks, lambda stack: "standard_ExecutorRun" in stack), 10)
