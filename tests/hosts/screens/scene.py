"""Plays a made-up program on a socket, so that screens are the same every time.

    scene.py SOCKET [PID] [attached] [started=MILLISECONDS] [syncs]

The first 60 s are there at once. Time then stands still until a command comes on stdin:
    run SECONDS    shift (render gets hot)    deadlock    notice TEXT    end REASON

The main thread uses half a core: parse_json 50%, render 30%, checksum 20%. From 20 s to 21 s the
flusher burns a core in compact_heap. It holds cache_lock, asleep, while the worker waits for it.
"""

import contextlib
import json
import os
import select
import socket
import sys
from typing import Any

MS, MIB, TICK = 1_000_000, 1 << 20, 250
CPU, OFFCPU, ALLOCS, MUTEX, LOCKS, HEAP, MMAP = 1, 2, 3, 5, 7, 1024, 1025
GAUGE = 64
LEAKED_THREADS = 30
FLOWS = {"cpu", "allocated", "paused", "stalled_cpu", "samples", "samples_lost", "collector_cpu"}
SERIES = dict(cpu=0, rss=1, rss_anonymous=2, rss_file=3, heap=4, mapped=5, allocated=6, threads=7)
SERIES.update(threads_running=8, paused=11, stalled_cpu=12, samples=14, samples_lost=15)
SERIES.update(collector_cpu=17)
MEMORY = [
    ("alloc_objects", "count", ALLOCS, 0),
    ("alloc_space", "bytes", ALLOCS, 0),
    ("inuse_objects", "count", HEAP, 0),
    ("inuse_space", "bytes", HEAP, 0),
]
PROFILES = {
    "cpu": [("samples", "count", CPU, 0), ("cpu", "nanoseconds", CPU, 0)],
    "wall": [("time", "nanoseconds", CPU, OFFCPU)],
    "heap": MEMORY,
    "mmap": [("inuse_space", "bytes", MMAP, 0)],
    "mutex": [("delay", "nanoseconds", MUTEX, 0)],
}


