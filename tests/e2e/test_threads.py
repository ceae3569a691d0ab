"""What each thread is doing, and who made it."""

import collections
import os
import signal
import subprocess

import harness
from harness import build_host, total_under, wait_until
from processor import IS_ARM64
from watching import collector_of

STATES = {
    "in_sleep": "sleep",
    "in_poll": "poll",
    "in_epoll": "poll",
    "in_read": "read",
    "in_write": "write",
    "in_accept": "accept",
    "in_lock": "lock",
    "in_cond_wait": "cond wait",
    "in_semaphore": "semaphore",
    "in_barrier": "barrier",
    "in_join": "join",
    "in_futex": "futex",
    "in_child_wait": "child wait",
    "in_signal_wait": "signal wait",
    "in_file_lock": "file lock",
}


class Threads(harness.TestCase):
    def start_states(self, *arguments, flags=()):
        program = build_host("profiles/states.c", *flags)
        self.host = self.start_host(program, *arguments, stdin=subprocess.PIPE)
        self.host.wait_for_output("ready")

    def others(self):
        threads = self.threads(self.host.socket)
        return [row for row in threads if row["pid"] == self.host.pid != row["tid"]]

    def wait_for_states(self, expected):
        """Gives the threads, once their names and states are as expected."""
        seen, threads = {}, []

        def agree():
            threads[:] = self.others()
            seen.clear()
            seen.update((thread["name"], thread["state"]) for thread in threads)
            return seen == expected

        try:
            wait_until(agree)
        except AssertionError:
            self.assertEqual(seen, expected)
        return threads

    def check_waits(self, *flags):
        self.start_states(flags=flags)
        for thread in self.wait_for_states(STATES):
            # Two functions with frames of one size call flock, which keeps no return address.
            is_hidden = IS_ARM64 and thread["stack"][-2:] == ["[unknown]", "flock"]
            self.assertIn("[unknown]" if is_hidden else thread["name"], thread["stack"])
            self.assertIn("start_thread", thread["stack"])
            self.assertTrue({"main", "in_join"} & set(thread["created_by"]), thread)

    def test_each_wait_has_its_word_and_stack(self):
        self.check_waits()

    def test_each_wait_has_its_word_and_stack_unoptimised(self):
        self.check_waits("-O0")

    def test_a_stopped_program_is_stopped_until_it_goes_on(self):
        self.start_states("leak")
        parked = {"in_sleep": "sleep", "in_semaphore": "semaphore"}
        self.wait_for_states(parked)
        os.kill(self.host.pid, signal.SIGSTOP)
        self.wait_for_states(dict.fromkeys(parked, "stopped"))
        os.kill(self.host.pid, signal.SIGCONT)
        self.wait_for_states(parked)

    def wait_for_tick_with(self, name, condition, what):
        stream = self.stream(self.host.socket)

        def states():
            return [
                row["state"] for row in stream.until("tick")[-1]["threads"] if row["name"] == name
            ]

        wait_until(lambda: condition(sorted(states())), what)

    def test_threads_that_share_a_cpu_are_running_or_runnable(self):
        self.start_states("busy")
        # On their CPU, the collector would be the one that runs whenever it looks.
        others = os.sched_getaffinity(0) - os.sched_getaffinity(self.host.pid)
        os.sched_setaffinity(collector_of(self.host.socket), others)
        expected = ["runnable", "runnable", "running"]
        self.wait_for_tick_with("computes", expected.__eq__, "one thread to run and two to wait")
        stream = self.stream(self.host.socket)
        rows = [row for _ in range(4) for row in stream.until("tick")[-1]["processes"]]
        ran, stalled = (sum(row.get(key, 0) for row in rows) for key in ("cpu", "stalled_cpu"))
        self.assertGreater(stalled, 1.5 * ran)

    def test_a_thread_that_syncs_waits_for_the_disk(self):
        if self.execute("stat", "-fc", "%T", self.dir).stdout.strip() in ("tmpfs", "ramfs"):
            self.skipTest("needs /tmp on a disk")
        self.start_states("disk")
        self.wait_for_tick_with("syncs", ["disk"].__eq__, "a wait for the disk")

    def test_leaked_threads_are_grouped_by_stack_and_creator(self):
        self.start_states("leak")
        wait_until(
            lambda: collections.Counter(row["state"] for row in self.others())
            == {"semaphore": 200, "sleep": 100},
            "300 threads to park",
        )
        creators = collections.Counter(tuple(row["created_by"]) for row in self.others())
        self.assertEqual(len(creators), 2)
        self.assertEqual(total_under(creators, "_start", "main", "open_sessions", "leak"), 200)
        self.assertEqual(total_under(creators, "_start", "main", "start_timers", "leak"), 100)

        stacks = self.folded("-t", "threads", self.host.socket)
        self.assertEqual(sorted(stacks.values()), [1, 100, 200])
        self.assertEqual(total_under(stacks, "in_semaphore"), 200)
        made = self.report("-t", "threadcreate", self.host.socket)
        self.assertEqual(
            [made.cum(site) for site in ("open_sessions", "start_timers", "run_jobs")],
            [200, 100, 50],
        )
        self.assertEqual(len(self.threads("--thread", "^in_sleep$", self.host.socket)), 100)
