"""Python's threads: their names, the GIL, and the turns of an asyncio loop.

PROFTOP_TEST_PYTHON names another interpreter than Debian's.
"""

import json
import shutil
import subprocess

from harness import HOSTS, total_under, wait_until
from interpreter import PYTHON, needs_new_python
from recorded import RecordingCase

GIL = "lock GIL"


def wait_of(row):
    return row["name"], (row["state"], row["tags"].get("awaits"), row["on"])


@needs_new_python
class Case(RecordingCase):
    def begin(self, is_launched, script, *arguments):
        """Returns the host, and the words that name it to proftop."""
        command = PYTHON, shutil.copy(HOSTS / "python" / script, self.dir), *arguments
        start = self.start_host if is_launched else self.start
        host = start(*command, stdin=subprocess.PIPE, bufsize=0)
        return host, [host.socket] if is_launched else ["-p", host.pid]

    def ask(self, command, *arguments):
        return json.loads(self.proftop(command, "--json", *arguments).stdout)

    def lines(self, host, count):
        wait_until(lambda: host.output().count("\n") >= count, f"line {count}")
        return host.output().splitlines()

    def expect_threads(self, source, wanted, entry_of):
        found = {}

        def agrees():
            entries = dict(map(entry_of, self.threads(*source)))
            found.update({key: entries.get(key) for key in wanted})
            return found == wanted

        try:
            wait_until(agrees)
        finally:
            self.assertEqual(found, wanted)


class Names(Case):
    def expect(self, host, source, line):
        shown_as = {"MainThread": "python3", "Thread-4711 (handle)": "Thread-N (handle)"}
        told = json.loads(self.lines(host, line)[line - 1])
        wanted = {int(tid): shown_as.get(name, name) for tid, name in told.items()}
        self.assertEqual(len(wanted), 9)
        self.expect_threads(source, wanted, lambda row: (row["tid"], row["name"]))

    def test_each_thread_has_its_whole_name_and_follows_a_change(self):
        for is_launched in True, False:
            with self.subTest(is_launched=is_launched):
                host, source = self.begin(is_launched, "thread_names.py")
                self.expect(host, source, 1)
                host.stdin.write(b"\n")
                self.expect(host, source, 2)


class Gil(Case):
    def check_why(self, *source):
        finding = next(each for each in self.ask("why", *source) if each["kind"] == "lock")
        self.assertEqual((finding["target"], finding["function"]), (GIL, "hog"), finding)
        self.assertRegex(finding["summary"], r"threads wait .* for lock GIL.*gil_hog\.py:\d+")

    def test_the_hog_is_charged_for_what_the_others_wait(self):
        host, source = self.begin(True, "gil_hog.py")
        host.wait_for_output("ready")
        only_gil = "--tag", f"on=^{GIL}$"
        wait_until(lambda: self.report("-t", "mutex", *only_gil, *source).cum("hog"), "a charge")
        self.proftop("record", "-d", 2, "-o", "run.proftop", *source)
        host.stop()
        late = "--last", 1.5, "run.proftop"
        held, waited = (self.report("-t", each, *only_gil, *late) for each in ("mutex", "block"))
        self.assertGreater(held.cum("hog"), held.cum("serve"))
        self.assertGreater(waited.cum("serve"), waited.cum("hog"))
        self.assertEqual(waited.cum("serve"), self.report("-t", "block", *late).cum("serve"))
        # To wait for the GIL is not to wait for work. From 3.13 on, each of the five threads may
        # wait once on a semaphore as they start, which begins a turn that never ends.
        self.assertLessEqual(self.ask("slow", *late)["count"], 5)
        self.check_why("run.proftop")

    def test_attached_why_names_the_hog(self):
        host, source = self.begin(False, "gil_hog.py")
        host.wait_for_output("ready")
        self.check_why("-d", 2, *source)

    def test_the_waiters_name_a_holder_that_never_lets_go(self):
        for is_launched in True, False:
            with self.subTest(is_launched=is_launched):
                host, source = self.begin(is_launched, "gil_hog.py", "stuck")
                host.stdin.write(b"\n")
                host.wait_for_output("ready")
                hog = int(self.lines(host, 1)[0].split()[1])
                wanted = {f"server {number}": (GIL, hog) for number in range(3)}
                self.expect_threads(
                    source, wanted, lambda row: (row["name"], (row["on"], row["blocked_by"]))
                )
                self.expect_threads(source, {hog: "the hog"}, lambda row: (row["tid"], row["name"]))
                waits = self.folded("-t", "offcpu", "--tag", f"on={GIL}", "-d", 0.3, *source)
                self.assertGreater(total_under(waits, "serve"), 0)


class Waits(Case):
    def test_a_lock_is_told_from_a_wait_for_work(self):
        idle = "cond wait", "work", None
        wanted = {
            "lock": ("lock", "answer", "lock taken in quote"),
            "reentrant lock": ("lock", "answer", "lock taken in post"),
            "queue": idle,
            "simple queue": idle,
            "event": idle,
            "join": ("join", "answer", "thread"),
        }
        for is_launched in True, False:
            with self.subTest(is_launched=is_launched):
                _, source = self.begin(is_launched, "waits.py")
                self.expect_threads(source, wanted, wait_of)


class Asyncio(Case):
    def blocked_turn(self, *source):
        """The longer of two, which span the second that `why` needs."""

        def find():
            turns = self.ask("slow", *source)["slowest"]
            ended = (turn for turn in turns if not turn["running"])
            blocked = [turn for turn in ended if "load_settings" in turn["stack"]]
            return len(blocked) >= 2 and max(blocked, key=lambda turn: turn["ms"])

        return wait_until(find, "the turn")

    def check_why(self, *source):
        stalls = [each for each in self.ask("why", *source) if each["kind"] == "stall"]
        found = [(each["function"], each["severity"]) for each in stalls]
        self.assertIn(("load_settings", "problem"), found)

    def test_a_blocking_call_in_a_coroutine_is_a_stall(self):
        host, source = self.begin(True, "blocking_coroutine.py")
        host.stdin.write(2 * b"\n")
        blocked_ms = float(self.lines(host, 2)[1])
        self.assertGreaterEqual(self.blocked_turn(*source)["ms"], blocked_ms - 1)
        self.check_why("--last", 999, *source)

    def test_attached_the_turn_is_estimated(self):
        host, _ = self.begin(False, "blocking_coroutine.py")
        host.wait_for_output("ready")
        recording = self.start_recorder(host).recording
        host.stdin.write(100 * b"\n")
        self.assertTrue(self.blocked_turn(recording)["estimated"])
        self.check_why(recording)
