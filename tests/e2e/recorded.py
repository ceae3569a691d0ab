"""For tests that watch the same program in both modes: with the probes, and attached."""

import subprocess
import tempfile
from pathlib import Path

import harness
from harness import PROFTOP, wait_until

MODES = ("preloaded", "attached")
CUT = "[cut short]"
NO_STACK = "[no stack]"


def share(stacks, condition):
    """The percentage of the total in the stacks that meet the condition."""
    return 100 * sum(n for stack, n in stacks.items() if condition(stack)) / sum(stacks.values())


def holding(stacks, function):
    return [stack for stack in stacks if function in stack]


def tell(host, words):
    host.stdin.write(f"{words}\n".encode())
    host.stdin.flush()


class RecordingCase(harness.TestCase):
    def start_recorder(self, host, *flags, pid=None, launcher=(), **options):
        """Returns once the process is being sampled."""
        path = Path(tempfile.mktemp(suffix=".proftop", dir=self.dir))
        command = [*launcher, PROFTOP, "record", "-o", path, "-d", self.timeout, *flags, "-p", pid or host.pid]
        recorder = self.start(*command, **options)
        recorder.recording = path
        wait_until(lambda: recorder.poll() is not None or path.exists() and path.stat().st_size)
        self.assertIsNone(recorder.poll(), recorder.output())
        return recorder

    def begin(self, mode, *command, **options):
        """Starts a command, recorded from its first instruction on."""
        host = self.prepare(mode, *command, **options)
        tell(host, "")
        return host

    def prepare(self, mode, *command, hz=250, env=None, **options):
        """The same, but the command starts only after a line of input."""
        gated = ["sh", "-c", 'read -r _; exec "$@"', "sh", *command]
        if mode == "preloaded":
            settings = {"PROFTOP_HZ": hz, **(env or {})}
            host = self.start_host(*gated, stdin=subprocess.PIPE, env=settings, **options)
            host.recorder = self.start_recorder(host, **options)
        else:
            host = self.start(*gated, stdin=subprocess.PIPE, env=env, **options)
            host.recorder = self.start_recorder(host, "--hz", hz, env=env, **options)
        return host

    def end(self, host):
        """Closes the program's input, and returns its CPU stacks."""
        host.stdin.close()
        self.assertEqual(host.finish(), 0, host.output())
        self.assertEqual(host.recorder.finish(), 0, host.recorder.output())
        return self.folded(host.recorder.recording, privileged=True)

    def cpu_stacks(self, mode, *command, **options):
        return self.end(self.begin(mode, *command, **options))

    def do_work(self, host, work):
        """Lets a prepared workload run to its end, and returns its CPU stacks."""
        tell(host, "")
        if work.client:
            work.client()
            host.terminate()
        return self.end(host)

    def parked(self, pid, *flags, **options):
        """The process's threads, once none of them runs."""

        def look():
            threads = [t for t in self.threads(*flags, "-p", pid, **options) if t["pid"] == pid]
            return all(not t["state"].startswith("run") for t in threads) and threads

        return wait_until(look, "all threads to park")

    def assert_calls(self, stacks, *chain):
        """Every stack with the chain's last function is whole and holds the chain."""
        found = holding(stacks, chain[-1])
        self.assertTrue(found, f"no {chain[-1]} in {stacks}")
        for stack in found:
            self.assertNotIn(CUT, stack)
            self.assertIn(f";{';'.join(chain)};", f";{';'.join(stack)};")
