"""Slow requests to Debian's own servers are in `proftop slow`, with their lengths and functions.

A turn is a little more than its request, and a loaded machine can take the CPU away in that part.
So a turn may be longer than the truth by the time that the kernel says its thread waited for a CPU.
Where a server does not time its requests, two libraries do, on either side of proftop's hook. They
differ by microseconds unless the CPU is taken away just there, and the turn must lie between them.
"""

import datetime
import random
import re
import socket
import time
from dataclasses import dataclass
from pathlib import Path

from harness import NGINX_TO_STDERR, needs_new_tools
from harness import LIBRARY, answers, build_host, find_command, needs, wait_until
from slow_case import SlowCase


@dataclass
class Request:
    function: str
    sent: float
    answered: float
    cpu_ms: float
    held_back_ms: float
    own_ms: float = 0  # By the server's own clock, where it has one.

    def overlap(self, start, milliseconds):
        return min(start + milliseconds / 1000, self.answered) - max(start, self.sent)


def tolerance(milliseconds):
    return max(0.05 * milliseconds, 1)


def unix_time(text):
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


class ServerCase(SlowCase):
    def clock_the_loop(self):
        """The library that is loaded first is nearest to the server, so its turns are shorter."""
        near, far = (
            build_host("slow/loop_clock.c", "-shared", "-fPIC", f'-DLOG="{name}.log"')
            for name in ("near", "far")
        )
        return {"LD_PRELOAD": f"{near} {LIBRARY} {far}"}

    def clocked_ms(self, name, request):
        rows = [line.split() for line in (self.dir / f"{name}.log").read_text().splitlines()]
        turns = [(float(start), float(ms)) for tid, start, ms in rows if tid == self.task.name]
        return max(turns, key=lambda turn: request.overlap(*turn))[1]

    def launch(self, *command, thread=None, env=None):
        self.host = self.start_host(*command, env=env)
        wait_until(lambda: answers(self.dir / "server.sock"), "the server")
        self.link = socket.socket(socket.AF_UNIX)
        self.addCleanup(self.link.close)
        self.link.connect(str(self.dir / "server.sock"))
        self.replies = self.link.makefile("rb")
        self.addCleanup(self.replies.close)
        tasks = Path(f"/proc/{self.host.pid}/task")
        self.task = tasks / str(self.host.pid)
        if thread:
            names = {(task / "comm").read_text().strip(): task for task in tasks.iterdir()}
            self.task = names[thread]
        self.requests = []

    def read_schedule(self):
        """Once the thread is back in its wait: its CPU time, and its time waiting for a CPU."""
        wait_until(lambda: (self.task / "stat").read_text().rpartition(") ")[2][0] == "S")
        return [int(field) / 1e6 for field in (self.task / "schedstat").read_text().split()[:2]]

    def measure(self, function, ask):
        before, sent = self.read_schedule(), time.time()
        ask()
        after = self.read_schedule()
        request = Request(function, sent, time.time(), after[0] - before[0], after[1] - before[1])
        self.requests.append(request)
        return request

    def find_turn(self, request):
        def overlap(turn):
            start = unix_time(turn["start"])
            return request.overlap(start, turn["ms"])

        turns = [turn for turn in self.listed if turn["tid"] == int(self.task.name)]
        return max(turns, key=overlap)

    def check_requests(self):
        def is_over():
            slow = self.slow("-n", 0, self.host.socket)
            self.listed = slow["slowest"]
            end = unix_time(slow["to"])
            return slow if end > self.requests[-1].answered + 0.3 else None

        self.assertIsNone(wait_until(is_over)["incomplete"])
        named = 0
        for request in self.requests:
            turn = self.find_turn(request)
            truth = request.own_ms or request.cpu_ms
            if truth > 20 and request.own_ms:
                self.assertGreater(turn["ms"], truth - tolerance(truth), (request, turn))
                most = truth + request.held_back_ms
                self.assertLess(turn["ms"], most + tolerance(truth), (request, turn))
            elif truth > 20:
                self.assertGreater(turn["ms"], self.clocked_ms("near", request) - 1, turn)
                self.assertLess(turn["ms"], self.clocked_ms("far", request) + 1, turn)
            if truth > 50:
                self.assertRegex(";".join(turn["stack"]), request.function, (request, turn))
                named += 1
        self.assertGreaterEqual(named, 2, self.requests)
        # A healthy server has no turn that goes on and on.
        self.assertEqual([t for t in self.listed if t["running"] and t["ms"] > 1000], [])


