"""What real servers and their clients wait on."""

import socket
import subprocess
import time
import unittest

from harness import NGINX_TO_STDERR, needs_new_tools
from harness import answers, find_command, free_port, needs, total_under, wait_until
from test_postgresql import BIN
from test_wait_targets import TargetCase

NGINX = """
daemon off; worker_processes 1; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t;
    uwsgi_temp_path t; scgi_temp_path t;
    server { listen 127.0.0.1:%d; location / { proxy_pass http://127.0.0.1:%d; } }
}
"""


class Servers(TargetCase):
    def wait_of(self, pid, *source):
        rows = [row for row in self.threads(*source) if row["tid"] == pid]
        return rows and (rows[0]["tags"].get("awaits"), rows[0]["on"])

    def expect_wait(self, pid, awaits, pattern, *source):
        seen = []

        def is_right():
            seen[:] = self.wait_of(pid, *source) or (None, None)
            return seen[0] == awaits and pattern in (seen[1] or "")

        try:
            wait_until(is_right)
        except AssertionError:
            self.fail(f"expected {awaits} on {pattern}, and last saw {seen}")
        return seen[1]

    @needs_new_tools
    @needs("redis-server", "redis-cli")
    def test_a_client_of_a_slow_redis(self):
        port, path = free_port(), self.dir / "redis.sock"
        options = ["--bind", "127.0.0.1", "--port", port, "--unixsocket", path, "--save", ""]
        server = self.start_host("redis-server", *options, "--enable-debug-command", "yes")
        wait_until(lambda: answers(port) and answers(path), "redis to listen")
        self.expect_wait(server.pid, "work", f"listen :{port}", server.socket)

        slow = ["-r", 10, "debug", "sleep", 0.1]
        self.proftop("record", "-o", "run.proftop", "--", "redis-cli", "-p", port, *slow)
        times = self.time_by_target("--tag", "awaits=answer", "run.proftop")
        self.assertEqual(max(times, key=times.get), f"tcp 127.0.0.1:{port}")
        self.assertGreater(max(times.values()), 0.5e9)

        client = self.start("redis-cli", "-s", path, "blpop", "nothing", 0)
        self.expect_wait(client.pid, "answer", f"unix {path} (redis-server)", "-p", client.pid)

    @unittest.skipUnless(BIN, "needs postgresql")
    def test_a_postgresql_backend_that_waits_for_a_row_lock(self):
        self.execute(BIN / "initdb", "--no-sync", "-D", "data")
        port = free_port()
        settings = ["-h", "127.0.0.1", "-p", port, "-k", self.dir, "-c", "fsync=off"]
        host = self.start_host(BIN / "postgres", "-D", "data", *settings)
        self.addCleanup(lambda: (host.send_signal(3), host.finish()))
        host.wait_for_output("ready to accept connections")

        def session(commands):
            psql = [BIN / "psql", "-Atq", "-h", "127.0.0.1", "-p", port, "postgres"]
            client = self.start(*psql, stdin=subprocess.PIPE, bufsize=0)
            client.stdin.write(f"{commands};\nselect pg_backend_pid();\n".encode())
            return client, int(wait_until(lambda: client.output().strip(), "a backend"))

        update = "update stock set count = count - 1"
        _, holder = session(f"create table stock as select 9 as count;\nbegin;\n{update}")
        client, waiter = session("begin")
        client.stdin.write(f"{update};\n".encode())

        on = self.expect_wait(waiter, "answer", "lock in ", host.socket)
        self.assertEqual(self.expect_wait(waiter, "answer", "lock in ", "-p", waiter), on)
        self.expect_wait(holder, "work", f"clients of :{port}", host.socket)
        self.expect_wait(client.pid, "answer", f"tcp 127.0.0.1:{port}", "-p", client.pid)
        stacks = self.folded("-t", "offcpu", "--group", "on", host.socket)
        self.assertGreater(total_under(stacks, f"[{on}]", "heap_update"), 0)
        held_up = [row for row in self.threads(host.socket) if "lock in " in (row["on"] or "")]
        self.assertEqual([row["pid"] for row in held_up], [waiter])

    @needs("nginx")
    def test_nginx_with_a_stalled_upstream(self):
        upstream = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(upstream.close)
        port, upstream_port = free_port(), upstream.getsockname()[1]
        (self.dir / "nginx.conf").write_text(NGINX % (port, upstream_port))
        command = [find_command("nginx"), "-p", self.dir, "-c", "nginx.conf", *NGINX_TO_STDERR]
        host = self.start_host(*command)
        wait_until(lambda: answers(port), "nginx")
        (worker,) = wait_until(
            lambda: {row["pid"] for row in self.threads(host.socket)} - {host.pid}, "the worker"
        )
        self.expect_wait(worker, "work", f"listen :{port}", host.socket)

        stalled = f"tcp 127.0.0.1:{upstream_port}"
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            self.assertEqual(self.expect_wait(worker, "answer", stalled, host.socket), stalled)
            self.assertEqual(self.expect_wait(worker, "answer", stalled, "-p", worker), stalled)
            with upstream.accept()[0] as request:
                request.recv(4096)
                request.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
            self.assertIn(b" 200 ", client.recv(4096))
        self.expect_wait(worker, "work", f"listen :{port}", host.socket)
        stacks = self.folded("-t", "offcpu", "--group", "on", host.socket)
        self.assertGreater(total_under(stacks, f"[{stalled}]", "epoll_wait"), 0)

    @needs("nginx")
    def test_nginx_whose_upstream_turns_slow_after_a_busy_time(self):
        """The busy time spends the budget for reading epoll sets."""
        upstream = socket.create_server(("127.0.0.1", 0))
        self.addCleanup(upstream.close)
        port, upstream_port = free_port(), upstream.getsockname()[1]
        (self.dir / "nginx.conf").write_text(NGINX % (port, upstream_port))
        command = [find_command("nginx"), "-p", self.dir, "-c", "nginx.conf", *NGINX_TO_STDERR]
        host = self.start_host(*command, env={"PROFTOP_HZ": "1000"})
        wait_until(lambda: answers(port), "nginx")

        def ask(delay, pause):
            with socket.create_connection(("127.0.0.1", port)) as client:
                client.sendall(b"GET / HTTP/1.0\r\n\r\n")
                with upstream.accept()[0] as request:
                    request.recv(4096)
                    time.sleep(delay)
                    request.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
                client.recv(4096)
            time.sleep(pause)

        def lost():
            flags = "-t", "offcpu", "--tag", "awaits=answer", "--tag", "on=^tcp"
            return self.report(*flags, host.socket).total / 1e9

        for _ in range(400):
            ask(0.002, 0.003)
        before = lost()
        for _ in range(8):
            ask(0.25, 0.03)
        wait_until(lambda: lost() - before > 0.55 * 8 * 0.25, "most of the upstream's time")
