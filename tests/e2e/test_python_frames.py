"""Python's frames among the native ones. PROFTOP_TEST_PYTHON names the interpreter to try."""

import json
import re
import shutil
import subprocess

from harness import SLOWNESS, HOSTS, build_host, total_under, wait_until
from interpreter import PYTHON, needs_new_python
from pprof_file import PprofFile
from recorded import CUT, RecordingCase, holding, tell
from samplers import needs_perf_events

UNREAD = "[unread Python]"
LOOP = "_PyEval_EvalFrameDefault"


def line_of(script, mark):
    lines = (HOSTS / "python" / script).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# {mark}"))


@needs_new_python
class PythonCase(RecordingCase):
    def copy(self, script):
        return shutil.copy(HOSTS / "python" / script, self.dir)

    def assert_seen(self, stacks, *calls):
        wanted = f";{';'.join(calls)};"
        self.assertTrue(any(wanted in f";{';'.join(each)};" for each in stacks), (calls, stacks))

    def wait_in_main(self, host):
        """Returns once the script waits for its input, and the collector knows its interpreter."""

        def is_waiting():
            threads = self.threads("-p", host.pid, privileged=True)
            return any("<module>;main" in ";".join(each["stack"]) for each in threads)

        wait_until(is_waiting, "the script to read its input")

    def record(self, script, sampler, *arguments, hz=499):
        """Runs a script to its end, and returns its host. The sampler may be "attached"."""
        command = PYTHON, "-W", "ignore", self.copy(script), *arguments
        options = {"stdin": subprocess.PIPE, "privileged": True}
        if sampler == "attached":
            host = self.start(*command, **options)
            self.wait_in_main(host)
            host.recorder = self.start_recorder(host, "--hz", hz, privileged=True)
        else:
            settings = {"PROFTOP_HZ": hz, "PROFTOP_SAMPLER": sampler}
            # As under a wrapper, the events are opened before the program is Python.
            host = self.start_host(
                "sh", "-c", 'read -r _; exec "$@"', "sh", *command, env=settings, **options
            )
            host.recorder = self.start_recorder(host, privileged=True)
            tell(host, "")
            self.wait_in_main(host)
        tell(host, "")
        host.stacks = self.end(host)
        return host


