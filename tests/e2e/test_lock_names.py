"""What locks are called, and the Locks and Waits views on real programs."""

import re
import shutil
import subprocess
from collections import defaultdict

from harness import LINK_LIBRARY, SOURCE, build_host, needs, wait_until
from terminal import ScreenCase


class Case(ScreenCase):
    def record(self, source, *arguments):
        self.recording = self.dir / "run.proftop"
        self.proftop("record", "-o", self.recording, "--", build_host(source), *arguments)

    def targets(self, profile, pattern):
        """For each function that matches, the targets of the samples under it."""
        found = defaultdict(set)
        for stack in self.folded("-t", profile, "--group", "on", self.recording):
            for function in filter(re.compile(pattern).search, stack[1:]):
                found[function].add(stack[0][1:-1])
        return dict(found)

    def start_unprobed(self, source, *arguments):
        host = self.start(build_host(source), *arguments, stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        return host


class Names(Case):
    def test_c_locks_are_named_by_their_makers_and_never_confused(self):
        self.record("profiles/heap_locks.c")
        found = self.targets("block", "^takes_")
        numbers = ["", *(f" #{number}" for number in range(2, 33)), " #33+"]
        self.assertEqual(
            found,
            {
                "takes_first": {"lock made in queue_new"},
                "takes_second": {"lock made in queue_new #2"},
                "takes_session": {"lock made in session_new"},
                "takes_invoice": {"lock made in invoice_new"},
                "takes_zeroed": {"lock taken in takes_zeroed"},
                "takes_connection": {f"lock made in connection_new{each}" for each in numbers},
                "takes_permit": {"semaphore made in permits_new"},
            },
        )
        held = self.report("-t", "mutex", "--tag", "on=queue_new #2", self.recording)
        self.assertEqual(held.cum("hold_against"), held.total)
        self.assertTrue(0 < held.total < self.report("-t", "mutex", self.recording).total)

    def test_a_free_still_ends_a_lock_after_the_probes_have_started_anew(self):
        self.recording = self.dir / "block.pb.gz"
        program = build_host("profiles/locks_after_restart.c", *LINK_LIBRARY)
        self.assertEqual(self.start_host(program, self.recording).finish(), 0)
        for name in "takes_first", "takes_second":
            self.assertEqual(self.targets("block", name), {name: {f"lock taken in {name}"}})

    @needs("c++")
    def test_a_deleted_std_mutex_leaves_its_name_to_no_other(self):
        self.record("profiles/heap_locks.cc")
        for profile in "block", "mutex":
            found = self.targets(profile, "add_to_cart|ship_order")
            self.assertEqual(len(found), 2)
            for function, targets in found.items():
                self.assertEqual(targets, {f"lock taken in {function}"})

    @needs("c++")
    def test_a_delete_is_seen_with_jemalloc_too(self):
        program = build_host("profiles/heap_locks.cc", "-Wl,--no-as-needed", "-l:libjemalloc.so.2")
        self.recording = self.dir / "run.proftop"
        self.proftop("record", "-o", self.recording, "--", program)
        found = self.targets("block", "ship_order")
        self.assertEqual(found, {"shop::ship_order": {"lock taken in shop::ship_order"}})

    @needs("rustc")
    def test_rust_locks_have_one_name_each_and_a_condvar_none(self):
        self.record("profiles/heap_locks.rs", 5)
        for profile in "block", "offcpu":
            found = self.targets(profile, "::(book|reindex)$")
            self.assertEqual(len(found), 2)
            for function, targets in found.items():
                self.assertEqual(targets - {"no on"}, {f"lock taken in {function}"})
        # These two locks had the same address, one after the other.
        for name in "heap_locks::migrate", "heap_locks::vacuum":
            self.assertEqual(self.targets("block", f"^{name}$"), {name: {f"lock taken in {name}"}})
        self.assertEqual(set.union(*self.targets("block", "Condvar").values()), {"no on"})


class Attached(Case):
    def test_threads_names_a_deadlock_and_marks_lower_bounds(self):
        host = self.start_unprobed("profiles/stuck.c")

        def all_stuck():
            threads = self.threads("-p", host.pid)
            return sum(thread["state"] == "lock" for thread in threads) == 8 and threads

        threads = {thread["name"]: thread for thread in wait_until(all_stuck, "eight waiters")}
        self.assertEqual(threads["on_heap"]["lock"], "taken in on_heap")
        self.assertTrue(all(thread["state_ms_is_lower_bound"] for thread in threads.values()))
        text = self.proftop("threads", "-p", host.pid).stdout
        self.assertRegex(text, r"^deadlock: (pays.*audits|audits.*pays)")
        self.assertRegex(text, r'"pays" \[lock, at least \d')

        self.proftop("record", "-d", 1, "-o", "stuck.proftop", "-p", host.pid)
        screen = self.terminal(120, 40)
        screen.run("stuck.proftop")
        screen.wait_for("DEADLOCK")
        screen.press("2")
        screen.wait_for(r"FOR .* ON +IN", r"pays +lock .* >\d.* lock ledger_lock +blocked by")
        screen.press("6")
        screen.wait_for(r"^>index_lock .* 2 +stuck \d+ +100% \w+ \(stuck\)", "times are sampled")

    def test_a_wait_whose_start_was_seen_is_no_lower_bound(self):
        host = self.start_host(build_host("profiles/stuck.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        pays = wait_until(
            lambda: [row for row in self.threads(host.socket) if row["lock"] == "ledger_lock"],
            "a waiter",
        )
        self.assertIs(pays[0]["state_ms_is_lower_bound"], False)

    @needs("rustc")
    def test_rust_locks_are_shown_without_probes(self):
        host = self.start_unprobed("profiles/heap_locks.rs", 100000)
        screen = self.terminal(100, 30)
        screen.run("-p", host.pid)
        screen.wait_for("attached")
        screen.press("6")
        screen.wait_for(r"^.taken in heap_locks::book ", r"^.taken in heap_locks::reindex ")
        screen.press("/")
        screen.type("book")
        screen.wait_for("filter: book", without="reindex")
        screen.press("Enter")
        screen.wait_for("offcpu", r"tag: on=\^lock taken in heap_locks::book\$")


class Views(Case):
    def test_enter_opens_the_selected_lock_and_one_escape_returns(self):
        self.record("profiles/each_wait.c")
        screen = self.terminal(120, 40)
        screen.run(self.recording)
        screen.wait_for("Overview")
        screen.press("6", "/")
        screen.type("^mutex")
        screen.wait_for(r"^>mutex .* 100% holds_mutex", "Waiters in this range", "on_mutex_timed")
        screen.press("Enter")
        screen.wait_for("holds_mutex", r"tag: on=\^lock mutex\$", without="holds_for|holds_c11")
        screen.press("Escape")
        screen.wait_for("USUAL HOLDER", "filter: ", without="tag: ")
        screen.press("Escape")
        screen.wait_for(r"^.semaphore \w+ ", r"^.barrier \w+ ")

    def test_waits_ranks_targets_and_enter_narrows_to_one(self):
        host = self.start_host(build_host("profiles/stuck.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        screen = self.terminal(100, 40)
        screen.run(host.socket)
        screen.wait_for("DEADLOCK")
        screen.press("W")
        screen.wait_for(
            r"^> .* 2 +lock +answer +lock index_lock$",
            r"Waiting on lock index_lock",
            r"\d+% \S+ reads \d+",
            r"\d+% \S+ writes \d+",
        )
        screen.press("Enter")
        screen.wait_for("offcpu", r"tag: on=\^lock index_lock\$", "writes", without="take_both")
        screen.press("Escape")
        screen.wait_for("Waiting on lock index_lock", without="tag: ")

    def test_the_report_sets_lost_time_apart_from_idle_time(self):
        self.record("profiles/permits.c")
        text = self.proftop("report", "-t", "offcpu", "--group", "on", self.recording).stdout
        lost, idle = re.split(r"\n +IDLE THREADS", text)
        self.assertRegex(lost, r"LOST THREADS.*\n.* 2 +semaphore +answer +semaphore pool\n")
        self.assertRegex(lost, r"pool\n +100% borrows \(permits.c:\d+\)\n")
        self.assertRegex(idle, r" 1 +semaphore +work +semaphore jobs\n +100% awaits_job ")

    def test_waits_says_why_an_old_recording_has_none(self):
        screen = self.terminal()
        screen.run(shutil.copy(SOURCE / "tests/recordings/version-1.proftop", self.dir))
        screen.wait_for("Overview")
        screen.press("W")
        screen.wait_for("older proftop")
