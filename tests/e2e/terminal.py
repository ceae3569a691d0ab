"""Runs the real screens in a private tmux server, and reads them as text."""

import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Optional, TypeVar

from harness import HOSTS, PROFTOP, Environment, Process, TestCase, Word, needs, wait_until

T = TypeVar("T")
LEFT_BUTTON, RIGHT_BUTTON, DRAG, WHEEL_UP, WHEEL_DOWN = 0, 2, 32, 64, 65


class Terminal:
    """A shell in a window. Keys have tmux's names."""

    def __init__(self, case: TestCase, width: int, height: int, env: Environment) -> None:
        self.case = case
        self.socket = Path(tempfile.mktemp(suffix=".tmux", prefix="", dir=case.dir))
        # In the foreground, the server is a child that the test ends like any other.
        # Before 3.2 it has no such flag, and the first command starts it.
        server = case.start("tmux", "-S", self.socket, "-f", "/dev/null", "-D")
        wait_until(lambda: self.socket.exists() or server.poll() is not None, "tmux to listen")
        settings = {"TERM": "tmux-256color", "PS1": "ready> ", **(env or {})}
        shell = ["env", *(f"{name}={value}" for name, value in settings.items())]
        shell += ["bash", "--norc", "--noprofile", "--noediting"]
        self.tmux("start", ";", "set", "-g", "status", "off", ";", "new", "-d", "-x", width, "-y", height, *shell)
        case.addCleanup(case.execute, "tmux", "-S", self.socket, "kill-server", status=None)
        self.wait_for("ready>")

    def tmux(self, *arguments: Word) -> str:
        return self.case.execute("tmux", "-u", "-S", self.socket, *arguments).stdout

    def ask(self, question: str) -> str:
        return self.tmux("display", "-p", question).strip()

    def press(self, *keys: str) -> None:
        self.tmux("send-keys", "--", *keys)

    def type(self, text: str) -> None:
        """Types the text and Enter."""
        self.tmux("send-keys", "-l", "--", text + "\r")

    def run(self, *arguments: Word) -> None:
        self.type(shlex.join(map(str, [PROFTOP, *arguments])))

    def mouse(self, button: int, x: int, y: int, is_release: bool = False) -> None:
        report = f"\033[<{button};{x + 1};{y + 1}{'m' if is_release else 'M'}"
        self.tmux("send-keys", "-H", *(f"{byte:x}" for byte in report.encode()))

    def click(self, text: str, button: int = LEFT_BUTTON) -> None:
        x, y = self.find(text)
        self.mouse(button, x, y)
        self.mouse(button, x, y, is_release=True)

    def resize(self, width: int, height: int) -> None:
        self.tmux("resize-window", "-x", width, "-y", height)

    def text(self, colours: bool = False) -> str:
        return self.tmux("capture-pane", "-p", *["-e"] * colours)

    def until(self, test: Callable[[str], Optional[T]], what: str, colours: bool = False) -> T:
        try:
            return wait_until(lambda: test(self.text(colours)), what)
        except AssertionError as failure:
            raise AssertionError(f"{failure}; the screen was:\n{self.text()}") from None

    def wait_for(self, *patterns: str, without: str = r"(?!)") -> str:
        """Returns the first screen that has all of the patterns, and not the other one."""

        def test(text: str) -> Optional[str]:
            has_all = all(re.search(pattern, text, re.M) for pattern in patterns)
            return text if has_all and not re.search(without, text, re.M) else None

        return self.until(test, f"{patterns} without {without!r}")

    def find(self, text: str) -> tuple[int, int]:
        """The column and row where the text first is."""
        before = self.wait_for(re.escape(text)).partition(text)[0].split("\n")
        return len(before[-1]), len(before) - 1

    def save(self, name: str) -> Path:
        self.press("s")
        self.wait_for("Save as:")
        self.type(name)
        self.wait_for("Saved .*" + re.escape(name))
        return self.case.dir / name

    def program(self) -> int:
        """The pid of what the shell is running."""
        shell = self.ask("#{pane_pid}")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text().split()[0])

    def assert_exited(self, status: int) -> None:
        """The shell is back, on a terminal that is as it was."""
        flags = "#{alternate_on}#{mouse_any_flag}#{mouse_sgr_flag}#{keypad_flag}#{cursor_flag}"
        self.until(lambda _: self.ask(flags) == "00001", "the terminal to be restored")
        self.wait_for(r"ready> *\n*\Z")
        self.type("echo status=$?; stty -a | grep -ow -e -*echo -e -*icanon | xargs")
        self.wait_for(rf"status={status}\nicanon echo$")
        self.type("clear")
        self.wait_for(r"\Aready>")


class Scene:
    """The made-up program of hosts/screens/scene.py."""

    def __init__(self, case: TestCase, *arguments: Word) -> None:
        self.socket = case.dir / "scene.sock"
        script = shutil.copy(HOSTS / "screens/scene.py", case.dir)
        self.process: Process = case.start(
            "python3", script, self.socket, *arguments, stdin=subprocess.PIPE, bufsize=0
        )
        wait_until(self.socket.exists, "the scene's socket")

    def play(self, *commands: str) -> None:
        assert self.process.stdin
        self.process.stdin.write("".join(f"{command}\n" for command in commands).encode())

    def close(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.finish()


@needs("tmux")
class ScreenCase(TestCase):
    def terminal(self, width: int = 80, height: int = 24, env: Environment = None) -> Terminal:
        return Terminal(self, width, height, env)

    def watch_scene(self, width: int = 80, height: int = 24, env: Environment = None) -> Terminal:
        self.scene = Scene(self)
        screen = self.terminal(width, height, env)
        screen.run(self.scene.socket)
        screen.wait_for("LIVE", "q quit")
        return screen

    def open_folded(self, text: str, *arguments: Word, **options: int) -> Terminal:
        (self.dir / "in.folded").write_text(text)
        screen = self.terminal(**options)  # type: ignore[arg-type]
        screen.run(*arguments, "in.folded")
        screen.wait_for("FILE", "q quit")
        return screen
