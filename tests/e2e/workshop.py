"""Starts tests/hosts/commands/workshop.c, and `proftop serve` on it."""

import http.client
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Optional

import harness
from harness import LIBRARY, PATIENCE, PROFTOP, Process, Word, build_host, wait_until

MIB = 1 << 20
CUSTOM_PROFILE = "<wid gets>"


def program(*flags: str) -> Path:
    return build_host("commands/workshop.c", *flags)


def start_as_child(case: harness.TestCase) -> tuple[Process, int]:
    """Under a shell that shares its collector and outlives it. Gives the shell and the pid."""
    script = f"{program()} 600 'two words' & echo $! >child; echo forked; wait; exec sleep 600"
    shell = case.start("sh", "-c", script, env={"LD_PRELOAD": LIBRARY})
    shell.wait_for_output("forked")
    shell.wait_for_output("ready")
    return shell, int((case.dir / "child").read_text())


def broken_pipe() -> BinaryIO:
    reading, writing = os.pipe()
    os.close(reading)
    return open(writing, "wb")


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()


@dataclass
class Server:
    process: Process
    port: int

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}{path}"

    def send(self, path: str, method: str = "GET", **options: Any) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, **options)
        return connection

    def get(self, path: str, **options: Any) -> Answer:
        return receive(self.send(path, **options))

    def metrics(self) -> dict[str, float]:
        lines = self.get("/metrics").text.splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in pairs}


def receive(connection: http.client.HTTPConnection) -> Answer:
    try:
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class TestCase(harness.TestCase):
    def start_workshop(self, path: Optional[Path] = None, **options: Any) -> Process:
        """Returns once every profile has something in it."""
        host = self.start_host(path or program(), **options)
        host.wait_for_output("ready")
        for kind, function in (("cpu", "hot_loop"), ("mutex", "contend")):
            wait_until(lambda: self.report("-t", kind, host.socket).cum(function), function)
        return host

    def serve(self, *source: Word, **options: Any) -> Server:
        process = self.start(PROFTOP, "serve", "--listen", "127.0.0.1:0", *source, **options)
        process.wait_for_output("/metrics")
        return Server(process, int(re.findall(r"127\.0\.0\.1:(\d+)", process.output())[0]))

    def write(self, name: str, contents: Any) -> Path:
        path = self.dir / name
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return path
