"""`proftop slow`, --slower-than and the histograms of /metrics, on a server with known answers."""

import datetime
import re
import subprocess
import time

from harness import SOURCE, needs, total_under, wait_until
from slow_case import REQUESTS, SLOW_MS, SLOW_REQUESTS, SlowCase, program

OLD_RECORDING = SOURCE / "tests/recordings/version-1.proftop"


class OneInAHundred(SlowCase):
    def check(self, cause, own_type):
        path = self.record(cause, "patient")
        # A loaded machine can make an ordinary request slow too, and the host says by how much.
        innocent_ns = 1e9 * float(re.search(r"innocent (\S+)", self.said)[1])
        for kind in "wall", own_type:
            report = self.report("-t", kind, "--slower-than", 100, path)
            self.assertGreater(report.cum(cause), 0.9 * (report.total - innocent_ns), report)
            self.assertGreater(report.cum(cause), 0.5 * SLOW_REQUESTS * SLOW_MS * 1e6, report)
        self.assertGreater(self.report(path).cum("ordinary"), 0.2e9)

        slow = self.slow(path)
        self.assertAlmostEqual(slow["count"], REQUESTS, delta=2)
        self.assertEqual(slow["count"], sum(bar["count"] for bar in slow["histogram"]))
        self.assertTrue(0.9 < slow["p50_ms"] <= slow["p99_ms"] <= slow["max_ms"], slow)
        self.assertEqual(slow["max_ms"], slow["slowest"][0]["ms"])
        guilty = [turn for turn in slow["slowest"] if cause in turn["stack"]]
        self.assertGreaterEqual(slow["slowest"][SLOW_REQUESTS - 1]["ms"], SLOW_MS)
        self.assertEqual(len(guilty), SLOW_REQUESTS, slow["slowest"][:6])
        for turn in guilty:
            self.assertEqual((turn["thread"], turn["span"]), ("server", None))
            self.assertGreaterEqual(turn["ms"], SLOW_MS)
            self.assertAlmostEqual(turn["cpu_ms"], SLOW_MS * (cause == "computes"), delta=10)
            self.assertLess(turn["stack"].index("serve"), turn["stack"].index(cause))
            start = datetime.datetime.strptime(turn["start"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
            self.assertAlmostEqual(start, time.time(), delta=self.timeout)
        return path, guilty

    def test_it_computes(self):
        self.check("computes", "cpu")

    def test_it_sleeps(self):
        self.check("sleeps", "offcpu")

    def test_it_waits_for_a_lock(self):
        path, guilty = self.check("locks", "offcpu")
        self.assertEqual({turn["on"] for turn in guilty}, {"lock rates_lock"})
        text = self.proftop("slow", "-n", 12, path).stdout
        self.assertRegex(text, r"\d+ turns, .*\np50 \S+, p99 \S+, max \S+\n")
        self.assertRegex(text, r"server \d+ +lock rates_lock\n +in locks \(one_in_100.c:\d+\) < ")
        self.assertRegex(text, r"and \d+ more; -n 0 shows all")


class Flags(SlowCase):
    def test_a_threshold_inside_a_class_is_rounded_in_every_command(self):
        path = self.record("sleeps")
        exact = self.report("-t", "wall", "--slower-than", 100, path)
        rounded = self.report("-t", "wall", "--slower-than", 110, path)
        self.assertEqual(exact.total, rounded.total)
        self.assertNotIn("rounded", exact.stderr)
        self.assertIn("100 ms or more (110 rounded down)", rounded.stderr)
        self.assertIn("110 rounded", self.proftop("report", "--slower-than", 110, path).stdout)

        stacks = self.folded("-t", "wall", "--slower-than", 100, path)
        self.assertAlmostEqual(total_under(stacks, "sleeps"), exact.cum("sleeps") / 1000, delta=9)
        self.assertEqual(total_under(stacks, "ask_many"), 0)
        self.proftop("convert", "-t", "wall", "-o", "all.pb.gz", path)
        labelled = self.report("--slower-than", 100, "all.pb.gz")
        self.assertEqual(labelled.cum("sleeps"), exact.cum("sleeps"))
        server = self.serve("--slower-than", 100, path)
        served = server.get("/debug/fgprof?format=folded").text
        self.assertIn(";sleeps;", served)
        self.assertNotIn("ask_many", served)
        self.assertEqual(server.get("/debug/pprof/heap").status, 404)

        listed = self.slow("--slower-than", 110, "-n", 0, path)
        self.assertTrue(all(turn["ms"] >= 110 for turn in listed["slowest"]), listed)
        self.assertGreaterEqual(len(listed["slowest"]), SLOW_REQUESTS)
        self.assertEqual(listed["count"], self.slow(path)["count"])

    def test_spans_give_figures_by_endpoint(self):
        path = self.record("sleeps", "patient", has_spans=True)
        slow = self.slow("--group", "span", "-n", 0, path)
        groups = {group["name"]: group for group in slow["groups"]}
        self.assertEqual(slow["count"], REQUESTS)
        self.assertEqual(groups["[checkout]"]["count"], SLOW_REQUESTS)
        self.assertEqual(groups["[browse]"]["count"], REQUESTS - SLOW_REQUESTS)
        self.assertGreaterEqual(groups["[checkout]"]["p50_ms"], SLOW_MS)
        sleeping = [turn["span"] for turn in slow["slowest"] if "sleeps" in turn["stack"]]
        self.assertEqual(set(sleeping), {"checkout"})
        self.assertEqual(sum(turn["span"] == "checkout" for turn in slow["slowest"]), SLOW_REQUESTS)
        self.assertRegex(self.proftop("slow", "--group", "span", path).stdout, r" 4 .*\[checkout\]")

        self.assertEqual(self.slow("--tag", "span=check", path)["count"], SLOW_REQUESTS)
        self.assertEqual(self.slow("--thread", "^server$", path)["count"], REQUESTS)
        self.assertEqual(self.slow("--thread", "nobody", path)["count"], 0)
        asleep = self.proftop("slow", "--tag", "state=sleep", path)
        self.assertEqual(asleep.stdout.count("checkout: sleep"), SLOW_REQUESTS)
        self.assertNotIn("browse", asleep.stdout)
        self.assertIn("narrows the list, not the figures", asleep.stderr)

    def test_ranges_of_a_running_program(self):
        host = self.start_server("sleeps", has_spans=True)
        wait_until(lambda: self.slow("--last", 0.5, host.socket)["count"] == 0, "a quiet time")
        time.sleep(1)  # Slices that are older may be merged into whole seconds.
        middle = self.slow(host.socket)["to"]
        time.sleep(1)
        host.stdin.write(b"\n")
        wait_until(lambda: self.slow(host.socket)["count"] == REQUESTS + 100, "more requests")
        self.assertEqual(self.slow("--to", middle, host.socket)["count"], REQUESTS)
        self.assertEqual(self.slow("--from", middle, host.socket)["count"], 100)

    def test_a_hang_is_the_slowest_turn(self):
        host = self.start_server("sleeps", "hang")

        def has_hung():
            slow = self.slow(host.socket)
            return slow if slow["slowest"][0]["running"] and slow["max_ms"] > 1000 else None

        slow = wait_until(has_hung, "the hang")
        self.assertIn("hangs", slow["slowest"][0]["stack"])
        self.assertEqual(slow["max_ms"], slow["slowest"][0]["ms"])
        self.assertIn("(still running)", self.proftop("slow", host.socket).stdout)
        inside = self.report("-t", "wall", "--slower-than", 1000, host.socket)
        self.assertGreater(inside.cum("hangs"), 0.9e9)
        stuck = self.threads("--slower-than", 1000, host.socket)
        self.assertEqual([thread["name"] for thread in stuck], ["server"])
        metrics = self.serve(host.socket).metrics()
        self.assertGreater(metrics["proftop_longest_running_turn_seconds"], 1)


class Unseen(SlowCase):
    def test_files_without_turns_are_refused(self):
        old = self.write("old.proftop", OLD_RECORDING.read_bytes())
        other = self.write("other.folded", "main;work 3\n")
        for path, phrase in (old, "did not time turns"), (other, "no turns"):
            self.assert_refused(["slow", path], phrase)
            self.assert_refused(["report", "--slower-than", 50, path], "--slower-than", phrase)

    def test_bad_thresholds_are_refused(self):
        self.assert_refused(["report", "--slower-than", "2s", "x"], "milliseconds", status=2)
        self.proftop("record", "-o", "a.proftop", "--", "true")
        arguments = ["report", "-t", "heap", "--slower-than", 50, "a.proftop"]
        self.assert_refused(arguments, "only cpu, wall and offcpu")

    def test_it_says_why_nothing_is_timed(self):
        off = self.slow("--probes", "cpu", "--", program(), "sleeps")
        self.assertIn("turns probe is turned off", off["incomplete"])
        self.assertEqual((off["count"], off["p99_ms"], off["slowest"]), (0, None, []))
        self.assertIn("No thread here had one", self.proftop("slow", "--", "sleep", 0.3).stdout)

        host = self.start(program(), "sleeps", "stay", stdin=subprocess.PIPE)
        attached = self.slow("-d", 1, "-p", host.pid)
        self.assertIn("cannot be timed from outside", attached["incomplete"])
        self.assertEqual((attached["count"], attached["p50_ms"]), (0, None))
        self.assertTrue(all(turn["estimated"] for turn in attached["slowest"]), attached)


@needs("promtool")
class Metrics(SlowCase):
    def test_histograms_are_cumulative_and_only_grow(self):
        host = self.start_server("sleeps", has_spans=True)
        server = self.serve(host.socket)
        checkout = 'proftop_span_duration_seconds_%s{span="checkout"%s}'
        scrapes = [server.metrics()]
        host.stdin.write(b"\n")

        def has_more():
            scrapes.append(server.metrics())
            return scrapes[-1][checkout % ("count", "")] == SLOW_REQUESTS + 1

        wait_until(has_more, "one more slow request")
        self.execute("promtool", "check", "metrics", input=server.get("/metrics").body)
        for before, after in zip(scrapes, scrapes[1:]):
            for name in filter(lambda name: "_duration_seconds" in name, before):
                self.assertGreaterEqual(after[name], before[name], name)
        last = scrapes[-1]
        self.assertEqual(last[checkout % ("bucket", ',le="0.1"')], 0)
        self.assertEqual(last[checkout % ("bucket", ',le="+Inf"')], SLOW_REQUESTS + 1)
        self.assertGreater(last[checkout % ("sum", "")], (SLOW_REQUESTS + 1) * SLOW_MS / 1000)
        turns = [count for name, count in last.items() if "turn_duration_seconds_bucket" in name]
        self.assertEqual(turns, sorted(turns))
        self.assertEqual(turns[-1], last["proftop_turn_duration_seconds_count"])
        self.assertGreater(turns[-1], REQUESTS)
