"""The project's own checks fail when they should. Each runs on a small tree that is made here."""

import os
import shutil
import subprocess
import sys

import harness
from harness import BUILD, SOURCE

TABLE = """
# A comment.
probes:
core/base:  <zlib.h>
core/low:   core/base
core/high:  core/base
            core/low core/high/*
"""
TREE = {
    "probes/a.c": '#include "a.h"\n#include <sys/mman.h>\n#include <stdint.h>\n',
    "probes/a.h": "",
    "core/base/a.h": "#include <zlib.h>\n",
    "core/low/a.h": '#include "core/base/a.h"\n',
    "core/high/a.h": '#include "core/high/a.h"\n#include "core/low/a.h"\n',
}


class Benchmarks(harness.TestCase):
    def test_their_scripts_load(self):
        done = self.execute(sys.executable, SOURCE / "tests/bench/run", "--help", privileged=True)
        self.assertIn("redis_day", done.stdout)


class MadeUpTree(harness.TestCase):
    def plant(self, files):
        for name, text in files.items():
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / name).write_text(text)

    def copy(self, *names):
        for name in names:
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(SOURCE / name, self.dir / name)

    def run_script(self, *command, **env):
        done = subprocess.run(
            command, cwd=self.dir, env={**os.environ, **env}, capture_output=True, text=True
        )
        return done.returncode, done.stdout + done.stderr


class Layers(MadeUpTree):
    def problems(self, files, table=TABLE):
        self.plant({**TREE, ".ci/layers": table, **files})
        status, output = self.run_script(sys.executable, SOURCE / ".ci/check-layers", self.dir)
        self.assertEqual(status, 1 if output else 0, output)
        return output

    def test_a_tree_that_keeps_to_the_table(self):
        self.assertEqual(self.problems({}), "")

    def test_an_include_against_the_layers_however_it_is_spelt(self):
        for line in (
            '#include "core/base/a.h"',
            "  #  include <core/base/a.h>",
            '#include "../core/base/a.h"',
            '#include "probes/../core/base/a.h"',
        ):
            self.assertEqual(
                self.problems({"probes/b.c": f"\n{line}\n"}),
                "probes/b.c:2: probes may not include core/base; see .ci/layers\n",
            )

    def test_a_library_outside_its_folders(self):
        for line in ("#include <zlib.h>", '#include "zlib.h"'):
            self.assertIn("probes may not include <zlib.h>", self.problems({"probes/b.c": line}))

    def test_a_folder_without_a_row_and_a_row_without_a_folder(self):
        problems = self.problems({"core/low/more/a.c": ""}, TABLE + "tui/gone:\n")
        self.assertIn("core/low/more: this folder has no row", problems)
        self.assertIn("tui/gone has a row but no source files", problems)

    def test_a_row_given_twice(self):
        self.assertIn("core/low must have one row", self.problems({}, TABLE + "core/low: probes"))

    def test_a_cycle_that_the_table_allows(self):
        table = TABLE.replace("<zlib.h>", "<zlib.h> core/high")
        problems = self.problems({"core/base/b.c": '#include "core/high/a.h"'}, table)
        self.assertIn("core/base includes core/high, which is below it", problems)
        cycle = next(line for line in problems.splitlines() if "a cycle" in line)
        for place in ("core/base/b.c:1", "core/high/a.h:2", "core/low/a.h:1"):
            self.assertIn(place, cycle)

    def test_a_folder_and_its_parent_are_two_folders(self):
        files = {"core/high/b.c": '#include "core/high/part/a.h"', "core/high/part/a.h": ""}
        table = TABLE.replace("core/high: ", "core/high/part: core/high\ncore/high: ")
        self.assertEqual(self.problems(files, table), "")
        files["core/high/part/a.h"] = '#include "../a.h"'
        self.assertRegex(self.problems(files, table), "a cycle .*core/high/part -> core/high")


class Runner(MadeUpTree):
    """The real tests/run and unit-test main, with two tests of each kind."""

    def setUp(self):
        self.copy("tests/run", "tests/e2e/harness.py")
        self.plant({
            "config.h": "",
            "tests/unit/made_up.c": """
                #include "tests/unit/unit.h"
                TEST(apple) {}
                TEST(absent_unit) { skip(); }
            """,
            "tests/e2e/test_made_up.py": """if True:
                import unittest
                class Case(unittest.TestCase):
                    def test_apple(self): pass
                    def test_absent_tool(self): self.skipTest("needs a ladder")
            """,
        })
        sources = [SOURCE / "core/base/array.c", SOURCE / "core/base/memory.c"]
        status, output = self.run_script(
            "cc", "-D_GNU_SOURCE", f"-I{SOURCE}", f"-I{BUILD}", "-o", "tests/unit/unit-tests",
            "tests/unit/made_up.c", SOURCE / "tests/unit/main.c", *sources, "-lcmocka",
        )
        self.assertEqual(status, 0, output)

    def run_tests(self, *names, ci=""):
        return self.run_script(sys.executable, "tests/run", "-b", ".", *names, CI=ci)

    def test_a_name_selects_tests_of_both_kinds(self):
        status, output = self.run_tests("apple")
        self.assertEqual(status, 0, output)
        self.assertRegex(output, r"\Aok unit.apple\nok \S+test_apple.*\n2 passed, 0 failed\n\Z")

    def test_a_name_that_selects_nothing_is_an_error(self):
        status, output = self.run_tests("apple", "pear")
        self.assertEqual(status, 2)
        self.assertIn("no test has 'pear' in its name", output)

    def test_a_skipped_test_fails_only_in_ci(self):
        status, output = self.run_tests()
        self.assertEqual(status, 0)
        self.assertEqual(output.splitlines()[-2:], ["2 skipped", "2 passed, 0 failed"])
        status, output = self.run_tests(ci="true")
        self.assertEqual((status, output.splitlines()[-1]), (1, "2 passed, 2 failed"))
        self.assertIn("needs a ladder", output)
