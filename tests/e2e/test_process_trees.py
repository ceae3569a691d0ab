"""One socket follows forks, execs, daemons and dropped privileges."""

import json
import os
import signal
import socket
import subprocess
import time
import unittest
import urllib.request

import harness
from harness import NGINX_TO_STDERR, IS_ROOT, SOURCE, answers, build_host, find_command, free_port, needs, total_under, wait_until
from watching import HostCase, collector_of, status_of

NGINX = """
daemon off; worker_processes 2; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server { listen 127.0.0.1:%d; gzip on; gzip_comp_level 9; gzip_types *; root .; }
}
"""


class Trees(HostCase):
    def assert_whole(self, stacks, least=0.99):
        sampled = sum(stacks.values()) - total_under(stacks, "[program start]")
        broken = total_under(stacks, "[cut short]") + total_under(stacks, "[no stack]")
        self.assertGreaterEqual(1 - broken / sampled, least)

    def test_a_daemon_is_followed_after_its_parents_have_left(self):
        # As root the socket's folder is closed to the daemon, which has dropped its privileges.
        folder = self.dir / "private"
        self.execute("mkdir", "-m", "700", folder, privileged=True)
        settings = {"LD_PRELOAD": harness.LIBRARY, "PROFTOP_SOCKET": folder / "s", "PROFTOP_OUTPUT": "out.folded"}
        self.execute(build_host("faults/daemon.c"), env=settings, privileged=True)
        wait_until(lambda: not (folder / "s").exists(), "the socket to go")
        wait_until(lambda: "after_exec" in (self.dir / "out.folded").read_text(), "the output")
        self.assertIn("in_daemon", (self.dir / "out.folded").read_text())

    def test_a_child_in_other_namespaces_is_followed(self):
        unshare = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork"]
        if self.execute(*unshare, "true", status=None).returncode:
            self.skipTest("namespaces are forbidden")
        host = self.start_host(*unshare, build_host("faults/serve_until_eof.c"), stdin=subprocess.PIPE)
        self.order(host, "work")
        inner = [thread for thread in self.threads(host.socket) if thread["pid"] != host.pid]
        self.assertEqual(sorted(os.listdir(f"/proc/{inner[0]['pid']}/task")), sorted(str(t["tid"]) for t in inner))
        self.assertGreater(self.report(host.socket).cum("after_the_fault"), 0)

    def test_an_exec_without_the_library_is_said_to_have_no_stacks(self):
        done = self.report("--", "env", "-u", "LD_PRELOAD", build_host("answers/cpu_split.c"), 1, 0.1)
        self.assertGreater(done.share("[no stack]"), 90)
        self.assertIn("runs without the probes", done.stderr)

    @needs("nginx")
    def test_nginx_across_a_reload(self):
        port = free_port()
        (self.dir / "nginx.conf").write_text(NGINX % port)
        (self.dir / "page").write_text(" ".join(str(n * n % 9973) for n in range(200000)))
        command = [find_command("nginx"), "-p", self.dir, "-c", "nginx.conf", *NGINX_TO_STDERR]
        master = self.start_host(*command, privileged=True)
        wait_until(lambda: answers(port), "nginx")

        def workers():
            threads = self.threads(master.socket, privileged=True)
            return {t["pid"] for t in threads if t["state"] == "poll" and "main" in t["stack"]}

        def load():
            request = urllib.request.Request(f"http://127.0.0.1:{port}/page", headers={"Accept-Encoding": "gzip"})
            for _ in range(5):
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()

        wait_until(lambda: len(workers()) == 2, "two workers")
        old = workers()
        load()
        master.send_signal(signal.SIGHUP)
        wait_until(lambda: len(workers() - old) == 2 and not workers() & old, "two new workers")
        new = workers()
        load()
        stacks = self.folded("--group", "process", master.socket, privileged=True)
        for generation in old, new:
            self.assertGreater(sum(total_under(stacks, f"[nginx {pid}]", "deflate") for pid in generation), 0)
        self.assert_whole(stacks, 0.95)

    @needs("memcached")
    @unittest.skipUnless(IS_ROOT, "-u needs root")
    def test_memcached_after_it_drops_root(self):
        port = free_port()
        host = self.start_host("memcached", "-u", "nobody", "-l", "127.0.0.1", "-p", port, "-t", 2, privileged=True)
        wait_until(lambda: answers(port), "memcached")
        with socket.create_connection(("127.0.0.1", port)) as client:
            client.sendall(b"".join(b"set k%d 0 0 1 noreply\r\nv\r\n" % n for n in range(300000)) + b"version\r\n")
            self.assertIn(b"VERSION", client.recv(100))
        stacks = self.folded(host.socket, privileged=True)
        self.assertGreater(total_under(stacks, "event_base_loop"), sum(stacks.values()) / 2)
        self.assert_whole(stacks, 0.9)
        report = self.report(host.socket, privileged=True)
        parked = [t for t in self.threads(host.socket, privileged=True) if t["state"] == "poll"]
        self.assertGreaterEqual(len(parked), 2)
        if "refuses ptrace access" not in report.stderr:
            self.assertTrue(all("event_base_loop" in thread["stack"] for thread in parked), parked)

    def test_a_parallel_make_of_this_project(self):
        sources = [SOURCE / "core/model" / f"{name}.c" for name in ("batch", "slice", "history", "catalog")]
        rules = "".join(f"{path.stem}.o:\n\tcc -O2 -D_GNU_SOURCE -I{SOURCE} -c {path}\n" for path in sources)
        (self.dir / "Makefile").write_text(f"all: {' '.join(path.stem + '.o' for path in sources)}\n{rules}")
        stacks = self.folded("--group", "process", "--", "make", "-s", "-j2", privileged=True)
        compilers = {stack[0] for stack in stacks if stack[0].startswith("[cc1") and "toplev::main" in stack}
        self.assertTrue(compilers)
        self.assertGreater(total_under(stacks, "toplev::main"), sum(stacks.values()) / 2)
        self.assert_whole(stacks, 0.97)

    def test_the_collector_forgets_processes_that_have_gone(self):
        script = 'while read -r n; do for _ in $(seq "$n"); do /bin/true; done; echo "did $n"; done'
        # With a quarantine, the sanitizer itself would grow.
        options = self.environment()["ASAN_OPTIONS"] + ":quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
        host = self.start_host("bash", "-c", script, stdin=subprocess.PIPE, env={"ASAN_OPTIONS": options})
        collector = collector_of(host.socket)

        def footprint_after(commands):
            self.order(host, commands)
            wait_until(lambda: len(self.threads(host.socket)) == 1, "the commands to be gone")
            return status_of(collector, "RssAnon"), len(os.listdir(f"/proc/{collector}/fd"))

        before, after = footprint_after(1000), footprint_after(2000)
        self.assertLess(after[0] - before[0], 4096)
        self.assertLess(after[1] - before[1], 20)
        self.assertIn("[true]", {stack[0] for stack in self.folded("--group", "process", host.socket)})