class Scene:
    def __init__(self, pid: int, has_probes: bool, started: int) -> None:
        self.started = started
        self.pid, self.has_probes = pid, has_probes
        self.lines: list[bytes] = []
        self.names: dict[str, int] = {}
        self.frames: dict[str, int] = {}
        self.stacks: dict[str, int] = {}
        self.now = 0
        self.is_shifted = self.is_deadlocked = False
        self.sampling = dict(hz=99, heap_rate=524288, probes="all")
        self.describe()

    def say(self, kind: str, **fields: Any) -> None:
        self.lines.append(json.dumps({"type": kind, **fields}).encode() + b"\n")

    def name(self, text: str) -> int:
        if text not in self.names:
            self.names[text] = len(self.names) + 2
            self.say("names", first=self.names[text], names=[text])
        return self.names[text]

    def frame(self, text: str) -> int:
        """ "outer+inlined@LINE" is a frame with an inlined function, at that line of shop.c."""
        if text not in self.frames:
            self.frames[text] = len(self.frames) + 1
            functions, _, line = text.partition("@")
            place = [self.name("shop.c"), int(line)] if line else [0, 0]
            lines = [[self.name(function), *place] for function in functions.split("+")]
            self.say("frames", frames=[{"id": self.frames[text], "lines": lines}])
        return self.frames[text]

    def stack(self, text: str) -> int:
        if text not in self.stacks:
            frames = [self.frame(frame) for frame in text.split(";")]
            self.stacks[text] = len(self.stacks) + 2
            self.say("stacks", first=self.stacks[text], stacks=[[0, *frames]])
        return self.stacks[text]

    def describe(self) -> None:
        self.say("hello", version=1)
        for text in [*SERIES, *PROFILES, "bytes", "count", "nanoseconds", "queue_depth", "shop"]:
            self.name(text)
        for name, number in {**SERIES, "queue_depth": GAUGE}.items():
            self.say("series", id=number, name=name, unit="count", flow=name in FLOWS, scale=1)
        for name, described in PROFILES.items():
            measures = [
                dict(name=title, unit=unit, track=track, extra_track=extra, scale=1)
                | ({"column": "count"} if unit == "count" else {})
                for title, unit, track, extra in described
            ]
            for measure in described:
                self.name(measure[0])
            default = len(measures) - 1
            self.say("profile", name=name, period_name=name, default=default, measures=measures)
        self.say("host", pid=self.pid, name="shop", probes=self.has_probes, started=self.started)
        self.name("all")
        self.say("sampling", **self.sampling)

    def tick(self) -> None:
        threads, counts = [], []
        pid, helper = self.pid, self.pid + 100
        is_spike = 20_000 <= self.now < 21_000

        def thread(tid: int, name: str, state: str, stack: str, **more: Any) -> None:
            owner, process = (helper, "helper") if tid == helper else (pid, "shop")
            self.name(name)
            row = dict(pid=owner, tid=tid, process=self.name(process), name=name, state=state)
            threads.append(row | dict(stack=self.stack(stack), **more))
            if state != "running":
                count(OFFCPU, stack, TICK * MS)

        def count(track: int, stack: str, value: int) -> None:
            """Counts for the thread that was described last."""
            row = threads[-1]
            label = [row["pid"], row["tid"], row["process"], self.name(row["name"])]
            if self.has_probes or track in (CPU, OFFCPU):
                counts.append([track, self.stack(stack), 1, value, *label])

        thread(pid, "shop", "running", "main;serve;parse_json@2", cpu_ns=125 * MS, switches=5)
        count(CPU, "main;serve;parse_json@2", 50 * MS)
        count(CPU, "main;serve;parse_json@3", 12_500_000)
        count(CPU, "main;serve;render", (100 * MS if self.is_shifted else 37_500_000))
        count(CPU, "main;serve;reply+checksum@4", 25 * MS)
        for track in (ALLOCS, HEAP):
            count(track, "main;serve;remember_session;xmalloc", MIB // 64)
        if self.now == 0:
            count(HEAP, "main;load_table;xmalloc", 64 * MIB)
            count(MMAP, "main;map_arena", 8 * MIB)

        self.name("cache_lock")
        self.name("log_lock")
        waiting = dict(lock="cache_lock", blocked_by=pid + 2, since=self.now - 2000)
        thread(pid + 1, "worker", "lock", "start;work;cache_get", **waiting)
        count(LOCKS, "cache_lock", 200 * MS)
        if self.is_deadlocked:
            waiting.update(lock="log_lock", blocked_by=pid + 1)
            thread(pid + 2, "flusher", "lock", "start;flush;log_line", **waiting)
        elif is_spike:
            thread(pid + 2, "flusher", "running", "start;flush;compact_heap", cpu_ns=TICK * MS)
            count(CPU, "start;flush;compact_heap", TICK * MS)
        else:
            thread(pid + 2, "flusher", "sleep", "start;flush;write_back", since=21_000)
        count(MUTEX, "start;flush", 200 * MS)
        creator = self.stack("main;serve;spawn_session")
        for i in range(LEAKED_THREADS):
            thread(pid + 10 + i, "session", "read", "start;await_client", created_by=creator)
        thread(helper, "helper", "poll", "helper_main;helper_poll")

        heap = 64 * MIB + self.now * MIB // 16_000
        readings = dict(pid=pid, cpu=(375 if is_spike else 125) * MS, rss=heap + 20 * MIB)
        readings.update(heap=heap, mapped=8 * MIB, allocated=MIB // 64, threads=len(threads) - 1)
        readings.update(threads_running=1, samples=25, collector_cpu=MS, paused=is_spike * 40 * MS)
        readings.update({"samples_lost": 7 * (self.now == 0), str(GAUGE): self.now // 1000})
        processes = [readings, dict(pid=helper, rss=3 * MIB, threads=1)]
        span = {"from": self.now, "to": self.now + TICK}
        self.say("tick", **span, processes=processes, threads=threads, counts=counts)
        self.now += TICK

    def obey(self, line: str) -> None:
        command, _, text = line.partition(" ")
        self.is_shifted |= command == "shift"
        self.is_deadlocked |= command == "deadlock"
        if command == "run":
            for _ in range(int(text) * 1000 // TICK):
                self.tick()
        elif command in ("notice", "end"):
            self.name(text)
            self.say(command, **{"text" if command == "notice" else "reason": text})

    def hear(self, line: bytes) -> None:
        message = json.loads(line)
        if message.pop("type") == "set":
            self.sampling.update(message)
            self.name(str(self.sampling["probes"]))
            self.say("sampling", **self.sampling)


def send(viewer: socket.socket, data: bytes) -> None:
    with contextlib.suppress(ConnectionError):
        viewer.sendall(data)


def receive(viewer: socket.socket) -> bytes:
    """Nothing, once the viewer has hung up."""
    with contextlib.suppress(ConnectionError):
        return viewer.recv(4096)
    return b""


def main() -> None:
    path = sys.argv[1]
    started = sum(int(word[8:]) for word in sys.argv if word.startswith("started="))
    scene = Scene(int(sys.argv[2]) if sys.argv[2:] else 100, "attached" not in sys.argv, started)
    scene.obey("run 60")
    scene.say("live")
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path + ".new")
    listener.listen()
    os.rename(path + ".new", path)
    sent: dict[socket.socket, int] = {}
    while True:
        for ready in select.select([0, listener, *sent], [], [])[0]:
            if ready is listener:
                sent[listener.accept()[0]] = 0
            elif ready == 0:
                if not (commands := os.read(0, 4096)):
                    return os.unlink(path)
                for command in commands.decode().splitlines():
                    scene.obey(command)
            elif heard := receive(ready):
                for line in heard.splitlines():
                    scene.hear(line)
                    if json.loads(line)["type"] == "sync" and "syncs" in sys.argv:
                        send(ready, b'{"type": "synced"}\n')
            else:
                del sent[ready]
        for viewer, count in sent.items():
            send(viewer, b"".join(scene.lines[count:]))
            sent[viewer] = len(scene.lines)


if __name__ == "__main__":
    main()
