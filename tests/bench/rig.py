"""What the benchmarks share: the build, a scratch folder, and watched hosts."""

import os
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Union

HERE = Path(__file__).resolve().parent
CORES = sorted(os.sched_getaffinity(0))
Word = Union[str, int, float, Path]


def wait_for(condition: Callable[[], object], what: str, timeout: float = 60) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.002)


def cpu_seconds(pid: int) -> float:
    """A process's CPU clock, which unlike /proc/PID/stat is exact."""
    return time.clock_gettime((~pid << 3) | 2)


def status_kib(pid: int, field: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def on_core(core: int) -> Iterator[None]:
    """What is started meanwhile stays on that core."""
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, CORES)


@dataclass
class Host:
    process: "subprocess.Popen[bytes]"
    socket: Path

    def start_viewer(self) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(["socat", "-u", f"UNIX-CONNECT:{self.socket}", "/dev/null"])

    def collector(self) -> int:
        """Found without connecting, since a viewer would have it read debug information."""
        wanted = b"\0--socket\0" + bytes(self.socket) + b"\0"
        for entry in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                if wanted in entry.read_bytes():
                    return int(entry.parent.name)
            except OSError:
                continue
        raise SystemExit(f"no collector serves {self.socket}")


@dataclass
class Rig:
    build: Path
    scratch: Path
    rounds: int = 7
    sockets: int = 0

    @property
    def proftop(self) -> Path:
        return self.build / "tui/proftop"

    def compile(self, source: Path, *flags: Word) -> Path:
        program = self.scratch / source.stem
        if not program.exists():
            command = ["cc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-o", program, source, *flags]
            subprocess.run([str(word) for word in command], check=True)
        return program

    def make(self, name: str) -> Path:
        """One of the programs that tests/local.am links with the collector's code."""
        self.run("make", "-C", self.build, f"tests/bench-tools/{name}")
        return self.build / "tests/bench-tools" / name

    @property
    def workloads(self) -> Path:
        return self.compile(HERE / "workloads.c")

    def preload(self) -> dict[str, str]:
        self.sockets += 1
        return {
            "LD_PRELOAD": str(self.build / "probes/libproftop.so"),
            "PROFTOP_SOCKET": str(self.scratch / f"{self.sockets}.sock"),
        }

    def run(self, *command: Word, **options: Any) -> str:
        words = [str(word) for word in command]
        return str(subprocess.run(words, check=True, capture_output=True, text=True, cwd=self.scratch, **options).stdout)

    @contextmanager
    def host(self, *command: Word, watched: bool = True, **settings: str) -> Iterator[Host]:
        env = {**os.environ, **(self.preload() if watched else {}), **settings}
        words = [str(word) for word in command]
        # Other profilers chatter there.
        errors = None if watched else subprocess.DEVNULL
        process = subprocess.Popen(words, env=env, cwd=self.scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors)
        host = Host(process, Path(env.get("PROFTOP_SOCKET", "")))
        try:
            if watched:
                wait_for(host.socket.exists, "the socket")
            yield host
        finally:
            process.terminate()
            process.communicate()
            if watched:
                wait_for(lambda: not host.socket.exists(), "the collector to finish")

    @contextmanager
    def standing_by(self, name: str, amount: int, watched: bool = True) -> Iterator[Host]:
        with self.host(self.workloads, name, amount, watched=watched) as host:
            assert host.process.stdout
            host.process.stdout.readline()
            yield host