class Limits(HostCase):
    runs_alone = True

    def test_ten_thousand_threads(self):
        host = self.start_host(build_host("faults/many_threads.c"), 10000, stdin=subprocess.PIPE)
        host.wait_for_output("ready")

        def parked():
            return [t for t in self.threads(host.socket) if t["state"] == "signal wait" and "parked" in t["stack"]]

        wait_until(lambda: len(parked()) == 10000, "every thread's stack", timeout=90)
        host.stdin.close()
        self.assertEqual(host.finish(), 0)

    def test_many_threads_get_longer_slices_while_nobody_looks_and_lose_no_time(self):
        host = self.start_host(build_host("faults/many_threads.c"), 2000, stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        wait_until(lambda: len(self.threads(host.socket)) == 2001, "every thread")
        time.sleep(10)
        stream = self.stream(host.socket)
        past = [each for each in stream.until("live") if each["type"] == "past"][-4:]
        ticks = [stream.until("tick")[-1] for _ in range(9)]
        self.assertGreater(min(each["to"] - each["from"] for each in past[:-1]), 700, past)
        self.assertLess(min(each["to"] - each["from"] for each in ticks), 500)
        flags = "--json", "-t", "wall", "--last", 6, "--focus", "^parked$"
        found = json.loads(self.proftop("report", *flags, host.socket).stdout)
        self.assertAlmostEqual(found["total"] / 2000e6 / found["duration_ms"], 1, delta=0.05)

    def test_threads_whose_announcements_were_lost_are_found(self):
        # With the collector stopped the ring fills, and the host is idle by the time that it goes on.
        script = 'read -r n; echo "did $n"; read -r _; exec "$0" 10000'
        host = self.start_host("sh", "-c", script, build_host("faults/many_threads.c"), stdin=subprocess.PIPE)
        collector = collector_of(host.socket)
        # Past the first tick, which would look for threads anyway.
        self.threads(host.socket)
        self.order(host, "wake")
        self.threads(host.socket)
        os.kill(collector, signal.SIGSTOP)
        try:
            os.write(host.stdin.fileno(), b"\n")
            host.wait_for_output("ready")
        finally:
            os.kill(collector, signal.SIGCONT)
        wait_until(lambda: len(self.threads(host.socket)) == 10001, "every thread", timeout=90)
