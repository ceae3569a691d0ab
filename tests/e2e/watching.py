"""For tests that look at the collector itself, or give orders to a running host."""

import socket
import struct
import subprocess
from pathlib import Path

import harness
from harness import build_host


def collector_of(path):
    """The pid of the collector on a socket."""
    # Until the collector has taken the socket over, the kernel names the host that made it.
    greeted = harness.Stream(path)
    greeted.until("hello")
    greeted.close()
    with socket.socket(socket.AF_UNIX) as viewer:
        viewer.connect(str(path))
        return struct.unpack("3i", viewer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def status_of(pid, field):
    """A number from /proc/PID/status; sizes are in KiB."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def self_measured(text):
    """The "name value" lines that a program with known answers prints."""
    pairs = (line.split() for line in text.splitlines())
    return {pair[0]: float(pair[1]) for pair in pairs if len(pair) == 2}


class HostCase(harness.TestCase):
    def start_serving(self, **options):
        program = build_host("faults/serve_until_eof.c")
        return self.start_host(program, stdin=subprocess.PIPE, **options)

    def order(self, host, order):
        done = host.output().count(f"did {order}\n")
        host.stdin.write(f"{order}\n".encode())
        host.stdin.flush()
        harness.wait_until(lambda: host.output().count(f"did {order}\n") > done, f"the host to {order}")

    def assert_unharmed(self, host):
        host.stdin.close()
        self.assertEqual(host.finish(), 0, host.output())
        self.assertTrue(host.output().endswith("ok\n"), host.output())
