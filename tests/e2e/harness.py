"""What the end-to-end tests share. tests/run finds them; PROFTOP_BUILD names the build folder.

Programs run as an ordinary user, which is "nobody" when the tests run as root. That user may not
be able to reach the build folder, so everything runs from a copy.
"""

import atexit
import fcntl
import functools
import hashlib
import json
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import unittest
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Optional, Sequence, TypeVar, Union

T = TypeVar("T")
Word = Union[str, int, float, Path]
Environment = Optional[Mapping[str, Optional[Word]]]

SOURCE = Path(__file__).resolve().parents[2]
HOSTS = SOURCE / "tests/hosts"
BUILD = Path(os.environ.get("PROFTOP_BUILD", SOURCE)).resolve()

# What time limits are multiplied by, for an emulated machine.
SLOWNESS = int(os.environ.get("PROFTOP_SLOWNESS", 1))
# How long to wait for what must happen, in seconds. Only a failure takes this long.
PATIENCE = 30.0 * SLOWNESS

OLD_GLIBC = int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1]) < 34

IS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if IS_ROOT else pwd.getpwuid(os.geteuid())


def _make_cache() -> Path:
    """A folder for the whole run. It is in /tmp because a socket's path must be short."""
    path = Path(tempfile.mkdtemp(prefix="pt-", dir="/tmp"))
    path.chmod(0o755)
    creator = os.getpid()
    atexit.register(lambda: os.getpid() == creator and shutil.rmtree(path, ignore_errors=True))
    return path


def _copy_build(stage: Path) -> None:
    pieces = ["tui/proftop", "tui/demo/demo-server", "core/proftop-collector"]
    for piece in pieces + ["probes/libproftop.so.0", "probes/libproftop.so"]:
        (stage / piece).parent.mkdir(parents=True, exist_ok=True)
        if (BUILD / piece).exists():
            shutil.copy(BUILD / piece, stage / piece, follow_symlinks=False)
    for path in [stage, *stage.rglob("*")]:
        path.chmod(0o755)


