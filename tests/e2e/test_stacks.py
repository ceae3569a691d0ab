"""Whole stacks, running and parked, from every shape of frame."""

from harness import build_host, needs
from processor import IS_ARM64, MARKED_BRANCHES, MARKED_STUBS, SIGNAL_RETURN, VDSO_FUNCTIONS
from recorded import CUT, MODES, RecordingCase, holding

PLAIN_SHAPES = """plain large aligned with_alloca aligned_alloca by_pointer pushing
    pushing_by_pointer in_library alloca_in_library over_old_frames in_vdso on_fiber""".split()
HANDLERS = ["in_handler", "on_signal_stack"]
DEPTH = 1100


class Shapes(RecordingCase):
    def check(self, mode, compiler, *flags, **options):
        library = build_host(
            "stacks/shapes_library.c", "-shared", "-fPIC", *flags, compiler=compiler
        )
        program = build_host("stacks/shapes.c", library, *flags, compiler=compiler)
        host = self.begin(mode, program, **options)
        host.wait_for_output("ready")
        parked = [tuple(thread["stack"]) for thread in self.parked(host.pid, **options)]
        running = self.end(host)
        self.check_stacks("parked", parked, HANDLERS)
        self.assert_calls(running, "enter_alloca_by_pointer", "alloca_by_pointer")
        # Nothing tells this frame from the remains of others: it may be cut, but never wrong.
        for stack in holding(parked, "alloca_by_pointer"):
            self.assertIn(stack[stack.index("alloca_by_pointer") - 1], (CUT, "enter_alloca_by_pointer"))
        # A sample is a copy of one stack, and the frames under this handler are on another.
        self.check_stacks("running", running, ["in_handler"])
        for stack in holding(running, "on_signal_stack"):
            self.assertTrue(stack[0] == CUT or "enter_on_signal_stack" in stack, stack)
        leaves = [stack[-1] for stack in holding(running, "in_vdso")]
        self.assertTrue([name for name in leaves if name.startswith(VDSO_FUNCTIONS)], leaves)

    def check_stacks(self, kind, stacks, handlers):
        for shape in PLAIN_SHAPES:
            with self.subTest(kind, shape=shape):
                live = [stack for stack in stacks if kind == "parked" or "long_gone" not in stack]
                # Parked in a leaf and called through a pointer, it fits its twin just as well.
                is_hidden = IS_ARM64 and kind == "parked" and shape == "pushing_by_pointer"
                names = {stack[-2] for stack in holding(live, f"enter_{shape}")} if is_hidden else ()
                self.assert_calls(live, f"enter_{shape}", "[unknown]" if "[unknown]" in names else shape)
        for shape in handlers:
            with self.subTest(kind, shape=shape):
                self.assert_calls(stacks, SIGNAL_RETURN, shape)
                self.assertTrue(all(f"enter_{shape}" in s for s in holding(stacks, shape)))
        with self.subTest(kind, shape="at_depth"):
            self.assert_calls(stacks, "enter_at_depth", *["recurse"] * DEPTH, "at_depth")
        with self.subTest(kind, shape="no frames of the probes"):
            self.assert_calls(stacks, "start_thread", "enter_plain", "plain")
            self.assertFalse([name for s in stacks for name in s if "proftop" in name])

    def test_gcc_optimised(self):
        self.check("preloaded", "cc", "-O2")

    def test_gcc_unoptimised(self):
        self.check("preloaded", "cc", "-O0")

    def test_gcc_hardened_with_frame_pointers_attached(self):
        flags = ["-fno-omit-frame-pointer", "-fstack-clash-protection", MARKED_BRANCHES]
        self.check("attached", "cc", "-O2", *flags, "-fno-plt")

    @needs("clang")
    def test_clang_unoptimised_attached(self):
        self.check("attached", "clang", "-O0", privileged=True)

    @needs("clang")
    def test_clang_with_frame_pointers(self):
        self.check("preloaded", "clang", "-O2", "-fno-omit-frame-pointer")


class Limits(RecordingCase):
    def test_a_cut_stack_says_so(self):
        for mode in MODES:
            host = self.begin(mode, build_host("stacks/too_deep.c"))
            host.wait_for_output("ready")
            parked = self.parked(host.pid)[0]["stack"]
            stacks = self.end(host)
            for stack in parked, max(holding(stacks, "recurse"), key=stacks.get):
                self.assertEqual(stack[0], CUT)
                self.assertGreaterEqual(stack.count("recurse"), 1024)

    def test_a_leaf_that_was_called_through_a_pointer_gets_no_false_caller(self):
        host = self.start(build_host("stacks/leaf_by_pointer.c"))
        host.wait_for_output("ready")
        stack = self.parked(host.pid)[0]["stack"]
        self.assertEqual(stack[-3:], ["main", "[unknown]" if IS_ARM64 else "waits", "flock"])

    def test_attached_samples_pass_untouched_pages_of_the_stack(self):
        stacks = self.cpu_stacks("attached", build_host("stacks/sparse_frame.c"))
        self.assertTrue([s for s in holding(stacks, "sparse") if "start_thread" in s], stacks)


class TailCalls(RecordingCase):
    def check(self, *flags, compiler="cc"):
        library = build_host(
            "stacks/tail_calls_library.c", "-shared", "-fPIC", *flags, compiler=compiler
        )
        program = build_host("stacks/tail_calls.c", library, *flags, compiler=compiler)
        recording = self.dir / "run.proftop"
        self.proftop("record", "-o", recording, "--", program, env={"PROFTOP_HEAP_RATE": 1})
        stacks = holding(self.folded("-t", "allocs", recording), "main")
        self.assertEqual(
            {stack[stack.index("main") + 1:] for stack in stacks},
            {
                ("from_plain",),
                ("from_jump", "jumps"),
                ("from_chain", "jumps_on", "jumps"),
                ("from_branch", "branches"),
                ("from_library", "in_library"),
                # The code does not say where these two calls went.
                ("from_pointer",),
                ("from_override", "calls_overridden"),
            },
        )

    def test_a_function_that_jumps_to_a_hook_keeps_its_frame(self):
        self.check()

    def test_without_a_plt(self):
        self.check("-fno-plt")

    def test_with_marked_branch_targets(self):
        self.check(MARKED_BRANCHES, MARKED_STUBS, "-Wl,-z,now")
