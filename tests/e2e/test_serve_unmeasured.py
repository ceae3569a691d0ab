"""What proftop serve does not measure, it does not give as zero."""

from pathlib import Path

import workshop
from harness import HOSTS, wait_until
from pprof_file import PprofFile
from workshop import MIB, Server

PPROF = "/debug/pprof/"
HEAP = ("heap", "allocs")
FROM_PROBES = (*HEAP, "mmap", "block", "mutex", "threadcreate")
HEAP_METRICS = {"proftop_heap_bytes", "proftop_allocated_bytes_total"}


def with_own_allocator() -> Path:
    return workshop.program(str(HOSTS / "commands/bump_allocator.c"))


class Unmeasured(workshop.TestCase):
    def serve_host(self, *command: object, **env: object) -> Server:
        self.host = self.start_host(*map(str, command), env={k: str(v) for k, v in env.items()})
        self.host.wait_for_output("ready")
        return self.serve(self.host.socket)

    def assert_has_none(self, server: Server, names: tuple[str, ...], cause: str) -> None:
        for name in names:
            for query in ("", "?debug=1", "?seconds=500"):
                answer = server.get(PPROF + name + query)
                self.assertEqual((answer.status, answer.headers["X-Go-Pprof"]), (404, "1"), name)
                self.assertRegex(answer.text, f"There is no {name} profile: .*{cause}")
        index = server.get(PPROF).text
        self.assertRegex(index, f"none: .*{cause}")
        self.assertNotIn(f'href="{PPROF}{names[0]}"', index)
        self.assertEqual(server.get(PPROF + "goroutine").status, 200)

    def test_attached(self) -> None:
        server = self.serve("-p", self.start(workshop.program()).pid)
        self.assertGreater(server.metrics()["proftop_rss_bytes"], 0)
        self.assert_has_none(server, FROM_PROBES, "watched from outside")

    def test_probes_that_are_off(self) -> None:
        server = self.serve_host(workshop.program(), PROFTOP_PROBES="cpu")
        self.assert_has_none(server, (*FROM_PROBES, "offcpu"), "probe is turned off")
        self.assertFalse({*HEAP_METRICS, "proftop_mapped_bytes"} & set(server.metrics()))
        self.assertIsNone(server.get(PPROF + "cpu").headers["Proftop-Warning"])
        self.assertIn("offcpu probe", server.get(PPROF + "wall").headers["Proftop-Warning"])
        self.assertIn("not measured", self.report("-t", "mutex", self.host.socket).stderr)

    def test_a_probe_turned_off_and_on_again(self) -> None:
        server = self.serve_host(workshop.program())
        self.assertEqual(server.get(PPROF + "heap").status, 200)
        self.proftop("record", "--heap-rate", 0, "-o", "a.proftop", self.host.socket)
        self.assert_has_none(server, HEAP, "--heap-rate")
        self.assertFalse(HEAP_METRICS & set(server.metrics()))
        self.assertIn("keep_block", self.serve("a.proftop").get(PPROF + "heap?debug=1").text)
        self.report("--heap-rate", 4096, self.host.socket)
        self.assertEqual(server.get(PPROF + "heap").status, 200)
        self.assertLessEqual(HEAP_METRICS, set(server.metrics()))

    def test_own_allocator(self) -> None:
        server = self.serve_host(with_own_allocator())
        self.assert_has_none(server, HEAP, "own allocator")
        self.assertFalse(HEAP_METRICS & set(server.metrics()))
        self.assertEqual(server.metrics()["proftop_mapped_bytes"] // MIB, 4)
        self.proftop("record", "-o", "a.proftop", self.host.socket)
        self.assertEqual(self.serve("a.proftop").get(PPROF + "heap").status, 404)

    def test_own_allocator_in_one_process_of_two(self) -> None:
        script = f"{with_own_allocator()} & exec {workshop.program()}"
        server = self.serve_host("sh", "-c", script)
        wait_until(lambda: self.host.output().count("ready") == 2, "both processes")
        answer = server.get(PPROF + "heap")
        self.assertIn("a process has its own allocator", answer.headers["Proftop-Warning"])
        self.assertIn(answer.headers["Proftop-Warning"], PprofFile(answer.body).comments)
        self.assertEqual(server.metrics()["proftop_heap_bytes"] // MIB, 8)

    def test_after_an_exec_that_drops_the_probes(self) -> None:
        server = self.serve_host("sh", "-c", f"exec {workshop.program('-static')}")
        wait_until(lambda: server.get(PPROF + "heap").status == 404, "the exec to be seen")
        self.assert_has_none(server, FROM_PROBES, "without the probes")
        self.assertFalse(HEAP_METRICS & set(server.metrics()))
