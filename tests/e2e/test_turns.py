"""Turns in each shape of server, held to what the server measured of itself."""

import resource
import statistics
import subprocess

import harness
from harness import build_host, total_under, wait_until
from samplers import needs_perf_events
from turn_records import CUT_OFF, ESTIMATED, RUNNING, Turns

REQUESTS = 200
SLOW = r"took=^(50-100ms|100-200ms|200-500ms|500-1000ms|1-2s)$"


class TurnCase(harness.TestCase):
    def record(self, *arguments, flags=(), **options):
        """Gives the turns, and the cause and milliseconds of each slow request."""
        self.path = self.dir / "run.proftop"
        host = build_host("turns/servers.c", *flags)
        done = self.proftop("record", "-o", self.path, "--", host, *arguments, **options)
        rows = [line.split() for line in done.stdout.splitlines()]
        return Turns.of_file(self.path), [(cause, 1000 * float(length)) for cause, length in rows]

    def await_running(self, stream, wanted):
        messages = stream.until("live")

        def find():
            messages.extend(stream.until("tick"))
            turns = Turns(messages)
            return next(((turns, turn) for turn in turns.running if wanted(turn)), None)

        return wait_until(find, "a running turn")


class Shapes(TurnCase):
    def check(self, shape, **options):
        turns, truth = self.record(shape, **options)
        self.assertEqual(len(truth), 6)
        # Until it has seen a loop come round, proftop may split or miss a request.
        self.assertAlmostEqual(turns.count("server"), REQUESTS, delta=12)
        slow = sorted(
            (turn for turn in turns.ended if turn.thread == "server" and turn.ms >= 59),
            key=lambda turn: turn.start_us,
        )
        # On a loaded machine a quick request can be slow too. But no pause between requests is.
        idle = [turn for turn in slow if turn.ms > 140 and "handle" not in turn.stack]
        self.assertLessEqual(len(idle), 1, idle)
        errors, named = [], 0
        for cause, milliseconds in truth:
            turn = min(slow, key=lambda it: (cause not in it.stack, abs(it.ms - milliseconds)))
            errors.append(abs(turn.ms - milliseconds))
            if cause in turn.stack:
                named += 1
                self.assertAlmostEqual(turn.cpu_ms, 60 if cause == "computes" else 0, delta=5)
                self.assertLessEqual(sum(sample[2] for sample in turn.samples), turn.ms + 0.01)
        self.assertLess(statistics.median(errors), 3, (truth, slow))
        # A loaded machine can keep the collector from looking in time.
        self.assertGreaterEqual(named, 4, slow)
        self.assertEqual([turn for turn in turns.running if turn.thread == "server"], [])
        return turns, truth

    def test_slow_turns_have_their_samples_tagged(self):
        turns, truth = self.check("epoll")
        self.assertEqual(turns.readings.get("turns_timed"), 1)
        stacks = self.folded("-t", "wall", "--thread", "^server$", "--tag", SLOW, self.path)
        guilty = sum(total_under(stacks, cause) for cause in ("computes", "sleeps", "asks"))
        self.assertGreater(guilty, 0.9 * sum(stacks.values()), stacks)
        expected = sum(milliseconds for _, milliseconds in truth)
        self.assertAlmostEqual(guilty / 1000, expected, delta=0.4 * expected)
        in_turns = self.report("-t", "offcpu", "--thread", "^server$", "--tag", "took=.", self.path)
        self.assertLess(in_turns.share("epoll_wait"), 10)

    def test_fortified(self):
        self.check("poll", flags=["-D_FORTIFY_SOURCE=2"])

    @needs_perf_events
    def test_with_perf(self):
        self.check("epoll", env={"PROFTOP_SAMPLER": "perf"})


def add_shape(shape):
    setattr(Shapes, f"test_{shape}", lambda self: self.check(shape))


for each in (
    "epoll_pwait syscall poll ppoll_on_one select uring condition backlog semaphore thread_each "
    "accept epoll_pwait2"
).split():
    add_shape(each)


