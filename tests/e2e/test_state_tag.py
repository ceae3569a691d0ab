"""The state tag of time samples, held to what a program measured of itself."""

import harness
from harness import build_host, total_under
from watching import self_measured


class States(harness.TestCase):
    def test_wall_time_by_state(self):
        path = self.dir / "run.proftop"
        done = self.proftop("record", "-o", path, "--", build_host("answers/wall_split.c"), 4)
        truth = self_measured(done.stdout)
        report = self.report("-t", "wall", "--group", "state", path)
        stacks = self.folded("-t", "wall", "--group", "state", path)
        # On a loaded machine, the computing also waits for a CPU.
        expectations = {"waits": ["poll"], "computes": ["running", "runnable"], "sleeps": ["sleep"]}
        for function, states in expectations.items():
            share = sum(report.share(f"[{state}]") for state in states)
            expected = 100 * truth[function] / sum(truth.values())
            self.assertAlmostEqual(share, expected, delta=4, msg=function)
            root = f"[{states[0]}]"
            self.assertGreater(total_under(stacks, root, function), 0.9 * total_under(stacks, root))

        self.assertEqual(report.cum("[running]"), self.report("-t", "cpu", path).total)
        self.assertEqual(self.report("-t", "wall", "--tag", "state=.", path).total, report.total)