@needs_new_tools
@needs("redis-server")
class Redis(ServerCase):
    def command(self, *words):
        self.link.sendall(" ".join(map(str, words)).encode() + b"\r\n")
        return self.read_reply()

    def read_reply(self):
        line = self.replies.readline()
        kind, rest = line[:1], line[1:].strip()
        self.assertNotEqual(kind, b"-", line)
        if kind == b"*":
            return [self.read_reply() for _ in range(int(rest))]
        if kind == b"$":
            return self.replies.read(int(rest) + 2)[:-2] if int(rest) >= 0 else None
        return int(rest) if kind == b":" else rest

    def test_each_command_in_the_slow_log(self):
        flags = "--port 0 --unixsocket server.sock --enable-debug-command yes --activerehashing no"
        # Past this limit, a script runs the event loop from inside itself.
        self.launch("redis-server", *flags.split(), "--save", "", "--lua-time-limit", "10")
        for _ in range(200):
            self.command("PING")
        script = '"local n = 0 for i = 1, 2e7 do n = n + i end"'
        # Outside a script, redis 8 flushes on another thread.
        flush = "\"redis.call('FLUSHALL', 'SYNC')\""
        for function, *words in (
            ("debugCommand", "DEBUG", "POPULATE", 400000),
            ("keysCommand", "KEYS", "*nothing*"),
            ("debugCommand", "DEBUG", "SLEEP", 0.025),
            ("debugCommand", "DEBUG", "SLEEP", 0.15),
            ("evalGenericCommand", "EVAL", script, 0),
            ("flushallCommand|flushAllDataAndResetRDB", "EVAL", flush, 0),
        ):
            self.command("SLOWLOG", "RESET")
            request = self.measure(function, lambda: self.command(*words))
            log = self.command("SLOWLOG", "GET")
            request.own_ms = next(row[2] for row in log if row[3][0].decode() == words[0]) / 1000
        self.check_requests()


@needs("nginx")
class Nginx(ServerCase):
    def get(self, path):
        self.link.sendall(b"GET %s HTTP/1.1\r\nHost: here\r\nAccept-Encoding: gzip\r\n\r\n" % path)
        self.assertIn(b" 200 ", self.replies.readline())
        while self.replies.readline().strip():
            pass
        while size := int(self.replies.readline(), 16):
            self.replies.read(size + 2)
        self.replies.readline()

    def test_a_page_that_is_slow_to_compress(self):
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        self.write("quick.html", "hello " * 20)
        # Two letters at random make zlib search long, and leave little to send.
        self.write("slow.html", "".join(random.Random(1).choices("ab", k=120000)))
        self.write(
            "nginx.conf",
            f"""daemon off; error_log stderr; master_process off; pid nginx.pid; events {{}}
            http {{ {"".join(f"{kind}_temp_path .;" for kind in kinds)} access_log off;
                keepalive_requests 1000; gzip on; gzip_comp_level 9; types {{ text/html html; }}
                server {{ listen unix:{self.dir}/server.sock; root .; }} }}""",
        )
        flags = *NGINX_TO_STDERR, "-p", self.dir, "-c", "nginx.conf"
        self.launch(find_command("nginx"), *flags, env=self.clock_the_loop())
        for _ in range(3):
            for _ in range(99):
                self.get(b"/quick.html")
            self.measure("deflate", lambda: self.get(b"/slow.html"))
        self.check_requests()


@needs_new_tools
@needs("memcached")
class Memcached(ServerCase):
    def store(self, verb, key, value):
        self.link.sendall(b"%s %s 0 0 %d\r\n%s\r\n" % (verb, key, len(value), value))
        self.assertEqual(self.replies.readline(), b"STORED\r\n")

    def test_an_append_that_copies_a_huge_item(self):
        flags = "-s server.sock -t 1 -m 1024 -I 256m -o no_lru_maintainer,no_lru_crawler"
        self.launch("memcached", *flags.split(), thread="mc-worker", env=self.clock_the_loop())
        for number in range(200):
            self.store(b"set", b"key%d" % number, b"small")
        for key in b"first", b"second":
            self.store(b"set", key, bytes(160 << 20))
            self.measure("event_base_loop", lambda: self.store(b"append", key, b"x"))
        self.check_requests()


NODE_SERVER = """
require('net').createServer(link => link.on('data', data => {
    const began = process.hrtime.bigint();
    require('crypto').pbkdf2Sync('secret', 'salt', Number(data), 32, 'sha512');
    link.write(Number(process.hrtime.bigint() - began) / 1e6 + '\\n');
})).listen('server.sock');
"""


@needs("node")
class Node(ServerCase):
    def hash(self, rounds):
        self.link.sendall(b"%d\n" % rounds)
        self.took_ms = float(self.replies.readline())

    def test_a_handler_that_blocks_the_loop(self):
        self.launch("node", "-e", NODE_SERVER)
        for rounds in 50_000, 300_000, 400_000:
            for _ in range(99):
                self.hash(1)
            request = self.measure(re.compile("pbkdf2", re.I), lambda: self.hash(rounds))
            request.own_ms = self.took_ms
        self.check_requests()