class NestedWaits(harness.TestCase):
    def record(self, home, reply):
        path = self.dir / "run.proftop"
        done = self.proftop("record", "-o", path, "--", build_host("turns/nested.c"), home, reply)
        turns = Turns.of_file(path)
        # The program ends while its server is idle.
        unended = [turn for turn in turns.ended if turn.flags & CUT_OFF] + turns.running
        self.assertEqual(unended, [], (home, reply))
        return turns, [turn.ms for turn in turns.ended], float(done.stdout)

    def check(self, home, reply):
        """Each of 20 requests is one turn, which holds its reply's 2 ms and none of the pauses."""
        turns, lengths, busy_ms = self.record(home, reply)
        # The first request may be split, and an accept and a greeting may come before it.
        self.assertIn(turns.count(), range(19, 24), (home, reply))
        self.assertGreaterEqual(sum(length >= 2 for length in lengths), 19, (home, reply, lengths))
        self.assertLess(sum(lengths), busy_ms, (home, reply, lengths))

    def test_a_likelier_home_inside_a_request_is_a_wait_for_a_reply(self):
        for home in "semaphore", "select", "read":
            self.check(home, "epoll")
        for home in "poll", "accept":
            self.check(home, "select")

    def test_a_connection_is_watched_before_it_is_read(self):
        for home in "poll+read", "poll_two+read", "select+read":
            self.check(home, "sleep")

    def test_a_copy_of_a_connection_is_one(self):
        self.check("copy", "select")

    def test_a_request_that_looks_into_its_own_loop_is_one_turn(self):
        self.check("epoll", "reentry")

    def test_a_home_that_is_closed_is_given_up(self):
        for home in "new epoll", "last epoll":
            self.check(home, "sleep")

    def test_followers_are_idle_while_another_thread_leads(self):
        for home in "followers", "futex":
            _, lengths, busy_ms = self.record(home, "sleep")
            # Each of the two threads may lose a request while its home is learnt.
            self.assertGreaterEqual(sum(length >= 2 for length in lengths), 18, (home, lengths))
            self.assertLess(sum(lengths), 2 * busy_ms, (home, lengths))


class Unusual(TurnCase):
    def test_a_hang_is_a_running_turn(self):
        program = build_host("turns/servers.c")
        host = self.start_host(program, "condition", "hang", stdin=subprocess.PIPE)
        _, turn = self.await_running(self.stream(host.socket), lambda turn: turn.ms > 1000)
        self.assertEqual((turn.thread, turn.flags), ("server", RUNNING))
        self.assertIn("hangs_for_good", turn.stack)
        self.assertLess(turn.cpu_ms, 5)

    def test_the_probe_can_be_left_out(self):
        for probes in "cpu,heap", "cpu,offcpu,locks":
            turns, _ = self.record("condition", env={"PROFTOP_PROBES": probes})
            self.assertEqual((turns.count(), turns.ended), (0, []))
            self.assertNotIn("turns_timed", turns.readings)
            self.assertFalse(any("took" in tags for tags in turns.sets))

    def test_a_tight_limit_on_file_size_costs_only_the_turns(self):
        path, limit = self.dir / "run.proftop", (8 << 20, 8 << 20)
        self.proftop(
            "record", "-o", path, "--", build_host("turns/servers.c"), "epoll",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        )
        turns = Turns.of_file(path)
        self.assertEqual(turns.count(), 0)
        self.assertNotIn("turns_timed", turns.readings)
        self.assertGreater(self.report(path).cum("computes"), 0)

    def check_estimate(self, source):
        turns, turn = self.await_running(source, lambda turn: "hangs_for_good" in turn.stack)
        self.assertEqual((turn.thread, turn.flags), ("server", RUNNING | ESTIMATED))
        self.assertEqual(turns.readings.get("untimed_loops"), 1)
        return turns

    def test_polls_show_a_hang_behind_raw_system_calls(self):
        program = build_host("turns/servers.c", "-DASKS_BY_READ")
        host = self.start_host(program, "raw", "hang", stdin=subprocess.PIPE)
        self.assertEqual(self.check_estimate(self.stream(host.socket)).count("server"), 0)

    def test_polls_show_a_hang_in_an_attached_process(self):
        program = build_host("turns/servers.c", "-DASKS_BY_READ")
        host = self.start(program, "epoll", "hang", stdin=subprocess.PIPE)
        path = self.dir / "attached.proftop"
        recorder = self.start(harness.PROFTOP, "record", "-o", path, "-p", host.pid)
        host.wait_for_output("ready")
        self.proftop("report", "-d", 1, "-p", host.pid)
        recorder.terminate()
        recorder.finish()
        turns = Turns.of_file(path)
        self.assertEqual([(turn.thread, turn.flags) for turn in turns.running],
                         [("server", RUNNING | ESTIMATED)])
        self.assertIn("hangs_for_good", turns.running[0].stack)
        self.assertEqual(turns.count(), 0)
        self.assertNotIn("turns_timed", turns.readings)
