"""proftop.h, its examples, and the settings that a viewer can change."""

import gzip
import json
import re
import shutil
import subprocess

import harness
from harness import LINK_LIBRARY, SOURCE, build_host, parse_folded, total_under, wait_until
from watching import self_measured

BUILT_IN = "cpu wall offcpu heap allocs mmap block mutex threads threadcreate".split()


class ApiCase(harness.TestCase):
    def read(self, name):
        return parse_folded((self.dir / name).read_text())

    def wait_for_file(self, name):
        path = self.dir / name
        wait_until(lambda: path.exists() and path.read_text().endswith("\n"), name)
        return self.read(name)

    def watch(self, *command, input=b""):
        """Gives what the program measured of itself, and each series' values by its name."""
        # It starts only once we are there, so that every reading comes in a tick.
        script = 'read go; exec "$@"'
        env = {"PROFTOP_OUTPUT": self.dir / "run.proftop"}
        host = self.start_host("sh", "-c", script, "sh", *command, stdin=subprocess.PIPE, env=env)
        stream = self.stream(host.socket)
        messages = stream.until("live")
        host.communicate(b"\n" + input, harness.PATIENCE)
        self.assertEqual(host.returncode, 0, host.output())
        messages += stream
        custom = {str(row["id"]): row for row in messages if row.get("custom")}
        series = {}
        for tick in (message for message in messages if message["type"] == "tick"):
            for key, value in (pair for row in tick["processes"] for pair in row.items()):
                about = custom.get(key, {"name": key, "scale": 1})
                series.setdefault(about["name"], []).append(value / about["scale"])
        return self_measured(host.output()), series


class FromC(ApiCase):
    compiler = "cc"

    def program(self):
        return build_host("profiles/api.c", *LINK_LIBRARY, compiler=self.compiler)

    def play(self, scene, **options):
        done = self.execute(self.program(), scene, **options)
        self.assertTrue(done.stdout.endswith("ok\n"), done.stdout)
        return done

    def test_every_call_is_harmless_while_sampling_is_off(self):
        self.assertEqual(self.play("off").stderr, "")
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_misuse_is_an_error(self):
        self.play("misuse")

    def test_every_profile_is_written_in_every_format(self):
        truth = self_measured(self.play("formats").stdout)
        during = self.read("during.folded")
        self.assertAlmostEqual(
            total_under(during, "computes_during") / 1e6, truth["during"], delta=0.05
        )
        self.assertLess(total_under(during, "computes_before") / 1e6, 0.02)
        self.assertGreater(total_under(self.read("cpu.folded"), "computes_before") / 1e6, 0.05)
        for name in [*BUILT_IN, "things"]:
            self.assertTrue(gzip.open(self.dir / f"{name}.pb.gz").read(), name)
            self.assertIn("</svg>", (self.dir / f"{name}.svg").read_text())
            self.assertIn("value", json.loads((self.dir / f"{name}.json").read_text()))
        self.assertEqual({stack[-1] for stack in self.read("things.folded")}, {"adds_early"})
        self.assertEqual(self.report(self.dir / "things.pb.gz").flat("adds_early"), 2)
        self.assertIn("adds_early", (self.dir / "things.txt").read_text())
        self.assertRegex((self.dir / "threads.txt").read_text(), r'thread \d+ "api" \[')


class FromCxx(FromC):
    compiler = "c++"


class Lifecycle(ApiCase):
    compiler, program, play = FromC.compiler, FromC.program, FromC.play

    def test_a_missing_collector_is_an_error_that_says_so(self):
        shutil.copy(harness.LIBRARY, self.dir)
        done = self.play("missing", env={"LD_LIBRARY_PATH": self.dir})
        self.assertIn("proftop-collector, is not installed", done.stdout)

    def test_start_stop_start(self):
        self.play("restart")
        for number in range(1, 6):
            path = self.dir / f"round-{number}.proftop"
            things = self.report("-t", "things", path)
            self.assertEqual((things.total, things.cum("adds_late")), (2 + number, 1))
            self.assertEqual(self.report("-t", "heap", path).cum("restart"), 1000 * number)
            self.assertGreater(self.report(path).cum("computes_before"), 0.05e9)

    def test_a_child_has_profiles_of_its_own(self):
        self.play("forks")
        for name, own, other in (
            ("parent.folded", "computes_before", "computes_during"),
            ("child.folded", "computes_during", "computes_before"),
        ):
            self.assertGreater(total_under(self.read(name), own), 0.05e6, name)
            self.assertEqual(total_under(self.read(name), other), 0, name)
        child, parent = self.read("child-things.folded"), self.read("parent-things.folded")
        self.assertEqual((sum(child.values()), total_under(child, "adds_late")), (3, 1))
        self.assertEqual((sum(parent.values()), total_under(parent, "adds_early")), (2, 2))
        self.assertEqual(sum(self.read("child-threads.folded").values()), 1)

    def test_calls_from_several_threads_add_up(self):
        truth, series = self.watch(self.program(), "threads")
        things = self.report("-t", "things", self.dir / "run.proftop")
        self.assertEqual((things.total, things.flat("adds_late")), (400, 400))
        self.assertEqual((sum(series["calls"]), sum(series["pauses"])), (6000, 1))
        paused = sum(series["paused"]) / 1e9
        self.assertTrue(truth["least"] - 1e-6 <= paused <= truth["most"] + 1e-6, (paused, truth))

    def test_a_timed_profile_is_written_when_the_program_ends_first(self):
        piped = parse_folded(self.play("timed").stderr)
        for stacks in piped, self.wait_for_file("cut-short.folded"):
            self.assertGreater(total_under(stacks, "computes_during"), 0.3e6)


