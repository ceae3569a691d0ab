"""Spans and tags: in every profile, past each limit, and from C, C++ and Rust."""

import subprocess

import harness
from harness import LIBRARY, LINK_LIBRARY, SOURCE, build_host, needs, total_under, wait_until
from samplers import needs_perf_events
from turn_records import CUT_OFF, IS_SPAN, NESTED, RUNNING, Turns
from watching import self_measured

EVERY_BLOCK = {"PROFTOP_HEAP_RATE": 1}


class SpanCase(harness.TestCase):
    @property
    def path(self):
        return self.dir / "run.proftop"

    def program(self):
        return build_host("turns/spans.c", *LINK_LIBRARY)

    def record(self, *command, **options):
        done = self.proftop("record", "-o", self.path, "--", *command, **options)
        return done.stdout, Turns.of_file(self.path)

    def play(self, scene, **options):
        return self.record(self.program(), scene, **options)

    def assert_marks(self, expected, path=None):
        """Each of the scene's allocations must have exactly these tags."""
        path = path or self.path
        keys = {key for tags in Turns.of_file(path).sets for key in tags} - {"state", "took"}
        keys -= {"on", "awaits", "traffic"}
        for key in keys | {key for tags in expected.values() for key in tags}:
            stacks = self.folded("-t", "allocs", "--group", key, path)
            found = {}
            for stack, size in stacks.items():
                if "leave_mark" in stack and not stack[0].startswith("[no "):
                    found[stack[0]] = found.get(stack[0], 0) + size
            wanted = {}
            for size, tags in expected.items():
                if key in tags:
                    wanted[f"[{tags[key]}]"] = wanted.get(f"[{tags[key]}]", 0) + size
            self.assertEqual(found, wanted, key)