os.umask(0o022)
CACHE = _make_cache()
STAGE = CACHE / "build"
_copy_build(STAGE)
PROFTOP = STAGE / "tui/proftop"
LIBRARY = STAGE / "probes/libproftop.so.0"
COLLECTOR = STAGE / "core/proftop-collector"
DEMO_SERVER = STAGE / "tui/demo/demo-server"
# For build_host, where the host calls the API.
LINK_LIBRARY = (f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-lproftop")

# A collector has no stderr, so sanitizers write here, and tests/run fails on what it finds.
SANITIZER_LOGS = CACHE / "sanitizers"
SANITIZER_LOGS.mkdir()
SANITIZER_LOGS.chmod(0o1777)


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def build_host(
    source: Union[str, Path],
    *flags: Word,
    compiler: Optional[str] = None,
    name: Optional[str] = None,
) -> Path:
    """Compiles tests/hosts/SOURCE, once a run. Flags follow the source, so -O0 and -lm work.

    The compiler goes by the extension unless given. "{dir}" in a flag is the result's folder.
    """
    path = HOSTS / source
    compiler = compiler or {".cc": "c++", ".go": "go", ".rs": "rustc"}.get(path.suffix, "cc")
    key = hashlib.sha1(repr((path, flags, compiler, name)).encode()).hexdigest()[:8]
    folder = CACHE / "hosts" / key
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / (name or path.stem)
    extra = [str(flag).replace("{dir}", str(folder)) for flag in flags]
    includes = [f"-I{SOURCE}", f"-I{SOURCE / 'probes'}", f"-I{HOSTS}"]
    command = {
        "go": ["build", *extra, "-o", str(program), str(path)],
        "rustc": ["-O", "-g", *extra, "-o", str(program), str(path)],
    }.get(
        compiler,
        [
            "-O2",
            "-g",
            "-pthread",
            "-D_GNU_SOURCE",
            f"-DSLOWNESS={SLOWNESS}",
            *includes,
            "-o",
            str(program),
            str(path),
            *extra,
            # Before glibc 2.34 these are libraries of their own.
            *(["-ldl", "-lrt", "-lanl"] if OLD_GLIBC and compiler != "musl-gcc" else []),
        ],
    )
    with _locked(folder / ".lock"):
        if not program.exists():
            done = subprocess.run([compiler, *command], capture_output=True, text=True)
            if done.returncode != 0:
                raise AssertionError(f"cannot build {source}:\n{done.stderr}")
    return program


def needs(*commands: str) -> Callable[[T], T]:
    """Skips a test or class unless the commands are there; ./quickstart test installs them all."""
    missing = [command for command in commands if not find_command(command)]
    return unittest.skipIf(missing, f"needs {', '.join(missing)}")  # type: ignore[return-value]


needs_new_tools = unittest.skipIf(OLD_GLIBC, "needs the servers and tools of Debian 12")
# nginx has had the flag since 1.19.5.
NGINX_TO_STDERR = [] if OLD_GLIBC else ["-e", "stderr"]
needs_mimalloc = unittest.skipUnless(Path("/usr/include/mimalloc.h").exists(), "needs mimalloc")

# The ordinary user cannot run what lies in root's home folder.
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"


def find_command(command: str) -> Optional[str]:
    return shutil.which(command, path=SYSTEM_PATH) or shutil.which(command)


def wait_until(
    condition: Callable[[], Optional[T]], what: str = "a condition", timeout: float = PATIENCE
) -> T:
    """Returns the condition's first true result."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what} after {timeout:g} s")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return result


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def answers(address: Union[Path, str, int]) -> bool:
    """Whether something listens on a Unix socket or a loopback port."""
    is_port = isinstance(address, int)
    with socket.socket(socket.AF_INET if is_port else socket.AF_UNIX) as probe:
        return probe.connect_ex(("127.0.0.1", address) if is_port else str(address)) == 0


def is_running(pid: int) -> bool:
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] not in b"ZX"
    except OSError:
        return False


def parse_folded(text: str) -> dict[tuple[str, ...], int]:
    """From each stack, root first, to its count."""
    stacks: dict[tuple[str, ...], int] = {}
    for line in text.splitlines():
        frames, _, count = line.rpartition(" ")
        stack = tuple(frames.split(";"))
        stacks[stack] = stacks.get(stack, 0) + int(count)
    return stacks


def total_under(stacks: Mapping[tuple[str, ...], int], *functions: str) -> int:
    """The sum over the stacks that hold all of the functions."""
    return sum(count for stack, count in stacks.items() if set(functions) <= set(stack))


@dataclass
class Report:
    """What `proftop report --json` said. A function that is absent counts as zero."""

    type: str
    unit: str
    total: int
    functions: dict[str, dict[str, Any]]
    stderr: str

    def flat(self, name: str) -> int:
        return int(self.functions.get(name, {}).get("flat", 0))

    def cum(self, name: str) -> int:
        return int(self.functions.get(name, {}).get("cum", 0))

    def share(self, name: str) -> float:
        """A function's cum, in percent of the total."""
        return 100 * self.cum(name) / self.total


class Stream:
    """A viewer's connection to a collector."""

    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self._lines = self.socket.makefile("rb")

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (json.loads(line) for line in self._lines)

    def until(self, kind: str) -> list[dict[str, Any]]:
        """The messages up to and including the next one of that type."""
        messages = []
        for message in self:
            messages.append(message)
            if message["type"] == kind:
                return messages
        raise AssertionError(f"the stream ended before a {kind!r} message")

    def send(self, **message: Any) -> None:
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def close(self) -> None:
        self._lines.close()
        self.socket.close()


class Process(subprocess.Popen):  # type: ignore[type-arg]
    """A program in the background. Its stdout and stderr go to `log`, unless redirected."""

    log: Path
    socket: Path  # Of a host.

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def wait_for_output(self, text: str) -> None:
        try:
            wait_until(lambda: text in self.output(), repr(text))
        except AssertionError as failure:
            raise AssertionError(f"{failure}; the output was:\n{self.output()}") from None

    def finish(self) -> int:
        return self.wait(PATIENCE)

    def stop(self) -> None:
        """Kills it and all that is left of its process group."""
        if self.returncode is None or not os.path.exists(f"/proc/{self.pid}"):
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        for pipe in filter(None, (self.stdin, self.stdout, self.stderr)):
            with suppress(OSError):
                pipe.close()


class TestCase(unittest.TestCase):
    """Gives each test a folder, `self.dir`, and ends what it started.

    Programs run in that folder, which is also their HOME, TMPDIR and XDG_RUNTIME_DIR. In `env`,
    None unsets a variable. `privileged=True` runs one as whoever runs the tests.
    """

    # Read by tests/run: seconds for each test, and whether no other test may run beside it.
    timeout = 120
    runs_alone = False

    @functools.cached_property
    def dir(self) -> Path:
        path = Path(tempfile.mkdtemp(prefix="", dir=CACHE))
        path.chmod(0o755)
        if IS_ROOT:
            os.chown(path, USER.pw_uid, USER.pw_gid)
        self.addCleanup(shutil.rmtree, path, ignore_errors=True)
        return path

    def environment(self, env: Environment = None) -> dict[str, str]:
        log = f"log_path={SANITIZER_LOGS / self.id()[-200:]}"
        merged = {
            "PATH": f"{SYSTEM_PATH}:{os.environ.get('PATH', '')}",
            "LANG": "C.UTF-8",
            "HOME": self.dir,
            "TMPDIR": self.dir,
            "XDG_RUNTIME_DIR": self.dir,
            "ASAN_OPTIONS": log,
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
            **(env or {}),
        }
        return {name: str(value) for name, value in merged.items() if value is not None}

    def start(
        self, *command: Word, env: Environment = None, privileged: bool = False, **options: Any
    ) -> Process:
        """Starts a program in a session of its own. `options` go to Popen."""
        descriptor, log = tempfile.mkstemp(suffix=".log", dir=CACHE)
        self.addCleanup(os.unlink, log)
        defaults: dict[str, Any] = {"stdin": subprocess.DEVNULL, "cwd": self.dir}
        defaults.update(stdout=descriptor, stderr=descriptor, start_new_session=True)
        if IS_ROOT and not privileged:
            defaults.update(user=USER.pw_uid, group=USER.pw_gid, extra_groups=[])
        try:
            words = [str(word) for word in command]
            process = Process(words, env=self.environment(env), **{**defaults, **options})
        finally:
            os.close(descriptor)
        process.log = Path(log)
        self.addCleanup(process.stop)
        return process

    def start_host(
        self, *command: Word, env: Environment = None, socket: Optional[Path] = None, **options: Any
    ) -> Process:
        """Starts a program with the library preloaded, and waits for its socket."""
        path = socket or Path(tempfile.mktemp(suffix=".sock", prefix="", dir=self.dir))
        settings = {"LD_PRELOAD": LIBRARY, "PROFTOP_SOCKET": path, **(env or {})}
        host = self.start(*command, env=settings, **options)
        host.socket = path
        wait_until(lambda: answers(path) or host.poll() is not None, f"the socket {path}")
        self.assertIn(host.poll(), (None, 0), host.output())
        return host

    def execute(
        self,
        *command: Word,
        status: Optional[int] = 0,
        input: Union[str, bytes, None] = None,
        timeout: float = 60,
        **options: Any,
    ) -> "subprocess.CompletedProcess[str]":
        """Runs a program to its end, and checks its exit status unless that is None."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.PIPE}
        process = self.start(*command, **{**pipes, **options})
        given = input.encode() if isinstance(input, str) else input
        out, err = (
            (stream or b"").decode(errors="replace")
            for stream in process.communicate(given, timeout * SLOWNESS)
        )
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args}\n{out[-2000:]}{err}")
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def proftop(self, *arguments: Word, **options: Any) -> "subprocess.CompletedProcess[str]":
        return self.execute(PROFTOP, *arguments, **options)

    def report(self, *arguments: Word, **options: Any) -> Report:
        done = self.proftop("report", "--json", "-n", 0, *arguments, **options)
        # A launched command shares stdout, and the report comes last.
        data = json.loads(done.stdout[done.stdout.rindex('{"type":') :])
        functions = {function["name"]: function for function in data["functions"]}
        return Report(data["type"], data["unit"], data["total"], functions, done.stderr)

    def folded(self, *arguments: Word, **options: Any) -> dict[tuple[str, ...], int]:
        path = Path(tempfile.mktemp(suffix=".folded", dir=self.dir))
        self.proftop("record", "-o", path, *arguments, **options)
        return parse_folded(path.read_text())

    def threads(self, *arguments: Word, **options: Any) -> list[dict[str, Any]]:
        return list(json.loads(self.proftop("threads", "--json", *arguments, **options).stdout))

    def stream(self, path: Path) -> Stream:
        stream = Stream(path)
        self.addCleanup(stream.close)
        return stream

    def assert_refused(
        self, arguments: Sequence[Word], *phrases: str, status: int = 1, **options: Any
    ) -> None:
        """proftop must fail with one line that holds all of the phrases."""
        done = self.proftop(*arguments, status=status, **options)
        self.assertRegex(done.stderr, r"\Aproftop: [^\n]+\n\Z")
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)
