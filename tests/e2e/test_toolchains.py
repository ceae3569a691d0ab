"""Names and stacks for what linkers, compilers, assemblers and loaders make of code."""

import re
import subprocess
from pathlib import Path

from harness import OLD_GLIBC, needs_new_tools, HOSTS, build_host, needs, wait_until
from recorded import MODES, holding
from test_binaries import NESTED, WITH_INLINED, BinaryCase

GENERATED = "[generated code]"


class DebugFormats(BinaryCase):
    @needs_new_tools
    def test_zstd(self):
        flags = "-fno-asynchronous-unwind-tables", "-Wl,--compress-debug-sections=zstd"
        self.check(build_host(NESTED, *flags), *WITH_INLINED, modes=["attached"])

    @needs_new_tools
    def test_zstd_in_a_debug_file(self):
        program, debug = self.split()
        self.tool("objcopy", "--decompress-debug-sections", debug)
        self.tool("objcopy", "--compress-debug-sections=zstd", debug)
        self.tool("objcopy", f"--add-gnu-debuglink={debug}", program)
        self.check(program, *WITH_INLINED, modes=["preloaded"])

    def test_split_dwarf(self):
        for mode, version in zip(MODES, ("-gdwarf-4", "-gdwarf-5")):
            self.check(build_host(NESTED, "-gsplit-dwarf", version), *WITH_INLINED, modes=[mode])


class SameNames(BinaryCase):
    def assert_overloads(self, stacks):
        for name in "price(int)", "price(char const*)", "Shelf::count()", "Shelf::count() const":
            self.assert_calls(stacks, "main", f"shop::{name}")
        self.assert_calls(stacks, "main", "shop::trade")

    def test_overloads_and_inlined_methods(self):
        stacks = self.cpu_stacks("preloaded", build_host("stacks/same_names.cc"))
        self.assert_overloads(stacks)
        for owner in "Till", "Door":
            self.assert_calls(stacks, "shop::trade", f"shop::(anonymous namespace)::{owner}::open")

    def test_overloads_without_debug_information(self):
        program = build_host("stacks/same_names.cc", "-g0")
        self.assert_overloads(self.cpu_stacks("attached", program))


class Waits(BinaryCase):
    def test_waits_in_a_libc_without_debug_information(self):
        name = "libpthread.so.0" if OLD_GLIBC else "libc.so.6"
        libc = self.copy(self.tool("cc", f"-print-file-name={name}").strip(), name)
        self.tool("strip", libc)
        data = libc.read_bytes()
        build_id = re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", libc))[1]
        libc.write_bytes(data.replace(bytes.fromhex(build_id), bytes(len(build_id) // 2)))
        program, env = build_host("stacks/libc_waits.c"), {"LD_LIBRARY_PATH": self.dir}
        host = self.start(program, stdin=subprocess.PIPE, env=env)
        host.wait_for_output("ready")
        expected = {
            ("semaphore", "plain", "sem_wait"),
            ("semaphore", "timed", "sem_timedwait"),
            ("cond wait", "condition", "pthread_cond_wait"),
        }
        wait_until(
            lambda: expected <= {(t["state"], *t["stack"][-2:]) for t in self.parked(host.pid)}
        )

    @needs("rustc")
    def test_a_rust_condvar_is_a_condition_wait(self):
        host = self.start(build_host("stacks/waits.rs"), stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        expected = {"waits": "read", "plain": "cond wait", "timed": "cond wait"}
        wait_until(lambda: {t["name"]: t["state"] for t in self.parked(host.pid)} == expected)


class CodeWithoutUnwindData(BinaryCase):
    def test_assembly(self):
        for mode, flag in zip(MODES, ("-fomit-frame-pointer", "-fno-omit-frame-pointer")):
            with self.subTest(mode):
                stacks = self.cpu_stacks(mode, build_host("stacks/assembly.c", flag))
                self.assert_calls(stacks, "main", "caller", "bare")
                self.assert_calls(stacks, "main", "caller", "with_locals", "with_pushes")

    @needs("mold")
    def test_stubs_of_mold(self):
        program = build_host("stacks/stubs.c", "-fno-builtin", "-fuse-ld=mold")
        stacks = self.cpu_stacks("attached", program, hz=1000)
        self.assert_calls(stacks, "main", "caller", "labs@plt")


class AnonymousCode(BinaryCase):
    @needs("ld.lld")
    def test_a_copy_of_a_file_has_its_names(self):
        for flag in "-fuse-ld=bfd", "-fuse-ld=lld", "-no-pie", "-Wl,-z,noseparate-code":
            with self.subTest(flag):
                host = self.start(build_host("stacks/moved_code.c", flag), stdin=subprocess.PIPE)
                host.wait_for_output("ready")
                stack = self.parked(host.pid)[0]["stack"]
                self.assert_calls([stack], "main", "moved")

    def test_a_late_perf_map_names_earlier_samples(self):
        for mode in MODES:
            with self.subTest(mode):
                program = build_host("stacks/generated.c", "-fno-omit-frame-pointer")
                host = self.begin(mode, program)
                host.wait_for_output("ready")

                def so_far():
                    return self.folded(self.copy(host.recorder.recording), privileged=True)

                wait_until(lambda: holding(so_far(), GENERATED))
                path = Path(f"/tmp/perf-{host.pid}.map")
                self.addCleanup(path.unlink, missing_ok=True)
                path.write_text("".join(re.findall(r".*_made\n", host.output())))
                wait_until(lambda: holding(so_far(), "second_made"))
                stacks = self.end(host)
                self.assertFalse(holding(stacks, GENERATED))
                self.assert_calls(stacks, "main", "run", "first_made")
                self.assert_calls(stacks, "main", "run", "second_made")

    @needs("node")
    def test_node_without_a_map_is_told_the_flag(self):
        host = self.begin("attached", "node", self.copy(HOSTS / "stacks/hot.js", "hot.js"))
        self.assertTrue(holding(self.end(host), GENERATED))
        done = self.proftop("report", host.recorder.recording, privileged=True)
        self.assertIn("Start node with --perf-basic-prof", done.stdout + done.stderr)
