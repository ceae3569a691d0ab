"""Runtimes that have their own ideas about signal stacks and frames."""

import harness
from harness import LIBRARY, build_host, needs

SETTINGS = {"LD_PRELOAD": LIBRARY, "PROFTOP_HZ": 250, "PROFTOP_SAMPLER": "timer"}


class Unharmed(harness.TestCase):
    timeout = 300

    @needs("go")
    def test_a_go_library_loaded_later(self):
        library = build_host("hazards/go_library.go", "-buildmode=c-shared", name="libwork.so")
        program = build_host("hazards/loads_go_library.c")
        self.assertEqual(self.execute(program, library, env=SETTINGS).stdout, "ok\n")

    @needs("valgrind")
    def test_handlers_under_valgrind(self):
        program = build_host("hazards/longjmp_out_of_altstack_handler.c")
        done = self.execute("valgrind", "-q", "--tool=none", program, env=SETTINGS)
        self.assertEqual(done.stdout, "ok\n")

    @needs("valgrind")
    def test_memcheck_finds_no_error_in_the_opening_of_a_file(self):
        memcheck = ["valgrind", "-q", "--error-exitcode=9"]
        done = self.execute(*memcheck, "cat", "/dev/null", env=SETTINGS)
        self.assertEqual(done.stderr, "")

    @needs("rustc")
    def test_rust_threads_are_sampled_and_report_an_overflow(self):
        program = build_host("hazards/overflows.rs")
        done = self.execute(program, env={**SETTINGS, "PROFTOP_OUTPUT": "run.folded"}, status=-6)
        self.assertIn("has overflowed its stack", done.stderr)
        harness.wait_until((self.dir / "run.folded").exists, "the output")
        self.assertIn("compute", (self.dir / "run.folded").read_text())
