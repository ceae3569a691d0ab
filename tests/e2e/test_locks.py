"""The block and mutex profiles, and who blocks whom."""

import subprocess

import harness
from harness import LINK_LIBRARY, build_host, wait_until
from watching import self_measured


class Profiles(harness.TestCase):
    def record(self, source, *arguments):
        """Gives the seconds that the program waited by its own clock, and the two profiles."""
        self.recording = self.dir / "run.proftop"
        done = self.proftop("record", "-o", self.recording, "--", build_host(source), *arguments)
        block, mutex = (self.report("-t", kind, self.recording) for kind in ("block", "mutex"))
        return self_measured(done.stdout), block, mutex

    def test_every_kind_of_wait_is_counted_and_timed(self):
        truth, block, mutex = self.record("profiles/each_wait.c")
        counts = self.report("-t", "block", "--sample-index", "contentions", self.recording)
        self.assertEqual(len(truth), 18)
        self.assertEqual({wait: counts.cum(wait) for wait in truth}, dict.fromkeys(truth, 3))
        # Three waits of at least 10 ms each. The program's clock runs around ours, and a busy
        # machine may come between the two.
        for wait, seconds in truth.items():
            self.assertTrue(0.03 <= block.cum(wait) / 1e9 <= seconds + 1e-6, (wait, seconds))
        self.assertGreater(sum(map(block.cum, truth)) / 1e9, 0.9 * sum(truth.values()))

        waits_for = {
            "holds_mutex": ("on_mutex", "on_mutex_timed", "on_mutex_clock"),
            "holds_c11_mutex": ("on_c11_mutex", "on_c11_mutex_timed"),
            "holds_for_writing": ("on_read", "on_read_timed"),
            "holds_for_reading": ("on_write", "on_write_clock"),
        }
        for holder, waits in waits_for.items():
            self.assertGreaterEqual(mutex.cum(holder) / 1e9, 0.03 * len(waits), holder)
            self.assertLessEqual(mutex.cum(holder), sum(map(block.cum, waits)), holder)
        self.assertEqual(mutex.total, sum(map(mutex.cum, waits_for)))

    def test_a_holder_that_sleeps_is_blamed(self):
        truth, block, mutex = self.record("profiles/contention.c", "sleeper")
        self.assertGreater(mutex.share("sleeping_holder"), 90)
        self.assertAlmostEqual(block.cum("take_lock") / 1e9 / truth["waited"], 1, delta=0.1)
        # The rest of the waiting is for a woken thread to get a CPU, which is no holder's fault.
        self.assertTrue(0.5 < mutex.total / block.cum("take_lock") <= 1.01)

    def test_block_holds_under_heavy_contention(self):
        truth, block, mutex = self.record("profiles/contention.c", "storm")
        self.assertAlmostEqual(block.cum("take_lock") / 1e9 / truth["waited"], 1, delta=0.1)
        self.assertGreater(mutex.share("brief_holder"), 99)

    def test_a_holder_that_ends_with_its_unlock_is_blamed(self):
        _, _, mutex = self.record("profiles/holders.c")
        self.assertGreaterEqual(mutex.flat("holds_long"), 60e6)
        self.assertGreaterEqual(mutex.flat("holds_briefly"), 20e6)
        self.assertEqual(mutex.flat("main"), 0)

    def test_a_quiet_site_keeps_its_waits_beside_a_storm(self):
        truth, _, _ = self.record("profiles/quiet_in_storm.c", "waits", 16, 2)
        counts = self.report("-t", "block", "--sample-index", "contentions", self.recording)
        for site, waits in truth.items():
            self.assertAlmostEqual(counts.cum(site) / waits, 1, delta=0.25, msg=site)

    @harness.needs("rustc")
    def test_rust_has_block_and_heap(self):
        truth, block, _ = self.record("profiles/rusty.rs")
        self.assertAlmostEqual(block.cum("waits") / 1e9 / truth["waited"], 1, delta=0.1)
        kept = self.report("-t", "heap", self.recording).cum("keeps")
        self.assertAlmostEqual(kept / 10e6, 1, delta=0.01)


class LostWaiters(harness.TestCase):
    def check(self, *arguments, flags=(), least=0.04, is_exact=True):
        program = build_host("profiles/lost_waiters.c", *flags, *LINK_LIBRARY)
        recording = self.dir / "run.proftop"
        done = self.proftop("record", "-o", recording, "--", program, *arguments)
        mutex = self.report("-t", "mutex", recording)
        self.assertEqual(mutex.cum("alone"), 0, arguments)
        self.assertGreaterEqual(mutex.cum("blamed") / 1e9, least, arguments)
        if is_exact:
            waited = self_measured(done.stdout)["waited"]
            self.assertLessEqual(mutex.cum("blamed") / 1e9, waited, arguments)

    def test_the_child_of_a_fork_has_no_waiters(self):
        self.check("fork")
        self.check("fork", "rwlock")

    def test_a_waiter_that_jumps_out_of_a_handler_waits_no_longer(self):
        self.check("longjmp")
        self.check("longjmp", "rwlock", flags=["-D_FORTIFY_SOURCE=2"])

    def test_a_waiter_that_ends_in_a_handler_waits_no_longer(self):
        self.check("exit")
        self.check("exit", "rwlock")

    def test_a_waiter_that_leaves_unseen_is_written_off(self):
        self.check("setcontext", is_exact=False)

    def test_a_wait_that_timed_out_is_charged_to_the_holder_of_the_time(self):
        self.check("timeout", least=1e-9)
        self.check("timeout", "rwlock", least=1e-9)

    def test_what_was_held_while_the_probes_were_stopped_is_not_charged(self):
        program = build_host("profiles/lost_waiters.c", *LINK_LIBRARY)
        output = self.dir / "output.proftop"
        host = self.start_host(program, "restart", "rwlock", env={"PROFTOP_OUTPUT": output})
        self.assertEqual(host.finish(), 0, host.output())
        waited = self_measured(host.output())["waited"]
        self.assertTrue(0.05 <= self.report("-t", "mutex", output).total / 1e9 <= waited)

    def test_a_new_mutex_owes_nothing_for_an_old_one_at_its_address(self):
        self.check("reuse", least=0)


class Blockers(harness.TestCase):
    def test_locks_holders_and_a_deadlock_are_named(self):
        host = self.start_host(build_host("profiles/stuck.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")

        def all_stuck():
            threads = {thread["name"]: thread for thread in self.threads(host.socket)}
            waiters = [thread for name, thread in threads.items() if name != "stuck"]
            return [thread["state"] for thread in waiters] == ["lock"] * 8 and threads

        threads = wait_until(all_stuck, "eight threads to wait for locks")
        names = {thread["tid"]: name for name, thread in threads.items()}
        seen = {name: (row["lock"], names.get(row["blocked_by"])) for name, row in threads.items()}
        self.assertEqual(
            seen,
            {
                "stuck": (None, None),
                "pays": ("ledger_lock", "audits"),
                "audits": ("accounts_lock", "pays"),
                "reads": ("index_lock", "stuck"),
                "writes": ("index_lock", "stuck"),
                "after_reader": ("shared_lock", None),  # glibc does not note who reads.
                "on_member": ("cache+0x68", "stuck"),
                "on_heap": ("taken in on_heap", "stuck"),
                "inherits": ("inheriting_lock", "stuck"),
            },
        )
        said = wait_until(
            lambda: self.proftop("threads", "--json", host.socket).stderr, "a deadlock"
        )
        self.assertRegex(said, r"deadlock: .*(pays.*audits|audits.*pays)")
        self.assertNotIn("reads", said)