class Profiles(SpanCase):
    def check_brief(self, sampler):
        output, turns = self.play("brief", env={"PROFTOP_SAMPLER": sampler, "PROFTOP_HZ": 250})
        each = self_measured(output.replace("ok\n", ""))["each"]
        self.assertEqual((turns.count(span="get"), turns.count(span="put")), (each, each))
        stacks = self.folded("--group", "span", self.path)
        spans = {"in_get": "[get]", "in_put": "[put]", "between": "[no span]"}
        for root in "main", "start_thread":
            for function, span in spans.items():
                whole = total_under(stacks, root, function)
                self.assertGreater(whole, 0, (root, function))
                self.assertGreater(total_under(stacks, root, function, span), 0.9 * whole, stacks)

    def test_spans_far_shorter_than_a_period(self):
        self.check_brief("timer")

    @needs_perf_events
    def test_spans_far_shorter_than_a_period_with_perf(self):
        self.check_brief("perf")

    @needs_perf_events
    def test_the_last_samples_of_a_thread_keep_their_span(self):
        self.play("short_threads", env={"PROFTOP_SAMPLER": "perf", "PROFTOP_HZ": 250})
        stacks = self.folded("--group", "span", self.path)
        whole = total_under(stacks, "in_get")
        self.assertGreater(whole, 0)
        self.assertGreater(total_under(stacks, "in_get", "[get]"), 0.95 * whole, stacks)

    def test_every_profile_has_them(self):
        host = self.start_host(self.program(), "every_profile", stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        self.proftop("record", "-o", self.path, host.socket)
        for kind in "cpu", "offcpu", "wall", "heap", "allocs", "mmap", "block", "threads":
            whole = self.report("-t", kind, "--tag", "span=request", self.path).total
            self.assertGreater(whole, 0, kind)
            self.assertEqual(self.report("-t", kind, "--tag", "user=ann", self.path).total, whole)
        for kind, span in ("mutex", "[holder]"), ("heap", "[request]"):
            report = self.report("-t", kind, "--group", "span", self.path)
            self.assertGreater(report.share(span), 50, kind)
        self.assertEqual(self.report("-t", "mmap", "--tag", "user=ann", self.path).total, 1 << 24)

    @needs_perf_events
    def test_page_faults_have_them(self):
        self.play("touches")
        stacks = self.folded("-t", "faults", "--group", "span", self.path)
        sampled = total_under(stacks, "touches")
        self.assertGreater(total_under(stacks, "touches", "[touching]"), 0.9 * sampled, stacks)

    def test_a_span_that_outlives_ticks_ends_with_one_class(self):
        _, turns = self.play("lasting")
        long, inner = sorted(turns.ended, key=lambda turn: -turn.ms)
        self.assertEqual((long.tags["span"], long.flags), ("long", IS_SPAN))
        self.assertEqual((inner.tags["span"], inner.flags), ("inner", IS_SPAN | NESTED))
        self.assertAlmostEqual(long.cpu_ms, 600, delta=10)
        self.assertIn("first_half", inner.stack)
        self.assertEqual({tags["span"] for _, tags, _ in long.samples}, {"long", "inner"})
        stacks = self.folded("-t", "wall", "--group", "took", "--tag", "span=.", self.path)
        # Time that no poll saw goes to the last wait and its span, but to no turn.
        self.assertEqual(len({stack[0] for stack in stacks} - {"[no took]"}), 1, stacks)
        self.assertLess(total_under(stacks, "[no took]"), 0.1 * sum(stacks.values()))
        self.assertAlmostEqual(sum(stacks.values()) / 1000, long.ms, delta=0.15 * long.ms)

    def test_a_range_that_starts_inside_a_span_has_no_negative_time(self):
        host = self.start_host(self.program(), "unended", stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        self.proftop("record", "-t", "wall", "-d", 1.5, "-o", self.path, host.socket)
        stacks = self.folded("-t", "wall", "--group", "took", self.path)
        self.assertGreater(min(stacks.values()), 0, stacks)
        whole = self.report("-t", "wall", self.path).total
        self.assertAlmostEqual(sum(stacks.values()), whole / 1000, delta=10)


class Limits(SpanCase):
    def test_harmless_while_sampling_is_off(self):
        for scene in "scopes", "deep", "forks", "million":
            self.assertEqual(self.execute(self.program(), scene).stdout, "ok\n")

    def test_scopes_bad_arguments_and_unbalanced_ends(self):
        _, turns = self.play("scopes", env=EVERY_BLOCK)
        outer = {"span": "outer", "role": "worker", "user": "ann"}
        odd = {"span": "[unnamed]", "role": r"line\x0abreak"}
        self.assert_marks({
            1001: outer,
            1002: {"span": "x" * 63, "user": "bob"},
            1003: outer,
            1004: {"role": "worker"},
            1005: odd,
            1006: odd | dict.fromkeys("abcde", "1"),
        })
        self.assertEqual(sum(turns.counts.values()), 3)
        self.assertIn('"state" is proftop\'s own', turns.notices)
        self.assertIn("7 at once", turns.notices)

    def test_deep_nesting(self):
        _, turns = self.play("deep", env=EVERY_BLOCK)
        self.assert_marks({1001: {"span": "level 16"}, 1002: {"span": "level 2"}, 1003: {}})
        self.assertEqual(sum(turns.counts.values()), 16)
        self.assertIn("over 16 deep", turns.notices)

    def test_a_child_starts_outside_all_spans(self):
        _, turns = self.play("forks", env=EVERY_BLOCK)
        self.assert_marks({1002: {"span": "child"}, 1003: {"span": "parent", "user": "ann"}})
        self.assertEqual((turns.count(span="parent"), turns.count(span="child")), (1, 1))

    def test_a_span_in_a_signal_handler_leaves_no_name_behind(self):
        self.play("interrupted", env=EVERY_BLOCK)
        self.assert_marks({1001: {"user": "ann"}})
        self.assertEqual(self.report("-t", "allocs", "--tag", "span=.", self.path).total, 0)

    def test_short_threads_keep_their_own_counts(self):
        _, turns = self.play("successors")
        self.assertEqual(sorted(key[:2] for key in turns.counts),
                         [(name, name) for name in ("first", "second", "third")])

    def test_a_restart_forgets_them(self):
        self.execute(self.program(), "restarts", env=EVERY_BLOCK)
        path = self.dir / "second.proftop"
        wait_until(path.exists, "the recording")
        self.assert_marks({1002: {"span": "second"}}, path)
        self.assertEqual([key[1] for key in Turns.of_file(path).counts], ["second"])

    def test_spans_that_are_never_ended(self):
        env = {**EVERY_BLOCK, "PROFTOP_OUTPUT": self.path}
        host = self.start_host(self.program(), "unended", stdin=subprocess.PIPE, env=env)
        stream = self.stream(host.socket)
        messages = stream.until("live")

        def running():
            messages.extend(stream.until("tick"))
            return [turn for turn in Turns(messages).running if turn.ms > 100]

        self.assertEqual([(turn.tags["span"], turn.flags) for turn in wait_until(running)],
                         [("never ended", IS_SPAN | RUNNING)])
        host.communicate(b"", harness.PATIENCE)
        turns = Turns(messages + list(stream))
        self.assertEqual([(turn.tags["span"], turn.flags) for turn in turns.ended],
                         [("abandoned", IS_SPAN | CUT_OFF), ("never ended", IS_SPAN | CUT_OFF)])
        self.assertEqual((turns.count(span="abandoned"), turns.count(span="never ended")), (1, 1))
        self.assert_marks({1001: {"thread number": "2"}})

    def test_a_million_distinct_values(self):
        _, turns = self.play("million", env=EVERY_BLOCK)
        self.assertEqual(sum(turns.counts.values()), 1000000)
        self.assertEqual(turns.count(span="steady"), 500000)
        self.assertLessEqual(len({key[1] for key in turns.counts}), 1025)
        self.assert_marks({1001: {"span": "steady", "request": "other", "user": "ann"}})
        self.assertIn("shown as [other]", turns.notices)


class Examples(SpanCase):
    def check(self, program):
        _, turns = self.record(program)
        self.assertEqual((turns.count(span="/search"), turns.count(span="/cart")), (10, 90))
        self.assertGreater(self.report("--group", "span", self.path).share("[/search]"), 50)
        self.assertGreater(self.report("--tag", "plan=free", self.path).total, 0)

    def build(self, name):
        strict = ("-Wall", "-Wextra", "-Wpedantic", "-Werror")
        return build_host(SOURCE / "docs/examples" / name, *strict, *LINK_LIBRARY)

    def test_c(self):
        self.check(self.build("spans.c"))

    def test_cxx(self):
        self.check(self.build("spans.cc"))

    @needs("rustc")
    def test_rust(self):
        link = ("-L", LIBRARY.parent, "-C", f"link-arg=-Wl,-rpath,{LIBRARY.parent}")
        self.check(build_host(SOURCE / "docs/examples/spans.rs", "-Dwarnings", *link))