class Shares(PythonCase):
    def measure(self, sampler):
        """Returns the host, the microseconds that it measured for each function, and ours."""
        host = self.record("shares.py", sampler, SLOWNESS, hz=499 // SLOWNESS)
        known = json.loads(host.output())
        self.assert_seen(host.stacks, "<module>", "main", "repeat", "Parser.parse")
        self.assertFalse([stack for stack in holding(host.stacks, "main") if LOOP in stack])
        return host, known, {name: total_under(host.stacks, name) for name in known}

    def test_with_the_probes(self):
        host, known, found = self.measure("auto")
        for name, spent in known.items():
            self.assertAlmostEqual(found[name], spent, delta=0.03 * sum(known.values()))
        self.assert_seen(host.stacks, "repeat", "sort_by_key", "weigh")
        self.assertGreater(total_under(host.stacks, "compress", "deflate"), found["compress"] / 2)
        whole = self.folded("--interpreter", host.recorder.recording, privileged=True)
        # Each line is rounded to a microsecond.
        self.assertAlmostEqual(sum(whole.values()), sum(host.stacks.values()), delta=len(whole))
        self.assert_seen(whole, LOOP, "weigh")
        self.assert_seen(whole, LOOP, "<module>", "main", "repeat")

    def check_late_reads(self, sampler):
        """A busy machine leaves any number of samples unread, but gives none to the wrong name."""
        host, known, found = self.measure(sampler)
        unread = total_under(host.stacks, UNREAD)
        total = sum(known.values())
        for name, spent in known.items():
            self.assertLess(found[name], spent + 0.03 * total, host.stacks)
            self.assertGreater(found[name] + unread, spent - 0.03 * total, host.stacks)
        self.assertGreater(sum(found.values()), total / 10, host.stacks)

    @needs_perf_events
    def test_with_perf_events(self):
        self.check_late_reads("perf")

    @needs_perf_events
    def test_attached(self):
        self.check_late_reads("attached")


CALLEES = {
    "<module>": "main",
    "main": "generate recurse call_back_a call_back_b consume construct drive catch",
    "recurse": "recurse",
    "call_back_a": "key_a",
    "call_back_b": "key_b",
    "consume": "relay",
    "relay": "produce",
    "drive": "serve",
    "serve": "fetch",
    "fetch": "Pause.__await__",
    "construct": "Größe.__init__ Größe.值",
    "catch": "throw",
}


class TrueCalls(PythonCase):
    def check_call(self, caller, callee):
        name, file, line = callee
        if not (generation := re.fullmatch(r"gen_(\d+)\.py", file)):
            self.assertIn(name, CALLEES.get(caller[0], "").split(), caller)
            return
        number = int(generation[1])
        if name == f"inner_{number}":
            self.assertEqual((caller[:2], line), ((f"outer_{number}", file), number % 50 + 2))
        elif name == f"outer_{number}":
            self.assertEqual((caller[0], line), ("generate", number % 50 + 1))
        else:
            self.assertEqual((caller[0], name), ("generate", "<module>"))

    def check(self, sampler):
        """Returns the functions that were seen."""
        host = self.record("call_shapes.py", sampler)
        self.proftop("record", "-o", "cpu.pb.gz", host.recorder.recording, privileged=True)
        seen = set()
        for stack in PprofFile((self.dir / "cpu.pb.gz").read_bytes()).stacks():
            python = [place for place in stack if place[1].endswith(".py") or place[0] == UNREAD]
            names = [place[0] for place in python]
            if set(names) & set(" ".join(CALLEES.values()).split()):
                self.assertEqual(names[:2], ["<module>", "main"], stack)
                for caller, callee in zip(python, python[1:]):
                    if UNREAD not in (caller[0], callee[0]):
                        self.check_call(caller, callee)
                seen.update(names)
        return seen

    def test_with_the_timer(self):
        seen = self.check("timer")
        self.assertGreater(len([name for name in seen if name.startswith("inner_")]), 3, seen)
        self.assertGreater(len(seen & set(CALLEES)), 5, seen)

    @needs_perf_events
    def test_attached(self):
        self.assertIn("generate", self.check("attached"))


class Profiles(PythonCase):
    def assert_sleepers(self, *source):
        def sleepers():
            text = self.proftop("threads", *source).stdout
            return "nap" in text and "doze" in text and text

        text = wait_until(sleepers, "both sleepers")
        self.assertRegex(text, rf"nap\s.*shop\.py:{line_of('shop.py', 'NAP')}\b")
        self.assertRegex(text, r"Event\.wait\s.*threading\.py:\d+")
        self.assertNotIn(LOOP, text)

    def test_each_profile_has_them_and_why_finds_the_leak(self):
        host = self.start_host(PYTHON, self.copy("shop.py"), stdin=subprocess.PIPE)
        self.wait_in_main(host)
        tell(host, "")
        host.wait_for_output("ready")
        self.assert_sleepers(host.socket)

        def leaks():
            findings = json.loads(self.proftop("why", "--json", host.socket, status=None).stdout)
            return [each for each in findings if each["kind"] == "leak"]

        leak = wait_until(leaks, "a leak")[0]
        self.assertEqual(leak["function"], "Cache.remember")
        self.assertIn(f"(shop.py:{line_of('shop.py', 'LEAK')})", leak["summary"])
        self.proftop("record", "-o", "shop.proftop", "--last", 999, host.socket)
        for profile, *chain in (
            ("heap", "main", "Cache.remember"),
            ("mmap", "main", "hoard_small_objects"),
            ("block", "main", "wait_for_ledger"),
            ("threadcreate", "start_sleepers", "Thread.start"),
            ("wall", "Thread.run", "nap"),
            ("offcpu", "doze", "Event.wait"),
        ):
            self.assert_seen(self.folded("-t", profile, "shop.proftop"), *chain)
        descriptors = self.report("-t", "fds", "shop.proftop")
        self.assertEqual((descriptors.cum("open_logs"), descriptors.cum("open_locks")), (100, 50))

    def test_parked_threads_have_them_when_attached(self):
        host = self.start(PYTHON, self.copy("shop.py"), stdin=subprocess.PIPE)
        tell(host, "")
        host.wait_for_output("ready")
        self.assert_sleepers("-p", host.pid)


class Hazards(PythonCase):
    def survive(self, sampler):
        host = self.record("hazards.py", sampler)
        self.assertEqual(host.output(), "ok\n")
        return self.folded("-t", "allocs", host.recorder.recording, privileged=True)

    def test_unharmed(self):
        stacks = self.survive("timer")
        self.assert_seen(stacks, "Thread.run", "fork_from_thread", "work_in_child")
        self.assertTrue(holding(stacks, "call_from_native_threads.<locals>.<lambda>"))
        deep = [stack for stack in holding(stacks, "recurse") if "burn" in stack]
        self.assertEqual({stack[0] for stack in deep}, {CUT})

    @needs_perf_events
    def test_unharmed_with_perf(self):
        self.assertTrue(holding(self.survive("perf"), "run_traced"))


class Unknown(RecordingCase):
    def test_a_version_or_build_that_is_not_known_gets_native_frames_and_a_notice(self):
        for version, words in (
            ("0", "is Python 3.10 or older, so"),
            ("0x036300f0", "is Python 3.99, so"),
            ("0x030c00b1", "a pre-release of Python 3.12"),
            ("0x030b02f0", "an unusual build of Python 3.11"),
        ):
            host = build_host("python/impostor.c", "-rdynamic", f"-DPYTHON_VERSION={version}")
            report = self.report("--", host)
            self.assertIn(words, report.stderr)
            self.assertGreater(report.cum("PyEval_EvalCode"), 0)
            self.assertEqual(report.cum(UNREAD), 0)
