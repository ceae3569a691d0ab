"""perf script text, speedscope JSON and V8 profiles, in every command."""

import gzip
import json
import shutil

import workshop
from harness import SOURCE, needs, parse_folded, total_under
from terminal import ScreenCase

# Of hosts/files/bakery.c: 9 samples in the main thread, a pause, then 18 in "oven 2" from 2.5 s on.
RECORDED = SOURCE / "tests/recordings/bakery.perf.txt"
PERIOD = 20408163

SPEEDSCOPE = {
    "shared": {"frames": [{"name": "main"}, {"name": "caf\u00e9"}, {"name": "late"}]},
    "profiles": [
        {"type": "sampled", "name": "worker", "unit": "seconds", "startValue": 0, "endValue": 4,
         "samples": [[0, 1], [0, 2]], "weights": [3, 1]},
    ],
}

SCRIPT = """
function spin() { const end = Date.now() + 200; while (Date.now() < end); }
function early() { spin(); }
function late() { spin(); }
early();
setTimeout(late, 300);
"""


class Commands(workshop.TestCase):
    def setUp(self) -> None:
        shutil.copy(RECORDED, self.dir / "perf.txt")

    def test_perf_totals_threads_and_inlining(self) -> None:
        report = self.report("perf.txt")
        self.assertEqual((report.type, report.total, report.flat("bake")), ("cpu", 27, 17))
        self.assertEqual((report.flat("fold"), report.flat("knead")), (8, 0))
        self.assertEqual(self.report("--no-inline", "perf.txt").flat("knead"), 8)
        self.assertEqual(self.report("--sample-index", "cpu", "perf.txt").total, 27 * PERIOD)
        self.assertEqual(self.report("--thread", "^oven 2$", "perf.txt").total, 18)
        self.assertEqual(self.report("--tag", "cpu=^1$", "perf.txt").total, 27)
        self.assert_refused(["threads", "perf.txt"], "no thread states", "--group thread")

    def test_the_timeline_survives_in_a_recording(self) -> None:
        self.proftop("convert", "-o", "a.proftop", "perf.txt")
        for name in "perf.txt", "a.proftop":
            report = self.report("--last", 2, name)
            self.assertEqual((report.total, report.cum("bake"), report.cum("knead")), (18, 18, 0))
        self.write("untimed.txt", "bakery 7 cycles: \n\t            1232 main (bakery)\n")
        self.assert_refused(["report", "--last", 2, "untimed.txt"], "no history")

    def test_merging_and_comparing(self) -> None:
        self.proftop("convert", "-o", "late.pb.gz", "--last", 2, "perf.txt")
        self.proftop("convert", "-o", "sum.pb.gz", "perf.txt", "late.pb.gz")
        self.assertEqual(self.report("sum.pb.gz").flat("bake"), 34)
        self.assertEqual(self.report("--sample-index", "cpu", "sum.pb.gz").total, 45 * PERIOD)
        base = self.report("--base", "perf.txt", "--normalize", "sum.pb.gz").functions
        self.assertEqual((base["bake"]["flat"], round(base["bake"]["base_flat"])), (34 - 28, 28))

    def test_serve(self) -> None:
        server = self.serve(self.dir / "perf.txt")
        stacks = parse_folded(server.get("/debug/pprof/profile?format=folded").text)
        self.assertEqual(total_under(stacks, "bake"), 18)
        self.assertEqual(list(server.metrics()), ["proftop_up"])

    def test_speedscope_time_passes_for_cpu_time(self) -> None:
        path = self.write("a.json", json.dumps(SPEEDSCOPE))
        answer = self.serve(path).get("/debug/pprof/profile?format=folded")
        self.assertEqual(total_under(parse_folded(answer.text), "late"), 10**6)
        self.assertEqual(self.report("--base", "perf.txt", path).total, 4 * 10**9)
        self.assertEqual(self.report("--base", path, "perf.txt").total, 27)
        self.assert_refused(["report", "-t", "heap", path], "choose from: time")

    def test_however_the_files_were_saved(self) -> None:
        speedscope = json.dumps(SPEEDSCOPE, indent=1, ensure_ascii=False)
        for text, name, flat in (RECORDED.read_text(), "bake", 17), (speedscope, "café", 3 * 10**9):
            windows = text.replace("\n", "\r\n")
            for saved in (
                text.rstrip().encode(),
                windows.encode("utf-8-sig"),
                windows.encode("utf-16-be"),
                gzip.compress(windows.encode("utf-16")),
            ):
                report = self.report("-", input=saved)
                self.assertEqual(report.flat(name), flat)
                self.assertEqual(report.stderr, "")

    @needs("node")
    def test_a_profile_that_node_wrote(self) -> None:
        self.execute("node", "--cpu-prof", "--cpu-prof-name=v8.json", self.write("a.js", SCRIPT))
        written = json.loads((self.dir / "v8.json").read_text())
        spins = {n["id"] for n in written["nodes"] if n["callFrame"]["functionName"] == "spin"}
        report = self.report("v8.json")
        self.assertEqual(report.total, len(written["samples"]))
        self.assertEqual(report.flat("spin"), sum(node in spins for node in written["samples"]))
        self.assertGreater(report.cum("early"), 0)
        # The end holds `late` and what follows, and begins during the pause before it.
        lates = [n for n in written["nodes"] if n["callFrame"]["functionName"] == "late"]
        inside = {node for n in lates for node in (n["id"], *n.get("children", []))}
        first = next(i for i, node in enumerate(written["samples"]) if node in inside)
        left = written["endTime"] - written["startTime"] - sum(written["timeDeltas"][: first + 1])
        end = self.report("--last", f"{left / 1e6 + 0.15:.3f}", "v8.json")
        self.assertEqual((end.cum("early"), end.cum("late")), (0, report.cum("late")))


class Screens(ScreenCase):
    def test_rewind_and_nothing_that_the_file_lacks(self) -> None:
        shutil.copy(RECORDED, self.dir / "perf.txt")
        screen = self.terminal()
        screen.run("perf.txt")
        screen.wait_for("cpu samples, all 3s +FILE *$", "cpu-clock 15%", "bake 67%", "knead 33%")
        screen.press("3", "[")
        screen.wait_for(r"s to 3\.57s", "100.0 bake", without="knead")
        screen.press("Escape", "9")
        screen.wait_for("cpu-clock 15%", "rewind", without="Memory [0-9.]+.?i?B|Resident|Collector")
        for view in "1256":
            screen.press("3")
            screen.wait_for("FUNCTION")
            screen.press(view)
            screen.wait_for("no thread states, memory or locks")
        screen.press("!")
        screen.wait_for("No notices", without="Rate|Lost")
