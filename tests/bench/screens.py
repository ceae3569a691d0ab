"""How fast the screens are with many stacks and a full history.

    python3 tests/bench/screens.py BUILD_DIR [STACKS...]

A key's time runs from sending it to the first byte of the redraw, on a 250x70 terminal. Each figure
is the best of three viewers, since other work on the machine only ever adds to it.
"""

import fcntl
import itertools
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

FEED = "tests/bench-tools/screens_feed"
ROUNDS = 3
IDLE_SECONDS = 8
WARM_UP_SECONDS = 8
TARGET_STACKS = 1_000_000
TARGETS = {"key": 100.0, "idle": 3.0}

# In the order in which they are pressed; a key with no title only leads to the next.
KEYS = [
    ("threads", "2"),
    ("functions", "3"),
    ("sort", ">"),
    ("next row", "j"),
    ("callers", "\n"),
    ("to its frame", "\n"),
    ("next frame", "k"),
    ("", "g"),
    ("", "j"),
    ("zoom", "\n"),
    ("invert", "i"),
    ("", "i"),
    ("next type", "t"),
    ("", "T"),
    ("memory", "5"),
    ("overview", "1"),
    ("narrow to a thread", "\n"),
    ("", "\x7f"),
    ("group by thread", "o"),
    ("", "\x7f"),
    ("peak", "p"),
    ("time cursor", "["),
    ("", "L"),
    ("all time", "a"),
    ("all: functions", "3"),
    ("all: callers", "\n"),
    ("all: flame", "4"),
    ("all: invert", "i"),
    ("", "i"),
    ("all: next type", "t"),
]


class Viewer:
    def __init__(self, proftop: Path, socket: Path) -> None:
        self.terminal, far = pty.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 70, 250, 0, 0))
        env = {"TERM": "xterm-256color", "LANG": "C.UTF-8"}
        began = time.monotonic()
        self.process = subprocess.Popen([proftop, socket], stdin=far, stdout=far, env=env)
        os.close(far)
        seen = b""
        while b"LIVE" not in seen:
            seen += os.read(self.terminal, 1 << 16)
        self.connect_ms = (time.monotonic() - began) * 1000

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                os.read(self.terminal, 1 << 16)

    def settle(self) -> None:
        """Waits until it has nothing more to do."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.001:
            before = now
            self.drain(0.06)

    def press(self, key: str) -> float:
        self.settle()
        began = time.monotonic()
        os.write(self.terminal, key.encode())
        if not select.select([self.terminal], [], [], 30)[0]:
            sys.exit(f"the key {key!r} changed nothing")
        return (time.monotonic() - began) * 1000

    def longest_pause(self) -> float:
        """While it prepares for the likeliest keys. Each j or k moves in the table of threads."""
        longest, until = 0.0, time.monotonic() + WARM_UP_SECONDS
        for key in itertools.cycle(b"jk"):
            began = time.monotonic()
            if began > until:
                break
            os.write(self.terminal, bytes([key]))
            select.select([self.terminal], [], [], 30)
            longest = max(longest, time.monotonic() - began)
            self.drain(0.05)
        return longest * 1000

    def cpu_seconds(self) -> float:
        return int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def idle_percent(self) -> float:
        self.drain(2)
        self.settle()
        before = self.cpu_seconds()
        self.drain(IDLE_SECONDS)
        return (self.cpu_seconds() - before) / IDLE_SECONDS * 100

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


def measure(build: Path, folder: Path, stacks: int) -> dict[tuple[str, str], float]:
    """From each row's kind and title to its figure."""
    socket = folder / f"{stacks}.sock"
    results: dict[tuple[str, str], float] = {}

    def note(kind: str, title: str, figure: float) -> None:
        if title:
            results[kind, title] = min(figure, results.get((kind, title), figure))

    with subprocess.Popen([build / FEED, socket, str(stacks)], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            note("", "history, MiB", int(server.stdout.readline()) / 2**20)
            for _ in range(ROUNDS):
                viewer = Viewer(build / "tui/proftop", socket)
                note("connect", "connect, ms", viewer.connect_ms)
                # With no ticks coming, whatever is drawn is the answer to the key.
                server.send_signal(signal.SIGSTOP)
                for title, key in KEYS:
                    note("key", title and f"key: {title}, ms", viewer.press(key))
                viewer.close()
                server.send_signal(signal.SIGCONT)
                time.sleep(0.6)
            viewer = Viewer(build / "tui/proftop", socket)
            note("key", "longest pause after connecting, ms", viewer.longest_pause())
            note("idle", "idle: overview, % of a core", viewer.idle_percent())
            os.write(viewer.terminal, b"a4")
            note("idle", "idle: all-time flame, % of a core", viewer.idle_percent())
            viewer.close()
        finally:
            server.kill()
    return results


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    sizes = [int(word) for word in sys.argv[2:]] or [10_000, 100_000, TARGET_STACKS]
    subprocess.run(["make", "-C", build, FEED], check=True, stdout=subprocess.DEVNULL)
    with tempfile.TemporaryDirectory() as folder:
        columns = {stacks: measure(build, Path(folder), stacks) for stacks in sizes}
    print(f"{'stacks':34}" + "".join(f"{stacks:>11,}" for stacks in sizes) + "  target at 1,000,000")
    for kind, title in columns[sizes[0]]:
        figures = "".join(f"{column[kind, title]:11.1f}" for column in columns.values())
        target = TARGETS.get(kind)
        is_missed = bool(target and columns.get(TARGET_STACKS, {}).get((kind, title), 0) > target)
        print(f"{title:34}{figures}" + (f"  {target:g}" if target else "") + " MISSED" * is_missed)


if __name__ == "__main__":
    main()
