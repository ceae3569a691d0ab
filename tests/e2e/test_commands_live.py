"""record, report and threads on a socket and with -p."""

import json
import os
import signal
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Callable, Iterator

import workshop
from harness import PATIENCE, PROFTOP, SOURCE, Stream, is_running, total_under, wait_until
from terminal import Scene
from workshop import MIB


def send(viewer: socket.socket, message: dict) -> None:
    viewer.sendall(json.dumps(message).encode() + b"\n")


class Socket(workshop.TestCase):
    def data(self, *arguments: object) -> dict:
        return dict(json.loads(self.proftop("report", "--json", *map(str, arguments)).stdout))

    def test_duration_takes_nothing_from_before(self) -> None:
        host = self.start_workshop()
        self.assertTrue(self.report("-t", "allocs", host.socket).cum("keep_block"))
        self.proftop(
            "record", "-d", 0.5, "-t", "allocs", "-o", "a.proftop", "-o", "a.pb.gz", host.socket
        )
        for name in ("a.proftop", "a.pb.gz"):
            self.assertEqual(self.report("-t", "allocs", name).cum("keep_block"), 0)
            self.assertGreaterEqual(self.data(name)["duration_ms"], 498)
        self.assertEqual(self.data("a.proftop")["duration_ms"], self.data("a.pb.gz")["duration_ms"])
        self.assertEqual(self.report("-t", "heap", "a.proftop").cum("keep_block") // MIB, 8)

    def test_last_takes_the_end_of_history(self) -> None:
        host = self.start_workshop()
        began = self.data(host.socket)["duration_ms"]
        wait_until(lambda: self.data(host.socket)["duration_ms"] > began + 1000, "more history")
        self.assertEqual(
            self.report("-t", "allocs", "--last", 0.5, host.socket).cum("keep_block"), 0
        )
        self.assertTrue(self.report("-t", "allocs", "--last", 600, host.socket).cum("keep_block"))
        self.assertTrue(self.report("-t", "heap", "--last", 0.5, host.socket).cum("keep_block"))

    def test_answer_is_up_to_date(self) -> None:
        host = self.start_workshop()
        self.proftop("record", "-t", "heap", "-o", "before.pb.gz", host.socket)
        host.send_signal(signal.SIGUSR1)
        host.wait_for_output("grown")
        change = self.report("-t", "heap", "--base", "before.pb.gz", host.socket)
        self.assertEqual((change.cum("grow") // MIB, change.cum("keep_block")), (16, 0))

    def test_host_that_ends_cuts_the_duration_short(self) -> None:
        host = self.start_workshop()
        record = self.start(PROFTOP, "record", "-d", 500, "-o", "a.proftop", host.socket)
        wait_until((self.dir / "a.proftop").exists, "the recording")
        host.kill()
        self.assertEqual(record.finish(), 0)
        self.assertIn("workshop has ended", record.output())

    def test_thread_filter_and_grouping(self) -> None:
        host = self.start_workshop()
        stacks = self.folded(
            "-t", "threads", "--thread", "^sleep", "--group", "thread", host.socket
        )
        self.assertEqual([stack[0].split()[0] for stack in stacks], ["[sleeper"])
        self.assertEqual(total_under(stacks, "nap"), 1)

    def test_unknown_type_fails_before_the_wait(self) -> None:
        path = self.start_workshop().socket
        self.assert_refused(["report", "-d", 500, "-t", "gpu", path], "'gpu'", "offcpu")
        self.assert_refused(["report", "-d", 500, "--sample-index", "x", path], "samples, cpu")

    def test_hottest_lines(self) -> None:
        host = self.start_workshop()
        lines = wait_until(lambda: self.data("-f", "hot_loop", host.socket)["lines"], "lines")
        source = (SOURCE / "tests/hosts/commands/workshop.c").read_text().splitlines()
        self.assertIn("spin(", source[lines[0]["line"] - 1])

    def test_settings_reach_a_running_collector(self) -> None:
        host = self.start_workshop()
        self.report("--hz", 13, "--heap-rate", 4096, host.socket)
        past = self.stream(host.socket).until("live")
        sampling = [message for message in past if message["type"] == "sampling"][-1]
        self.assertEqual((sampling["hz"], sampling["heap_rate"]), (13, 4096))

    def test_threads(self) -> None:
        host = self.start_workshop()

        def settled() -> dict:
            threads = {thread["name"]: thread for thread in self.threads(host.socket)}
            return threads if threads.get("waiter", {}).get("blocked_by") else {}

        threads = wait_until(settled, "a blocked thread")
        self.assertEqual(set(threads), {"workshop", "sleeper", "holder", "waiter", "rival"})
        waiter = threads["waiter"]
        self.assertEqual((waiter["pid"], waiter["state"]), (host.pid, "lock"))
        self.assertEqual(waiter["blocked_by"], threads["holder"]["tid"])
        self.assertIsNone(threads["sleeper"]["blocked_by"])
        self.assertIn("hold_lock", waiter["created_by"])
        self.assertLess(
            waiter["stack"].index("start_thread"), waiter["stack"].index("wait_for_lock")
        )
        self.assertGreater(threads["workshop"]["cpu_ns"], threads["sleeper"]["cpu_ns"])
        self.assertRegex(self.proftop("threads", host.socket).stdout, r'"waiter" \[lock.*"holder"')


class Forwarded(workshop.TestCase):
    @contextmanager
    def relay(self, forward: Callable[[Stream, socket.socket], int]) -> Iterator["Future[int]"]:
        """Puts `forward` between a collector and the one viewer of relay.sock."""
        stream = self.stream(self.start_workshop().socket)

        def serve() -> int:
            with listener.accept()[0] as viewer:
                return forward(stream, viewer)

        with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
            listener.settimeout(PATIENCE)
            listener.bind(str(self.dir / "relay.sock"))
            listener.listen()
            (self.dir / "relay.sock").chmod(0o666)
            yield pool.submit(serve)

    def test_a_one_way_stream_is_not_waited_for(self) -> None:
        def forward(stream: Stream, viewer: socket.socket) -> int:
            ticks = 0
            with suppress(ConnectionError):
                for message in stream:
                    send(viewer, message)
                    ticks += message["type"] == "tick"
            return ticks

        with self.relay(forward) as ticks:
            done = self.proftop("report", "--json", "-d", 0.6, "relay.sock")
        self.assertGreaterEqual(json.loads(done.stdout)["duration_ms"], 598)
        # To wait in vain for one answer takes 32 ticks.
        self.assertLess(ticks.result(), 32)

    def test_a_late_answer_is_waited_for(self) -> None:
        def forward(stream: Stream, viewer: socket.socket) -> int:
            def pass_requests() -> None:
                with suppress(OSError):
                    while request := viewer.recv(4096):
                        stream.socket.sendall(request)

            Thread(target=pass_requests, daemon=True).start()
            for _ in range(12):
                for message in stream.until("tick"):
                    if message["type"] != "synced":
                        send(viewer, message)
            send(viewer, {"type": "notice", "text": "sleeper"})
            send(viewer, {"type": "synced"})
            return 0

        with self.relay(forward):
            self.assertIn("proftop: sleeper", self.report("relay.sock").stderr)

    def test_a_duration_starts_without_waiting_for_names(self) -> None:
        def forward(stream: Stream, viewer: socket.socket) -> int:
            """Holds every answer back until the request that ends the duration."""
            ticks = requests = 0
            while True:
                for message in stream.until("tick"):
                    if message["type"] != "synced":
                        send(viewer, message)
                ticks += 1
                with suppress(BlockingIOError):
                    request = viewer.recv(4096, socket.MSG_DONTWAIT)
                    stream.socket.sendall(request)
                    requests += request.count(b"\n")
                    if requests >= 3:
                        break
            for _ in range(requests):
                send(viewer, {"type": "synced"})
            return ticks

        with self.relay(forward) as ticks:
            done = self.proftop("report", "--json", "-d", 2, "relay.sock")
        self.assertGreaterEqual(json.loads(done.stdout)["duration_ms"], 1998)
        self.assertLess(ticks.result(), 32)

    def test_a_silent_stream_is_called_so(self) -> None:
        self.assertIn("has said nothing", self.report(Scene(self).socket).stderr)


class ByPid(workshop.TestCase):
    def test_uses_the_socket_of_a_process_with_the_library(self) -> None:
        host = self.start_workshop()
        self.assertEqual(self.report("-t", "heap", "-p", host.pid).cum("keep_block") // MIB, 8)

    def test_child_speaks_only_for_itself(self) -> None:
        _, child = workshop.start_as_child(self)
        self.assertEqual({thread["pid"] for thread in self.threads("-p", child)}, {child})
        self.assertTrue(self.report("-t", "heap", "-p", child).cum("keep_block"))
        self.assertRegex(self.proftop("report", "-p", child).stdout, r"\Aworkshop: cpu")

    def test_child_that_ends_cuts_the_duration_short(self) -> None:
        _, child = workshop.start_as_child(self)
        outputs = ["-o", "a.proftop", "-o", "a.folded"]
        record = self.start(PROFTOP, "record", "-t", "threads", "-d", 500, *outputs, "-p", child)
        wait_until((self.dir / "a.proftop").exists, "the recording")
        os.kill(child, signal.SIGKILL)
        self.assertEqual(record.finish(), 0)
        self.assertIn("workshop has ended", record.output())
        self.assertEqual(self.report("a.folded").total, 5)

    def test_without_the_library(self) -> None:
        host = self.start(workshop.program())
        host.wait_for_output("ready")
        wait_until(lambda: len(self.threads("-p", host.pid)) == 5, "five threads")
        self.assert_refused(["report", "-t", "heap", "-p", host.pid], "needs probes")

        record = self.start(PROFTOP, "record", "-o", "a.proftop", "-p", host.pid)
        record.wait_for_output("Ctrl-C")
        wait_until((self.dir / "a.proftop").exists, "the recording")
        wait_until(lambda: self.report("-t", "wall", "a.proftop").cum("nap"), "samples")
        with open(f"/proc/{record.pid}/task/{record.pid}/children") as children:
            collector = int(children.read())
        record.send_signal(signal.SIGINT)
        self.assertEqual(record.finish(), 0)
        wait_until(lambda: not is_running(collector), "the collector to leave")
        self.assertIsNone(host.poll())
