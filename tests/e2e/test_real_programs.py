"""Whole stacks from Debian's own programs."""

import os
import re
import subprocess
from pathlib import Path

import workloads
from harness import SLOWNESS, needs, wait_until
from recorded import CUT, MODES, RecordingCase, share

# Those of the script in Parked, which elfutils does not see.
PYTHON_FUNCTION = r"<module>|<lambda>|(Thread|Event|Condition)\."


class Running(RecordingCase):
    def sample(self, workload, mode):
        """0.2 s of CPU time, which takes longer to get on a busy machine."""
        for seconds in 0.8, 3, 12:
            work = workload(self.dir, seconds)
            host = self.prepare(mode, *work.command, hz=499, privileged=True)
            stacks = self.do_work(host, work)
            sampled = {s: n for s, n in stacks.items() if len(s) > 1 or s[0] == CUT}
            if sum(sampled.values()) > 200_000:
                return sampled
        self.fail(f"too little has a stack: {stacks}")

    def check(self, workload):
        for mode in MODES:
            with self.subTest(mode):
                sampled = self.sample(workload, mode)
                cut = {stack: n for stack, n in sampled.items() if stack[0] == CUT}
                # One sample more, as a run this short has only a few hundred.
                self.assertLessEqual(sum(cut.values()), sum(sampled.values()) / 100 + 8000, cut)
                roots = {"__libc_start_main", "start_thread", "_dl_start", "_dl_init", CUT}
                self.assertGreater(share(sampled, roots.intersection), 97, sampled)

    @needs("sqlite3")
    def test_sqlite3(self):
        self.check(workloads.sqlite3)

    @needs("xz")
    def test_xz(self):
        self.check(workloads.xz)

    @needs("perl")
    def test_perl(self):
        self.check(workloads.perl)

    def test_python3(self):
        self.check(workloads.python3)

    @needs("redis-server", "redis-benchmark")
    def test_redis(self):
        self.check(workloads.redis)

    @needs("nginx")
    def test_nginx(self):
        self.check(workloads.nginx)

    @needs("redis-server", "redis-benchmark", "nginx")
    def test_servers_reach_their_roots_parked_too(self):
        for workload in workloads.redis, workloads.nginx:
            for mode in MODES:
                with self.subTest(mode, server=workload.__name__):
                    work = workload(self.dir, 3 / SLOWNESS)
                    host = self.prepare(mode, *work.command, privileged=True)
                    self.do_work(host, work)
                    stacks = self.folded("-t", "wall", host.recorder.recording, privileged=True)
                    sampled = {s: n for s, n in stacks.items() if len(s) > 1 or s[0] == CUT}
                    cut = {stack: n for stack, n in sampled.items() if stack[0] == CUT}
                    self.assertLess(sum(cut.values()), sum(sampled.values()) / 100, cut)

    @needs("g++")
    def test_cc1plus(self):
        self.check(workloads.cc1plus)


def is_same_frame(ours, theirs):
    """eu-stack spells names with versions, parameters and internal prefixes."""
    address, name, path, offset = theirs
    if name:
        return ours.lstrip("_") in name
    file, _, start = ours.partition("+")
    # A program that is not PIE has the same addresses in its file as in memory.
    places = (int(place, 16) - int(start, 16) for place in (offset, address))
    return Path(path).name.startswith(file) and any(0 <= place < 0x4000 for place in places)


def without_hidden(frames, depth):
    """We leave out our own frames, and the helpers below a call in libc."""
    frames = [frame for frame in frames if "libproftop" not in frame[2]]
    below = frames[max(depth - 1, 0):]
    is_in_libc = all(re.search(r"/lib(c|pthread)[.-]", frame[2]) for frame in below)
    are_helpers = all(re.match("_|futex_|do_|$", frame[1]) for frame in below[1:])
    return frames[:depth] if is_in_libc and are_helpers else frames


@needs("eu-stack")
class Parked(RecordingCase):
    def by_elfutils(self, pid):
        text = self.execute("eu-stack", "-n0", "-m", "-b", "-p", pid, status=None).stdout
        frame = re.compile(r"^#\d+ +(0x\w+) (.*?) ?- (\S+)\n.*\+(0x\w+)$", re.M)
        threads = re.findall(r"^TID (\d+):\n((?:[# ].*\n)+)", text, re.M)
        return {int(tid): frame.findall(frames)[::-1] for tid, frames in threads}

    def check(self, *command, threads):
        for start in self.start, self.start_host:
            host = start(*command, stdin=subprocess.PIPE)
            wait_until(lambda: len(os.listdir(f"/proc/{host.pid}/task")) >= threads)
            # A server wakes now and then, and may be caught elsewhere than a moment before.
            for _ in range(10):
                ours = {
                    t["tid"]: [name for name in t["stack"] if not re.match(PYTHON_FUNCTION, name)]
                    for t in self.parked(host.pid, "--no-inline", "--interpreter")
                }
                theirs = {
                    tid: without_hidden(frames, len(ours.get(tid, ())))
                    for tid, frames in self.by_elfutils(host.pid).items()
                }
                differences = [
                    (ours.get(tid), frames)
                    for tid, frames in theirs.items()
                    if len(ours.get(tid, ())) != len(frames)
                    or not all(map(is_same_frame, ours[tid], frames))
                ]
                if not differences:
                    break
            self.assertEqual(differences, [])
            self.assertGreaterEqual(len(theirs), threads)
            host.stop()

    @needs("redis-server")
    def test_redis(self):
        self.check("redis-server", "--port", 0, "--unixsocket", "redis.sock", threads=4)

    @needs("nginx")
    def test_nginx(self):
        self.check(*workloads.nginx(self.dir, 0).command, threads=1)

    @needs("memcached")
    def test_memcached(self):
        self.check("memcached", "-s", "memcached.sock", threads=8)

    def test_python3(self):
        script = """if True:
            import select, sys, threading, time
            for wait in threading.Event().wait, lambda: time.sleep(999), select.poll().poll:
                threading.Thread(target=wait).start()
            sys.stdin.read()"""
        self.check("/usr/bin/python3", "-c", script, threads=4)
