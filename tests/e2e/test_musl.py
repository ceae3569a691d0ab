"""Programs on musl, which are attached to. It has no unwind data and no frame pointers."""

import platform
import subprocess

from harness import build_host, needs, total_under
from processor import IS_ARM64
from recorded import CUT, RecordingCase, share
from test_threads import STATES
from watching import self_measured

# For the kernel's headers, which musl does not come with.
HEADERS = ["-idirafter/usr/include", f"-idirafter/usr/include/{platform.machine()}-linux-gnu"]


@needs("musl-gcc")
class Dynamic(RecordingCase):
    flags = []

    def build(self, source, *more):
        return build_host(source, *HEADERS, *self.flags, *more, compiler="musl-gcc")

    def test_each_wait_has_its_word_and_a_whole_stack(self):
        host = self.start(self.build("profiles/states.c"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        threads = self.parked(host.pid)
        states = {each["name"]: each["state"] for each in threads if each["tid"] != host.pid}
        self.assertEqual(states, STATES)
        # There pause and poll make the same system call from a leaf, so its caller is in doubt.
        if IS_ARM64 and self.flags:
            threads = [thread for thread in threads if thread["name"] != "in_signal_wait"]
        self.assertEqual([thread["stack"] for thread in threads if CUT in thread["stack"]], [])
        for thread in (thread for thread in threads if thread["tid"] != host.pid):
            self.assertEqual(thread["stack"][1], thread["name"], thread)
            self.assertFalse(thread.get("blocked_by"), "a mutex of musl's names no holder")

    def test_functions_that_never_return_may_cut_a_stack_but_leave_no_frame_out(self):
        for level in "-Os", "-O2":
            program = self.build("stacks/endless.c", level, "-fno-asynchronous-unwind-tables")
            host = self.start(program, stdin=subprocess.PIPE)
            host.wait_for_output("ready")
            threads = [each for each in self.parked(host.pid) if each["tid"] != host.pid]
            self.assertEqual(len(threads), 3)
            for thread in threads:
                truth = [f"enters_{thread['name']}", thread["name"], "parks"]
                ours = [name for name in thread["stack"] if name in truth]
                is_cut = thread["stack"][0] == CUT
                self.assertEqual(ours, truth[len(truth) - len(ours):] if is_cut else truth, thread)

    def test_a_launched_program_has_its_wall_time(self):
        program = self.build("answers/wall_split.c")
        done = self.proftop("record", "-t", "wall", "-o", "run.proftop", "--", program, 8,
                            privileged=True)
        stacks = self.folded("-t", "wall", "run.proftop", privileged=True)
        truth = self_measured(done.stdout)
        self.assertGreater(len(truth), 1)
        for function, spent in truth.items():
            measured = 100 * total_under(stacks, "main", function) / sum(stacks.values())
            self.assertAlmostEqual(measured, 100 * spent / sum(truth.values()), delta=3)

    def test_time_inside_libc_has_its_callers(self):
        stacks = self.cpu_stacks("attached", self.build("stacks/in_libc.c"), privileged=True)
        self.assertGreater(share(stacks, lambda stack: "main" in stack and CUT not in stack), 97)
        calls = {"sorts": "qsort", "prints": "snprintf", "parses": "strtod", "allocates": "free"}
        for caller, callee in calls.items():
            self.assertGreater(total_under(stacks, "main", caller), 0)
            strays = [s for s in stacks if callee in s and "main" in s and caller not in s]
            self.assertEqual(strays, [])


class Static(Dynamic):
    flags = ["-static"]