class Viewer(harness.TestCase):
    def test_rates_and_probes_change_live(self):
        program = build_host("profiles/tunable.c")
        env = {"PROFTOP_HEAP_RATE": 1 << 30}
        host = self.start_host(program, stdin=subprocess.PIPE, bufsize=0, env=env)
        host.wait_for_output("did start")
        stream = self.stream(host.socket)

        def run(step, **settings):
            stream.send(type="set", **settings)
            while not settings.items() <= stream.until("sampling")[-1].items():
                pass
            host.stdin.write(b"\n")
            host.wait_for_output(f"did {step}")

        def measured(kind, *options):
            stacks = self.folded("-t", kind, *options, host.socket)
            inner = ["allocates"] if kind == "heap" else []
            return [total_under(stacks, step, *inner) for step in ("first", "second", "third")]

        run("first", hz=20, heap_rate=1)
        run("second", probes="threads")
        run("third", hz=80, probes="cpu,heap,mmap,locks")
        self.assertEqual(measured("heap"), [100000, 0, 100000])
        self.assertEqual(measured("mmap"), [1 << 20, 0, 1 << 20])
        self.assertEqual(
            [bool(time) for time in measured("block", "--sample-index", "contentions")],
            [True, False, True],
        )
        # Of 0.3 s each. A busy kernel may merge some expiries of a timer.
        slow, off, fast = measured("cpu", "--sample-index", "samples")
        self.assertTrue(2 <= slow <= 9 and off == 0 and 14 <= fast <= 27, (slow, off, fast))


class Examples(ApiCase):
    def build(self, name, *flags):
        strict = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
        return build_host(SOURCE / "docs/examples" / name, *strict, *LINK_LIBRARY, *flags)

    def test_start(self):
        host = self.start(self.build("start.c"), stdin=subprocess.PIPE)
        host.wait_for_output("press Enter")
        self.assertIn(f"proftop {self.dir}/app.sock\n", host.output())
        stream = self.stream(self.dir / "app.sock")
        wanted = {"type": "sampling", "hz": 49, "heap_rate": 4 << 20, "probes": "cpu,heap"}
        wait_until(lambda: stream.until("sampling")[-1] == wanted, "the new settings")
        host.stdin.close()
        self.assertEqual(host.finish(), 0)
        wait_until(lambda: not (self.dir / "app.sock").exists(), "the socket to go")

    def test_begin_end(self):
        self.execute(self.build("begin_end.c"))
        self.assertAlmostEqual(
            total_under(self.read("load.folded"), "load") / 1e6, 0.25, delta=0.05
        )

    def test_timed(self):
        host = self.start(self.build("timed.c"), stdin=subprocess.PIPE)
        self.assertGreater(total_under(self.wait_for_file("serve.folded"), "main", "serve"), 0)
        self.assertIsNone(host.poll())

    def test_write(self):
        lines = self.execute(self.build("write.cc")).stdout.splitlines()
        counts = dict(line.split() for line in lines[: len(BUILT_IN)])
        self.assertEqual((list(counts), counts["threads"]), (BUILT_IN, "1"))
        self.assertIn("main", lines)
        self.assertGreaterEqual(self.report(self.dir / "heap.pb.gz").cum("main"), 64 << 20)

    def test_custom(self):
        stacks = parse_folded(self.execute(self.build("custom.c")).stdout)
        self.assertEqual(
            [(stack[-2:], count) for stack, count in stacks.items()], [(("main", "careless"), 3)]
        )

    def test_meters(self):
        _, series = self.watch(self.build("meters.c"), input=b"one\ntwo\nthree\n")
        self.assertEqual((sum(series["lines"]), series["line length"][-1]), (3, 5))

    def test_gc_pauses_agree_with_boehm_gc(self):
        truth, series = self.watch(self.build("gc_pauses.c", "-lgc"))
        self.assertGreater(truth["collections"], 10)
        self.assertEqual(sum(series["pauses"]), truth["collections"])
        # Its clock may be that of the CPU, which a pause on a busy machine outlasts.
        paused = sum(series["paused"]) / 1e6
        self.assertGreater(paused, 0.9 * truth["milliseconds"])
        self.assertLess(
            paused, 1.1 * truth["milliseconds"] + sum(series.get("stalled_cpu", [])) / 1e6
        )

    def test_the_manuals_name_all_that_the_header_does(self):
        def names(path):
            text = (SOURCE / path).read_text()
            return set(re.findall(r"\bproftop_\w+(?=\()|\bPROFTOP_\w+(?= = -)", text))

        manual = (SOURCE / "docs/man/proftop.3").read_text()
        self.assertEqual(names("probes/proftop.h") - set(re.findall(r"\w+", manual)), set())
        self.assertEqual(names("docs/man/proftop.3") - names("probes/proftop.h"), set())
