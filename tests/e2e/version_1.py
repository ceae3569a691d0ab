"""Reads a stream as the viewer of version 1 did, as strictly, and knows nothing that came later.

It stands for the viewers and scripts that are already out there, so it must never be changed to
make a test pass.
"""

import base64
import gzip
import json
from collections import Counter, defaultdict

THREADS_SECTION, FIRST_TRACK_SECTION = 1, 16
THREADS_TRACK, TRACK_LIMIT = 8, 2048
STATES = (
    "unknown, running, runnable, sleep, poll, read, write, accept, connect, lock, cond wait, "
    "semaphore, barrier, join, futex, disk, child wait, signal wait, file lock, syscall, waiting, "
    "stopped, ended"
).split(", ")


def require(condition, what):
    if not condition:
        raise AssertionError(f"a version 1 viewer cannot read this: {what}")


class Cursor:
    def __init__(self, data):
        self.data, self.at = data, 0
        self.pid = self.tid = 0

    def has_more(self):
        return self.at < len(self.data)

    def take(self, size):
        require(self.at + size <= len(self.data), "a section is cut off")
        self.at += size
        return self.data[self.at - size:self.at]

    def number(self):
        value = shift = 0
        while (byte := self.take(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def signed(self):
        value = self.number()
        return (value >> 1) ^ -(value & 1)

    def task(self):
        """pid, tid, and the name ids of the process and the thread."""
        self.pid += self.signed()
        self.tid += self.signed()
        return self.pid, self.tid, self.number(), self.number()


class Viewer:
    def __init__(self, messages):
        self.names, self.frames, self.stacks = ["", "[other]"], {}, {0: (), 1: None}
        self.profiles, self.threads, self.is_complete = {}, [], False
        self.tracks = defaultdict(lambda: {"count": Counter(), "value": Counter()})
        self.end = 0
        self.kinds = Counter(message["type"] for message in messages)
        require(messages[0]["type"] == "hello" and messages[0]["version"] == 1, "the greeting")
        for message in messages[1:]:
            getattr(self, f"read_{message['type']}", lambda _: None)(message)

    @classmethod
    def of_file(cls, path):
        return cls([json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()])

    def read_names(self, message):
        require(message["first"] == len(self.names), "name ids have a gap")
        self.names += message["names"]
        require(len(set(self.names)) == len(self.names), "a name has two ids")

    def read_frames(self, message):
        for frame in message["frames"]:
            self.frames[frame["id"]] = [self.names[line[0]] for line in frame["lines"]]

    def read_stacks(self, message):
        require(message["first"] == len(self.stacks), "stack ids have a gap")
        for parent, *frames in message["stacks"]:
            require(1 <= len(frames) <= 8 and set(frames) <= self.frames.keys(), "a stack's frames")
            self.stacks[len(self.stacks)] = self.stacks[parent] + tuple(frames)

    def read_profile(self, message):
        self.profiles[message["name"]] = message

    def read_end(self, message):
        self.is_complete = True

    def read_tick(self, message):
        require(self.end <= message["from"] <= message["to"], "slices overlap")
        self.end = message["to"]
        self.threads = []
        if "packed" in message:
            self.unpack(Cursor(base64.b64decode(message["packed"], validate=True)))
            return
        for row in message["threads"]:
            self.add_thread(row["tid"], row["name"], row["state"], row["stack"])
        for track, stack, count, value, pid, tid, process, thread in message["counts"]:
            self.add_sample(track, stack, count, value, (pid, tid, process, thread))

    read_past = read_tick

    def add_thread(self, tid, name, state, stack):
        require(stack in self.stacks and state in STATES, "a thread's stack or state")
        if state != "ended":
            self.threads.append((tid, name, state, stack))

    def add_sample(self, track, stack, count, value, task):
        require(track < TRACK_LIMIT and stack in self.stacks, "a sample's track or stack")
        require(max(task[2:]) < len(self.names), "a sample's names")
        self.tracks[track]["count"][stack] += count
        self.tracks[track]["value"][stack] += value

    def unpack(self, sections):
        seen = set()
        while sections.has_more():
            kind = sections.number()
            section = Cursor(sections.take(sections.number()))
            if kind == THREADS_SECTION:
                self.unpack_threads(section)
            elif 0 <= kind - FIRST_TRACK_SECTION < TRACK_LIMIT:
                require(kind not in seen, "only the first section of a track is counted")
                self.unpack_track(kind - FIRST_TRACK_SECTION, section)
            seen.add(kind)

    def unpack_threads(self, section):
        while section.has_more():
            _, tid, _, name = section.task()
            flags, _, stack, _, _ = (section.number() for _ in range(5))
            for _ in range(0 if flags & 1 else 7):
                section.number()
            self.add_thread(tid, self.names[name], STATES[flags >> 2], stack)

    def unpack_track(self, track, section):
        while section.has_more():
            task, stack = section.task(), 0
            for _ in range(section.number()):
                stack = (stack + section.number()) % 2**32
                self.add_sample(track, stack, section.signed(), section.signed(), task)

    def by_stack(self, measure):
        if measure["track"] == THREADS_TRACK:
            return Counter(stack for *_, stack in self.threads)
        sums = Counter(self.tracks[measure["track"]][measure["column"]])
        if measure.get("extra_track"):
            sums.update(self.tracks[measure["extra_track"]][measure["column"]])
        return sums

    def total(self, measure, function=None):
        """Over all stacks, or those that hold the function."""
        return sum(
            value
            for stack, value in self.by_stack(measure).items()
            if not function or any(function in self.frames[id] for id in self.stacks[stack] or ())
        )
