"""Names, lines and unwind data from every kind of binary, in both modes."""

import gzip
import json
import os
import random
import re
import shutil
import struct
import subprocess
from pathlib import Path

import harness
from harness import HOSTS, build_host, needs, wait_until
from processor import MARKED_BRANCHES, MARKED_STUBS
from recorded import CUT, MODES, RecordingCase, holding, share, tell
from watching import collector_of, status_of

MAIN_CALLER = "__libc_start_main" if harness.OLD_GLIBC else "__libc_start_call_main"

NESTED = "stacks/nested.c"
WITH_INLINED = ("main", "outer", "inlined", "inner")
WITHOUT_INLINED = ("main", "outer", "inner")


def line_with(text):
    return next(n for n, line in enumerate((HOSTS / NESTED).open(), 1) if text in line)


def places_in(recording):
    """Each (function, file name, line) in a recording."""
    names, places = {0: ""}, set()
    for message in map(json.loads, gzip.open(recording)):
        if message["type"] == "names":
            names.update(enumerate(message["names"], message["first"]))
        for frame in message["frames"] if message["type"] == "frames" else []:
            places |= {(names[f], Path(names[file]).name, line) for f, file, line in frame["lines"]}
    return places


class BinaryCase(RecordingCase):
    def check(self, program, *chain, modes=MODES, **options):
        for mode in modes:
            with self.subTest(mode):
                self.assert_calls(self.watch(mode, program, **options), *chain)

    def watch(self, mode, program, **options):
        """The CPU stacks, and the parked one of the main thread."""
        host = self.begin(mode, program, **options)
        host.wait_for_output("ready")
        parked = tuple(self.parked(host.pid, **options)[0]["stack"])
        self.recording = host.recorder.recording
        return {parked: 0, **self.end(host)}

    def copy(self, program, name="program"):
        return Path(shutil.copy(program, self.dir / name))

    def split(self, *flags):
        """A stripped program, and its debug file."""
        program, debug = self.copy(build_host(NESTED, *flags)), self.dir / "program.debug"
        self.tool("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
        self.tool("strip", program)
        return program, debug

    def tool(self, *command):
        return self.execute(*command, privileged=True).stdout

    def assert_unnamed(self, stacks):
        """The program's frames go by where their functions begin, so the stacks stay few."""
        stack = max(stacks, key=stacks.get)
        self.assertNotIn(CUT, stack)
        self.assertRegex(";".join(stack), rf"{MAIN_CALLER}(;program\+0x[0-9a-f]+){{3}}$")
        self.assertFalse({"outer", "inner"} & {name for stack in stacks for name in stack})


class Layouts(BinaryCase):
    def test_not_pie(self):
        self.check(build_host(NESTED, "-no-pie"), *WITH_INLINED)

    @needs("ld.gold")
    def test_gold(self):
        self.check(build_host(NESTED, "-fuse-ld=gold"), *WITH_INLINED)

    @needs("clang", "ld.lld")
    def test_clang_and_lld(self):
        self.check(build_host(NESTED, "-fuse-ld=lld", compiler="clang"), *WITH_INLINED)

    def test_static(self):
        self.check(build_host(NESTED, "-static"), *WITH_INLINED, modes=["attached"])

    def test_debug_frame_only(self):
        self.check(build_host(NESTED, "-fno-asynchronous-unwind-tables", "-gz"), *WITH_INLINED)

    @needs("ld.lld")
    def test_plt_stubs(self):
        for mode, flags in [
            ("preloaded", ["-fuse-ld=bfd"]),
            ("attached", ["-fuse-ld=lld"]),
            ("attached", [MARKED_BRANCHES, MARKED_STUBS]),
        ]:
            with self.subTest(flags):
                program = build_host("stacks/stubs.c", "-fno-builtin", *flags)
                stacks = self.cpu_stacks(mode, program, hz=1000)
                self.assert_calls(stacks, "main", "caller", "labs@plt")


class Languages(BinaryCase):
    def test_cxx(self):
        basket = "shop::Basket<int>"
        program = build_host("stacks/mangled.cc")
        self.check(program, "main", f"{basket}::check_out", f"{basket}::weigh")

    @needs("rustc")
    def test_rust(self):
        for mode, flags, method in [
            ("preloaded", [], r"mangled::shop::Basket::weigh|<mangled::shop::Basket>::weigh"),
            ("attached", ["-Csymbol-mangling-version=v0"], r"<mangled::shop::Basket>::weigh"),
        ]:
            with self.subTest(flags):
                stacks = self.cpu_stacks(mode, build_host("stacks/mangled.rs", *flags))
                names = {name for stack in stacks for name in stack}
                [weigh] = [name for name in names if re.fullmatch(method, name)]
                self.assert_calls(stacks, "mangled::main", weigh)
                self.assertFalse([name for name in names if re.match("_ZN|_R", name)])

    @needs("node")
    def test_jit_code(self):
        script = self.copy(HOSTS / "stacks/hot.js", "hot.js")
        flags = ["--perf-basic-prof", "--no-turbo-inlining", "--interpreted-frames-native-stack"]
        for mode in MODES:
            with self.subTest(mode):
                host = self.begin(mode, "node", *flags, script)
                self.addCleanup(Path(f"/tmp/perf-{host.pid}.map").unlink, missing_ok=True)
                stacks = self.end(host)
                hot = {s: n for s, n in stacks.items() if re.search(r":\W?inner ", s[-1])}
                self.assertGreater(sum(hot.values()), 250_000, stacks)
                whole = r"^_start;.*;node::Start;.*:\W?outer [^;]*;[^;]*inner "
                self.assertGreater(share(hot, lambda s: re.search(whole, ";".join(s))), 90, hot)


class DebugInformation(BinaryCase):
    def test_lines_and_inlined_functions(self):
        for mode in MODES:
            stacks = self.watch(mode, build_host(NESTED))
            self.assert_calls(stacks, *WITH_INLINED)
            # It is local, so only libc6-dbg has its name.
            self.assert_calls(stacks, MAIN_CALLER, "main")
            self.assert_calls(self.folded("--no-inline", self.recording), *WITHOUT_INLINED)
            places = places_in(self.recording)
            self.assertIn(("inner", "nested.c", line_with("The hot line")), places)
            self.assertIn(("inlined", "nested.c", line_with("The inlined call")), places)
            text = self.proftop("report", "-f", "inner", self.recording, privileged=True).stdout
            self.assertIn("/* The hot line. */", text)

    def test_unnamed_code_is_grouped_by_function(self):
        program, _ = self.split()
        for mode in MODES:
            self.assert_unnamed(self.watch(mode, program))

    def test_debuglink(self):
        for mode, flags in zip(MODES, (["-Wl,--build-id=none"], ["-fno-asynchronous-unwind-tables"])):
            program, debug = self.split(*flags)
            self.tool("objcopy", f"--add-gnu-debuglink={debug}", program)
            self.check(program, *WITH_INLINED, modes=[mode])

    def test_the_debug_file_of_another_build_is_not_used(self):
        for mode, flags in zip(MODES, (["-Wl,--build-id=none"], [])):
            program, debug = self.split(*flags)
            self.tool("objcopy", f"--add-gnu-debuglink={debug}", program)
            shutil.copy(build_host(NESTED, "-O1", *flags), debug)
            self.assert_unnamed(self.watch(mode, program))

    def test_the_collector_leaves_a_large_debug_file_to_the_worker(self):
        """Without a build id, only a checksum of all of it tells whether it fits."""
        size = 256 << 20
        program, debug = self.split("-Wl,--build-id=none")
        os.truncate(debug, size)
        self.tool("objcopy", f"--add-gnu-debuglink={debug}", program)
        host = self.begin("preloaded", program)
        host.wait_for_output("ready")
        self.parked(host.pid)
        self.assertLess(status_of(collector_of(host.socket), "VmHWM") << 10, size)
        self.assert_calls(self.end(host), *WITH_INLINED)
        os.truncate(debug, size + 1)
        self.assert_unnamed(self.watch("preloaded", program))

    @needs("xz")
    def test_gnu_debugdata(self):
        program, debug = self.split()
        self.tool("strip", "--strip-debug", debug)
        self.tool("xz", debug)
        self.tool("objcopy", f"--add-section=.gnu_debugdata={debug}.xz", program)
        self.check(program, *WITHOUT_INLINED)

    def test_debuginfod_only_where_asked_for(self):
        program, debug = self.split()
        store, port = self.dir / "store", harness.free_port()
        build_id = re.search(r"Build ID: (\w+)", self.tool("readelf", "-n", program))[1]
        (store / "buildid" / build_id).mkdir(parents=True)
        debug.rename(store / "buildid" / build_id / "debuginfo")
        server = self.start("python3", "-m", "http.server", "-b", "127.0.0.1", "-d", store, port)
        wait_until(lambda: harness.answers(port))
        self.assert_unnamed(self.watch("attached", program))
        self.assertNotIn("GET", server.output())
        self.check(program, *WITH_INLINED, env={"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}"})


class ChangingFiles(BinaryCase):
    def plugin(self, name, *flags):
        return build_host("stacks/plugin.c", "-shared", "-fPIC", f"-DNAME={name}", *flags)

    def test_another_library_at_the_same_address(self):
        for mode in MODES:
            for flags in [], ["-Wl,--build-id=none"]:
                with self.subTest(mode, flags=flags):
                    host = self.begin(mode, build_host("stacks/plugin_loader.c"))
                    apple, grape = (self.plugin(name, *flags) for name in ("apple", "grape"))
                    tell(host, f"load {apple} first unload load {grape} second unload " * 2)
                    stacks = self.end(host)
                    self.assertEqual(len(set(host.output().splitlines())), 1, host.output())
                    self.assert_calls(stacks, "first", "run", "apple")
                    self.assert_calls(stacks, "second", "run", "grape")

    def test_a_replaced_library_never_lends_its_names(self):
        for mode in MODES:
            for flags in [], ["-Wl,--build-id=none"]:
                with self.subTest(mode, flags=flags):
                    path = self.copy(self.plugin("apple", *flags), "plugin.so")
                    host = self.begin(mode, build_host("stacks/plugin_loader.c"))
                    tell(host, f"load {path}")
                    host.wait_for_output("loaded")
                    self.copy(self.plugin("grape", *flags), "new.so").rename(path)
                    tell(host, "first")
                    stacks = self.end(host)
                    self.assert_calls(stacks, "main", "first", "run")
                    self.assertFalse(holding(stacks, "grape"))

    def test_a_program_deleted_before_attaching(self):
        program = self.copy(build_host(NESTED))
        host = self.start(program, stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        program.unlink()
        self.copy(build_host("stacks/mangled.cc"))
        self.assert_calls([self.parked(host.pid)[0]["stack"]], *WITH_INLINED)


class BrokenFiles(BinaryCase):
    """The loader reads only segments, so a program with broken sections still runs."""

    def broken(self, damage):
        program = self.copy(build_host(NESTED))
        data = bytearray(program.read_bytes())
        listing = self.tool("readelf", "-SW", program)
        sections = {
            name: slice(int(at, 16), int(at, 16) + int(size, 16))
            for name, at, size in re.findall(r"\] (\S+) +\w+ +\w{16} (\w+) (\w+)", listing)
        }
        damage(data, sections)
        program.write_bytes(data)
        return program

    def test_each_costs_only_its_own_names(self):
        def truncate(data, sections):
            del data[sections[".debug_info"].start + 100 :]

        def misplace_sections(data, sections):
            struct.pack_into("<Q", data, 0x28, 2**63)

        def scramble(*names):
            def damage(data, sections):
                chance = random.Random(1)
                for name in names:
                    for at in range(sections[name].start + 12, sections[name].stop, 5):
                        data[at] = chance.randrange(256)

            return damage

        damages = {
            "truncated": truncate,
            "sections": misplace_sections,
            "symbols": scramble(".symtab", ".strtab"),
            "lines": scramble(".debug_info", ".debug_line", ".debug_abbrev"),
            "unwind data": scramble(".eh_frame", ".eh_frame_hdr"),
        }
        for (name, damage), mode in zip(damages.items(), MODES * 3):
            with self.subTest(name):
                stacks = self.watch(mode, self.broken(damage))
                self.assertTrue(holding(stacks, "read"), stacks)
                self.assertGreater(sum(stacks.values()), 90_000)
                if name != "unwind data":
                    self.assertTrue(holding(stacks, MAIN_CALLER), stacks)
                if name == "lines":
                    self.assertTrue(holding(stacks, "outer"), stacks)
