"""The ring's protocol under ThreadSanitizer, which judges by C's memory model and not by what this
processor happens to do."""

import harness
from harness import build_host, needs


@needs("clang")
class Ring(harness.TestCase):
    def run_ring(self, *flags, status):
        program = build_host("ring/races.c", "-O1", "-fsanitize=thread", *flags, compiler="clang")
        settings = {"TSAN_OPTIONS": "symbolize=0:halt_on_error=1", "UBSAN_OPTIONS": None}
        return self.execute(program, env=settings, status=status)

    def test_has_no_race_across_laps_and_rewinds(self):
        damaged, paddings, rewinds = map(int, self.run_ring(status=0).stdout.split())
        self.assertEqual(damaged, 0)
        self.assertGreater(paddings, 0)
        self.assertGreater(rewinds, 0)

    def test_would_have_one_without_its_releases(self):
        done = self.run_ring("-U__ATOMIC_RELEASE", "-D__ATOMIC_RELEASE=__ATOMIC_RELAXED", status=66)
        self.assertIn("data race", done.stderr)
