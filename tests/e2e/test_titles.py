"""Processes that write a title over their command line."""

import datetime
import subprocess
import time
import unittest
from pathlib import Path

from harness import NGINX_TO_STDERR, answers, build_host, find_command, free_port, needs, wait_until
from recorded import RecordingCase, tell
from terminal import ScreenCase

BIN = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None)
ROOM = "x" * 80


def roots(stacks):
    totals = {}
    for stack, value in stacks.items():
        totals[stack[0]] = totals.get(stack[0], 0) + value
    return totals


class TitleCase(RecordingCase, ScreenCase):
    def titles(self, *source):
        return [thread["title"] for thread in self.threads(*source)]


class OwnProgram(TitleCase):
    def retitle(self, host, title):
        tell(host, title)
        wait_until(lambda: f"done {title}\n" in host.output())

    def test_heap_samples_cancel_under_a_later_title(self):
        host = self.start_host(build_host("growth/titled.c"), ROOM, stdin=subprocess.PIPE)
        self.assertEqual(self.titles(host.socket), [None])
        self.retitle(host, "job: first")
        self.retitle(host, "job: second")
        heap = roots(self.folded("-t", "heap", "--group", "title", host.socket))
        self.assertNotIn("[job: first]", heap)
        self.assertAlmostEqual(heap["[job: second]"], 8 << 20, delta=1 << 20)
        first = self.report("-t", "allocs", "--tag", "title=first", host.socket)
        self.assertAlmostEqual(first.cum("keep_block"), 8 << 20, delta=1 << 20)
        cpu = roots(self.folded("--group", "title", host.socket))
        self.assertGreater(min(cpu["[job: first]"], cpu["[job: second]"]), 0)

    def test_a_recording_has_the_title_of_each_time_as_text(self):
        host = self.start(build_host("growth/titled.c"), ROOM, stdin=subprocess.PIPE)
        recorder = self.start_recorder(host)
        self.retitle(host, "job: first")
        time.sleep(0.6)
        between = datetime.datetime.now().astimezone().isoformat(timespec="milliseconds")
        time.sleep(0.6)
        self.retitle(host, 'job: \x1b[2J"<b>;')
        recorder.send_signal(2)
        self.assertEqual(recorder.finish(), 0)
        self.assertEqual(self.titles("--to", between, recorder.recording), ["job: first"])
        text = self.proftop("threads", recorder.recording).stdout
        self.assertRegex(text, r'titled "job: .*\[2J"<b>;"\]:\n')
        self.assertNotIn("\x1b", text)

    def test_ordinary_commands_have_none(self):
        script = "for i in 1 2 3 4 5 6 7 8 9 10; do sleep 0.03; /bin/true; cat </dev/null; done"
        self.proftop("record", "-o", "sh.proftop", "--", "sh", "-c", script)
        done = self.proftop("report", "-t", "wall", "--tag", "title=.", "sh.proftop")
        self.assertIn("total 0 ", done.stdout)


class Servers(TitleCase):
    @unittest.skipUnless(BIN, "needs postgresql")
    def test_postgresql_backends_show_their_commands_without_ports(self):
        port = free_port()
        self.execute(BIN / "initdb", "--no-sync", "-D", "data", "-U", "ann")
        settings = ["-h", "127.0.0.1", "-p", port, "-k", self.dir, "-c", "fsync=off"]
        server = self.start(BIN / "postgres", "-D", "data", *settings)
        self.addCleanup(lambda: (server.send_signal(3), server.finish()))
        server.wait_for_output("ready to accept connections")
        screen = self.terminal(180, 30)
        screen.run("-p", server.pid)
        screen.wait_for("LIVE")
        psql = [BIN / "psql", "-h", "127.0.0.1", "-p", port, "-U", "ann", "postgres"]
        client = self.start(*psql, stdin=subprocess.PIPE)
        screen.press("8")
        backend = r"postgres: ann postgres 127\.0\.0\.1"
        screen.wait_for("NAME OR TITLE", "postgres: checkpointer", f"{backend} idle ")
        tell(client, "select count(*) from generate_series(1, 9999) a, generate_series(1, 99999);")
        screen.wait_for(f"{backend} SELECT ")
        screen.press("2")
        screen.wait_for("TID", r"127\.0\.0\.1 SELECT +runn")
        selects = self.report("--tag", "title=SELECT$", "-d", 1, "-p", server.pid)
        self.assertGreater(selects.share("standard_ExecutorRun"), 50)

    @needs("nginx")
    def test_nginx_workers_are_told_from_their_master(self):
        port = free_port()
        (self.dir / "nginx.conf").write_text(
            "daemon off; error_log stderr; pid nginx.pid; worker_processes 2; events {}\n"
            "http { access_log off; client_body_temp_path .; proxy_temp_path .;\n"
            "fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;\n"
            f"server {{ listen 127.0.0.1:{port}; }} }}"
        )
        nginx = [find_command("nginx"), *NGINX_TO_STDERR, "-p", self.dir, "-c", "nginx.conf"]
        server = self.start(*nginx)
        wait_until(lambda: answers(port))
        wait_until(lambda: self.titles("-p", server.pid).count("nginx: worker process") == 2)
        wall = roots(self.folded("-t", "wall", "--group", "title", "-d", 1, "-p", server.pid))
        [master] = [root for root in wall if root.startswith("[nginx: master process ")]
        self.assertAlmostEqual(wall["[nginx: worker process]"] / wall[master], 2, delta=0.2)
        self.assertEqual(len(wall), 2, wall)
        fds = roots(self.folded("-t", "fds", "--group", "title", "-d", 1, "-p", server.pid))
        self.assertGreater(fds["[nginx: worker process]"], 2, fds)
