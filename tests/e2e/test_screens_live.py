"""The screens on real programs."""

import os
import re
import signal
import subprocess

import workshop
from harness import (
    DEMO_SERVER,
    LIBRARY,
    answers,
    free_port,
    is_running,
    needs,
    parse_folded,
    wait_until,
)
from terminal import ScreenCase


def find_flamegraph() -> str:
    listing = subprocess.run(
        ["dpkg", "-L", "libdevel-nytprof-perl"], capture_output=True, text=True
    )
    return next((path for path in listing.stdout.split() if path.endswith("/flamegraph.pl")), "")


def is_sorted_by_cum(text: str) -> bool:
    rows = re.findall(r"^[> ] +\S+ +[\d.]+ [^\d]+\S+ +([\d.]+) ", text, re.M)
    shares = [float(share) for share in rows]
    return len(set(shares)) > 5 and shares == sorted(shares, reverse=True)


class Live(ScreenCase):
    @needs("redis-server", "redis-benchmark", "perl", "dpkg")
    def test_redis_from_the_screen_to_flamegraph_pl(self) -> None:
        if not (flamegraph := find_flamegraph()):
            self.skipTest("needs flamegraph.pl")
        port = free_port()
        host = self.start_host("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "")
        wait_until(lambda: answers(port), "redis to listen")
        self.start("redis-benchmark", "-h", "127.0.0.1", "-p", port, "-l", "-q", "-t", "set,get")
        screen = self.terminal(120, 40)
        screen.run(host.socket)
        screen.wait_for("LIVE", "[\u2801-\u28ff]", r"redis-server +run", r"\[aeMain")
        screen.press("3", ">")
        screen.wait_for("CUM▼", "readQueryFromClient")
        screen.until(is_sorted_by_cum, "functions in order of cum")

        screen.press("s", "Enter")
        screen.wait_for(r"Saved redis\S+\.folded")
        (path,) = self.dir.glob("*.folded")
        self.assertTrue(any("aeMain" in stack for stack in parse_folded(path.read_text())))
        drawn = self.execute("perl", flamegraph, path)
        self.assertEqual(drawn.stderr, "")
        self.assertIn("<title>readQueryFromClient (", drawn.stdout)

    def test_a_command_has_its_output_shown_and_is_ended_on_request(self) -> None:
        screen = self.terminal()
        script = r"echo $$ >pid; printf 'old\r\033[1;31mnew\033[m\tline\n'; seq 100; exec sleep 600"
        screen.run("--", "sh", "-c", script)
        screen.wait_for("LIVE")
        screen.press("7")
        screen.wait_for("^ 100$")
        screen.press("g")
        screen.wait_for("^ new {5}line\n 1$")
        pid = int((self.dir / "pid").read_text())
        screen.press("q")
        screen.wait_for("End it and quit")
        screen.press("n")
        screen.wait_for("q quit")
        self.assertTrue(is_running(pid))
        screen.press("q", "y")
        screen.assert_exited(0)
        self.assertFalse(is_running(pid))

    def test_output_leaves_out_titles_and_links(self) -> None:
        screen = self.terminal()
        link = r"\033]8;;file:///a\033\\name\033]8;;\033\\"
        screen.run("--", "printf", rf"\033]0;title\007one {link} \033Pq\033\\\303\251\btwo\n")
        screen.wait_for("ENDED")
        screen.press("7")
        screen.wait_for("^ one name two$")

    def test_a_command_that_leaves_the_terminal_lives_on(self) -> None:
        screen = self.terminal()
        screen.run("--", "sh", "-c", "exec sleep 600 </dev/null >/dev/null 2>&1")
        screen.wait_for(r"up [1-9]\d*s .*LIVE", "sleep +sleep")

    def test_what_a_command_leaves_behind_lives_on(self) -> None:
        screen = self.terminal()
        screen.run("--", "bash", "-c", "sleep 60 & echo $! >pid")
        screen.wait_for(r"up ([2-9]|\d\d)s .*LIVE", "sleep +sleep")
        os.kill(int((self.dir / "pid").read_text()), signal.SIGTERM)
        screen.wait_for("ENDED")

    def test_a_child_is_shown_alone_until_esc(self) -> None:
        _, child = workshop.start_as_child(self)
        screen = self.terminal(100, 30)
        screen.run("-p", child)
        screen.wait_for("LIVE")
        screen.press("2")
        screen.wait_for(f"process: workshop {child}", "^ 5 threads", without="child wait")
        screen.press("Escape")
        screen.wait_for("^ 6 threads", without="process: ")

    def test_the_picker_opens_a_live_socket(self) -> None:
        host = self.start(DEMO_SERVER, env={"LD_PRELOAD": LIBRARY})
        wait_until(lambda: answers(self.dir / f"proftop/{host.pid}.sock"), "the default socket")
        screen = self.terminal()
        screen.run()
        screen.wait_for(rf"socket +{host.pid} +demo-server")
        screen.press("/")
        screen.type(f"^{host.pid}$")
        screen.wait_for(rf"COMMAND\n>socket +{host.pid} .*\n\n", "search: ")
        screen.press("Enter")
        screen.wait_for(rf"demo-server {host.pid} .* LIVE")
        host.kill()
        screen.wait_for("ENDED", "Ended: ", "STATE")
