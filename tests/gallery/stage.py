"""Runs one row's programs, and records them."""

import gzip
import re
import time
from pathlib import Path
from typing import Any, Optional

import harness
from gallery.rows import LAUNCHED, Row
from harness import CACHE, SOURCE, STAGE, Process, Word


class Stage(harness.TestCase):
    """`start`, `execute` and `dir` are the tests' own, for peers and clients that go unwatched."""

    def __init__(self, row: Row, mode: str) -> None:
        super().__init__()
        self.row = row
        self.mode = mode
        self.watched: Optional[Process] = None

    def id(self) -> str:
        return f"gallery.{self.row.name}.{self.mode}"

    def start(self, *command: Word, **options: Any) -> Process:
        """In our own session, since Linux may share the cores by session and not by `nice`."""
        return super().start(*command, start_new_session=False, process_group=0, **options)

    def build(self, source: str, *flags: Word) -> Path:
        return harness.build_host(f"gallery/{source}", f"-ffile-prefix-map={SOURCE}=.", *flags)

    def watch(self, *command: Word, ready: Optional[str] = "ready", **options: Any) -> Process:
        """Starts the program that is judged, with the probes or without as the mode says."""
        start = self.start_host if self.mode == LAUNCHED else self.start
        self.watched = start(*command, **options)
        if ready:
            self.watched.wait_for_output(ready)
        return self.watched

    def record(self, destination: Path) -> None:
        try:
            row = self.row
            if row.set_up:
                row.set_up(self)
            else:
                self.watch(self.build(row.program, *row.compiler_flags), *row.arguments)
            assert self.watched
            source: list[Word] = ["-d", row.seconds, "-p", self.watched.pid]
            if self.mode == LAUNCHED:
                time.sleep(row.seconds)
                source = [self.watched.socket]
            self.proftop("record", "-o", "run.proftop", *source, timeout=row.seconds + 60)
            self.assertIsNone(self.watched.poll(), f"it ended early: {self.watched.output()}")
            # This turns an attached run's ticks into packed slices, which are far smaller.
            self.proftop("convert", "-o", "packed.proftop", "run.proftop")
            text = gzip.decompress((self.dir / "packed.proftop").read_bytes()).decode()
            destination.write_bytes(gzip.compress(self.without_paths(text).encode(), mtime=0))
        finally:
            self.doCleanups()

    def without_paths(self, text: str) -> str:
        text = re.sub(rf"{CACHE}/hosts/\w+", "/srv/bin", text)
        for path, stand_in in (self.dir, "/srv/run"), (STAGE, "/opt/proftop"), (CACHE, "/srv"):
            text = text.replace(str(path), stand_in)
        # The probes' own frames name their sources.
        return text.replace(str(harness.BUILD), "build").replace(str(SOURCE), ".")
