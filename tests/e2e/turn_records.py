"""Reads the turns in a stream or recording, by docs/formats.md alone."""

import base64
import gzip
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterable, Optional

from version_1 import Cursor, Viewer

RUNNING, IS_SPAN, NESTED, ESTIMATED, UNPROVEN, CUT_OFF = (1 << bit for bit in range(6))
COUNTS_SECTION, TURNS_SECTION = 2, 3


@dataclass
class Turn:
    thread: str
    flags: int
    start_us: int
    ms: float
    cpu_ms: float
    stack: list[str]
    tags: dict[str, str]
    samples: list[tuple[list[str], dict[str, str], float]]


class Turns:
    """`ended` is in order of time, and `running` is as of the last slice."""

    def __init__(self, messages: Iterable[dict[str, Any]]) -> None:
        messages = list(messages)
        self.viewer = Viewer(messages)
        self.sets: list[dict[str, str]] = [{}]
        self.counts: Counter[tuple[str, Optional[str], int]] = Counter()
        self.ended: list[Turn] = []
        self.running: list[Turn] = []
        self.readings: dict[str, int] = {}
        self.notices = "\n".join(each["text"] for each in messages if each["type"] == "notice")
        names = self.viewer.names
        for message in messages:
            if message["type"] == "tags":
                self.sets += [{names[k]: names[v] for k, v in tags} for tags in message["sets"]]
            elif message["type"] in ("tick", "past"):
                self.running = []
                (self.unpack if "packed" in message else self.read_lists)(message)

    @classmethod
    def of_file(cls, path: Path) -> "Turns":
        return cls(json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines())

    def count(self, thread: Optional[str] = None, span: Optional[str] = None) -> int:
        """Of the spans of that name, or else of the turns."""
        wanted = (key for key in self.counts if key[1] == span and thread in (None, key[0]))
        return sum(self.counts[key] for key in wanted)

    def functions(self, stack: int) -> list[str]:
        frames = self.viewer.stacks[stack] or ()
        return [name for frame in frames for name in self.viewer.frames[frame]]

    def add_count(self, thread: int, tags: int, bucket: int, count: int) -> None:
        self.counts[self.viewer.names[thread], self.sets[tags].get("span"), bucket] += count

    def add_turn(self, thread: int, fields: list[int], samples: list[list[int]]) -> None:
        flags, start_us, length, cpu, stack, tags = fields
        own = [(self.functions(each[0]), self.sets[each[1]], each[2] / 1e6) for each in samples]
        turn = Turn(
            self.viewer.names[thread], flags, start_us, length / 1e6, cpu / 1e6,
            self.functions(stack), self.sets[tags], own,
        )
        (self.running if flags & RUNNING else self.ended).append(turn)

    def read_lists(self, tick: dict[str, Any]) -> None:
        for process in tick["processes"]:
            self.readings.update(process)
        for bucket, tags, count, *_, thread in tick.get("turn_counts", []):
            self.add_count(thread, tags, bucket, count)
        for turn in tick.get("turns", []):
            keys = "flags", "start_us", "length_ns", "cpu_ns", "stack", "tags"
            self.add_turn(turn["thread"], [turn[key] for key in keys], turn["samples"])

    def unpack(self, message: dict[str, Any]) -> None:
        sections = Cursor(base64.b64decode(message["packed"]))
        while sections.has_more():
            kind = sections.number()
            section = Cursor(sections.take(sections.number()))
            number = section.number
            while kind == COUNTS_SECTION and section.has_more():
                thread, tags, bucket = section.task()[3], number(), 0
                for _ in range(number()):
                    bucket += number()
                    self.add_count(thread, tags, bucket, number())
                    number()
            while kind == TURNS_SECTION and section.has_more():
                thread = section.task()[3]
                fields = [number(), section.signed(), number(), number(), number(), number()]
                samples = [[number(), number(), number()] for _ in range(number())]
                self.add_turn(thread, fields, samples)
