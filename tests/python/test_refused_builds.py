"""A build that proftop does not know gets native frames and a notice."""

import os
from pathlib import Path

from harness import TestCase

SCRIPT = """
import threading, time
def spin():
    while time.thread_time() < 0.5: pass
threading.Thread(target=spin, name="spinner").start()
"""


class Refused(TestCase):
    def check(self, version, words):
        python = Path(os.environ["PYTHONS_DIR"], version, "bin/python3")
        report = self.report("--", python, "-c", SCRIPT)
        self.assertIn(f"This is {words}, so stacks have only native frames", report.stderr)
        self.assertEqual(report.cum("spin"), 0)
        self.assertGreater(report.share("_PyEval_EvalFrameDefault"), 50)

    def test_an_old_version(self):
        self.check("3.10", "Python 3.10 or older")

    def test_a_free_threaded_build(self):
        self.check("3.14t", "free-threaded Python 3.14")
