"""Other people's tools take what proftop writes and serves."""

import html
import json
import re
import shutil
import unittest
import urllib.parse
from pathlib import Path

import workshop
from harness import IS_ROOT, SOURCE, Word, answers, find_command, free_port, needs, wait_until
from workshop import Server

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
UNITS = {"nanoseconds": "ns", "bytes": "B", "count": "count"}


class Clients(workshop.TestCase):
    def recording(self) -> str:
        return str(shutil.copy(SOURCE / "tests/recordings/version-1.proftop", self.dir))


@needs("go")
class Pprof(Clients):
    def command(self, *arguments: Word) -> tuple[Word, ...]:
        return (str(find_command("go")), "tool", "pprof", *arguments)

    def assert_agrees(self, source: Word, *report_arguments: Word) -> None:
        """pprof's total and every function's flat and cum must equal report's."""
        top = ["-top", "-nodefraction=0", "-edgefraction=0"]
        report = self.report(*report_arguments)
        done = self.execute(*self.command(*top, f"-unit={UNITS[report.unit]}", source))
        self.assertGreater(report.total, 0)
        self.assertRegex(done.stdout, rf"of {report.total}[a-zA-Z]* total")
        row = r"^ *(\d+)\S* +\S+% +\S+% +(\d+)\S* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$"
        theirs = {
            name: (int(flat), int(cum)) for flat, cum, name in re.findall(row, done.stdout, re.M)
        }
        self.assertEqual(
            theirs, {name: (report.flat(name), report.cum(name)) for name in report.functions}
        )
        self.assertNotRegex(done.stderr, "(?i)warning|symboliz|binary")

    def test_files(self) -> None:
        recording = self.recording()
        expected = json.loads((SOURCE / "tests/recordings/version-1.json").read_text())
        for kind in expected["profiles"]:
            with self.subTest(kind):
                self.proftop("convert", "-t", kind, "-o", "a.pb.gz", recording)
                self.assert_agrees("a.pb.gz", "-t", kind, recording)

    def test_endpoints(self) -> None:
        recording = self.recording()
        server = self.serve(recording)
        aliases = {"profile": "cpu", "fgprof": "wall", "goroutine": "threads"}
        others = [
            "heap",
            "allocs",
            "threads",
            "threadcreate",
            "block",
            "mutex",
            workshop.CUSTOM_PROFILE,
        ]
        for name in [*aliases, *others]:
            with self.subTest(name):
                url = server.url("/debug/pprof/" + urllib.parse.quote(name))
                self.assert_agrees(url, "-t", aliases.get(name, name), recording)
        refused = self.execute(
            *self.command("-top", server.url("/debug/pprof/nothing")), status=None
        )
        self.assertIn("choose from", refused.stderr)

    def test_live_host(self) -> None:
        server = self.serve(self.start_workshop().socket)
        done = self.execute(*self.command("-top", "-seconds=1", f"127.0.0.1:{server.port}"))
        self.assertIn("hot_loop", done.stdout)

    @needs("dot")
    def test_graph_and_web_pages(self) -> None:
        self.proftop("convert", "-o", "a.pb.gz", self.recording())
        self.assertRegex(
            self.execute(*self.command("-svg", "a.pb.gz")).stdout, "(?s)<svg.*hot_loop"
        )
        port = free_port()
        process = self.start(*self.command("-no_browser", f"-http=127.0.0.1:{port}", "a.pb.gz"))
        wait_until(lambda: answers(port), "pprof's server")
        for page in ("", "top", "flamegraph", "peek?f=hot_loop"):
            self.assertIn("hot_loop", Server(process, port).get(f"/ui/{page}").text, page)


@needs("promtool", "prometheus")
class Prometheus(Clients):
    def test_lints_and_scrapes(self) -> None:
        server = self.serve(self.start_workshop().socket)
        self.execute("promtool", "check", "metrics", input=server.get("/metrics").body)

        manual = (SOURCE / "docs/production.md").read_text()
        documented = re.findall(r"### Prometheus\n.*?```yaml\n(.*?)```", manual, re.S)[0]
        targets = re.sub(r"targets: .*", f'targets: ["127.0.0.1:{server.port}"]', documented)
        self.write("prometheus.yml", "global: {scrape_interval: 500ms}\n" + targets)
        port = free_port()
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        process = self.start("prometheus", *flags, f"--web.listen-address=127.0.0.1:{port}")

        def query() -> list:
            answer = answers(port) and Server(process, port).get(
                "/api/v1/query?query=proftop_threads"
            )
            return (
                json.loads(answer.text)["data"]["result"] if answer and answer.status == 200 else []
            )

        self.assertEqual(wait_until(query, "a scrape", timeout=60)[0]["value"][1], "5")


@unittest.skipUnless(FLAMEGRAPH.exists(), "needs flamegraph.pl")
class FlameGraphScript(Clients):
    def test_takes_every_line(self) -> None:
        stacks = self.folded("-t", "wall", self.recording())
        folded = self.proftop("convert", "-t", "wall", "-o", "-", self.recording()).stdout
        done = self.execute("perl", FLAMEGRAPH, input=folded)
        self.assertEqual(done.stderr, "")
        self.assertIn(f"all ({sum(stacks.values()):,} samples", done.stdout)
        self.assertIn("wait_for_lock", done.stdout)
