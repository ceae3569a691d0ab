"""The table of hooks against the library that was built, and against the manual."""

import re

import harness
from harness import BUILD, LIBRARY, SOURCE, needs
from processor import IS_ARM64


def table_rows():
    """Each row as its kind, its name, and its other columns."""
    text = (SOURCE / "probes/libc/hook_table.h").read_text()
    table = text[text.index("#define HOOK_TABLE"):text.index("// clang-format on")]
    return re.findall(r'\b([A-Z]+)\((\w+)(?:, ([^)]+))?\)', table.split("\n", 1)[1])


class HookTable(harness.TestCase):
    maxDiff = None

    @needs("nm")
    def test_the_library_exports_exactly_the_hooks_of_the_table(self):
        expected = []
        for kind, name, last in table_rows():
            versions = [f"@GLIBC_{version}" for version in re.findall(r'"([\d.]+)"', last)]
            if kind == "LAZY" and versions:
                versions = [] if IS_ARM64 else ["@" + versions[0], *versions[1:]]
            if kind not in ("PATCH", "CALLED"):
                expected += [name + version for version in versions or [""]]
        lines = self.execute("nm", "-D", "--defined-only", LIBRARY).stdout.splitlines()
        exported = [name for _, kind, name in map(str.split, lines) if kind != "A"]
        hooks = [name for name in exported if not re.fullmatch(r"proftop_\w+@@PROFTOP_1", name)]
        self.assertEqual(sorted(hooks), sorted([*expected, "__asan_default_options"]))

    def test_an_alias_names_a_function_that_is_looked_up(self):
        rows = table_rows()
        looked_up = {name for kind, name, _ in rows if kind in ("EAGER", "LAZY")}
        aliased = {last for kind, _, last in rows if kind == "ALIAS"}
        self.assertIn("mmap", aliased)
        self.assertLessEqual(aliased, looked_up)

    def test_the_manual_lists_every_hook(self):
        manual = (BUILD / "docs/man/proftop.1").read_text()
        section = manual.split(".SH HOOKED FUNCTIONS\n")[1].split(".SH")[0]
        hooks = [name for kind, name, _ in table_rows() if kind != "CALLED"]
        self.assertIn("malloc", hooks)
        self.assertEqual(re.findall(r"(?m)^\w+$", section), hooks)
