"""Every hazard host must finish unharmed, with every probe on, while it is really being sampled.

PROFTOP_REPEATS=20 runs each one twenty times in a row.
"""

import os
from pathlib import Path

import harness
from harness import LIBRARY, build_host, wait_until
from hazard_list import HAZARDS
from samplers import needs_perf_events

REPEATS = int(os.environ.get("PROFTOP_REPEATS", 1))

# These exercise more as root, and pass either way.
PRIVILEGED = {"drop_privileges_chroot"}


def build(hazard):
    libraries = [
        build_host(source, "-shared", "-fPIC", *hazard.library_flags, name=f"lib{Path(source).stem}.so")
        for source in hazard.libraries
    ]
    flags = [flag.replace("{dir}", str(libraries[0].parent)) if libraries else flag for flag in hazard.flags]
    if not hazard.source.endswith(".go"):
        flags += ["-ldl", "-lm"]
    return build_host(hazard.source, *flags, compiler=hazard.compiler)


class HazardCase(harness.TestCase):
    timeout = 120 * REPEATS

    def survives(self, hazard, sampler):
        if "-fsanitize=thread" in hazard.flags and os.sysconf("SC_PAGE_SIZE") == 16384:
            self.skipTest("ThreadSanitizer cannot run with 16 KiB pages")
        program = build(hazard)
        launcher = [build_host(hazard.launcher)] if hazard.launcher else []
        preload = " ".join([*hazard.preload_before, str(LIBRARY), *hazard.preload])
        for _ in range(REPEATS):
            recording, socket = self.dir / "run.proftop", self.dir / "run.sock"
            done = self.execute(
                *hazard.wrapper, *launcher, "env", f"LD_PRELOAD={preload}", program, *hazard.args,
                env={"PROFTOP_HZ": 250, "PROFTOP_SOCKET": socket, "PROFTOP_OUTPUT": recording,
                     "PROFTOP_SAMPLER": sampler, **hazard.env},
                privileged=hazard.name in PRIVILEGED,
                timeout=100,
            )
            self.assertEqual(done.stdout, "ok\n", done.stderr)
            self.assertNotIn("proftop", done.stderr)
            wait_until(lambda: not socket.exists(), "the socket to go")
            self.check_profile(hazard, recording)
            recording.unlink()

    def check_profile(self, hazard, recording):
        report = self.report(recording, privileged=hazard.name in PRIVILEGED)
        stackless = report.cum("[no stack]")
        if hazard.sampled:
            # The hosts run for a fixed time, so on a busy machine some get only a few ticks of CPU.
            sampled = report.total - stackless - report.cum("[program start]")
            self.assertGreater(sampled, 8e6, report.stderr)
        if stackless > report.total / 3:
            self.assertRegex(report.stderr, "no stack|only thread states", "nothing says why")


def add_case(hazard):
    def test(self):
        self.survives(hazard, "timer")

    @needs_perf_events
    def test_with_perf(self):
        self.survives(hazard, "perf")

    tests = {"test_unharmed": test, "test_unharmed_with_perf": test_with_perf}
    case = type(hazard.name, (HazardCase,), tests)
    globals()[hazard.name] = harness.needs_mimalloc(case) if "-lmimalloc" in hazard.flags else case


for each in HAZARDS:
    add_case(each)
