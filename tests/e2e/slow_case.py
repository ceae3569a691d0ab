"""Starts tests/hosts/slow/one_in_100.c, and asks `proftop slow`."""

import json
import subprocess
from pathlib import Path
from typing import Any

import workshop
from harness import LINK_LIBRARY, Process, Word, build_host, wait_until

REQUESTS, SLOW_REQUESTS, SLOW_MS = 400, 4, 120


def program(has_spans: bool = False) -> Path:
    return build_host("slow/one_in_100.c", *(["-DSPANS", *LINK_LIBRARY] if has_spans else []))


class SlowCase(workshop.TestCase):
    def slow(self, *arguments: Word, **options: Any) -> dict[str, Any]:
        return dict(json.loads(self.proftop("slow", "--json", *arguments, **options).stdout))

    def record(self, cause: str, *arguments: Word, has_spans: bool = False) -> Path:
        path = self.dir / "run.proftop"
        command = program(has_spans), cause, *arguments
        self.said = self.proftop("record", "-o", path, "--", *command).stderr
        return path

    def start_server(self, *arguments: Word, has_spans: bool = False, **options: Any) -> Process:
        """Returns once the collector has counted its first requests."""
        command = program(has_spans), *arguments, "stay"
        host = self.start_host(*command, stdin=subprocess.PIPE, bufsize=0, **options)
        host.wait_for_output("ready")
        wait_until(lambda: self.slow(host.socket)["count"] >= REQUESTS - 2, "the turns")
        return host
