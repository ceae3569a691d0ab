"""The heap, allocs and mmap profiles, on programs with known answers."""

import os
import signal
import socket
import subprocess

import harness
from harness import LINK_LIBRARY, build_host, wait_until
from terminal import ScreenCase
from watching import collector_of, self_measured

MIB = 1 << 20
ALLOCATORS = {
    "glibc": (),
    "jemalloc": ("-DJEMALLOC", "-ljemalloc"),
    "tcmalloc": ("-DTCMALLOC", "-ltcmalloc_minimal"),
}


class MemoryCase(harness.TestCase):
    maxDiff = None

    def record(self, rate, *command):
        """Runs a program to its end, and gives what it measured of itself."""
        self.recording = self.dir / "run.proftop"
        env = {"PROFTOP_HEAP_RATE": rate}
        done = self.proftop("record", "-o", self.recording, "--", *command, env=env)
        return {name: int(value) for name, value in self_measured(done.stdout).items()}

    def measure(self, index):
        return self.report("-t", "heap", "--sample-index", index, self.recording)


class EntryPoints(MemoryCase):
    def check(self, allocator):
        flags = ("-std=c++17", *ALLOCATORS[allocator])
        program = build_host("profiles/entry_points.cc", *flags)

        sizes = self.record(1, program, 30, 70)
        self.assertGreater(len(sizes), 20)
        for index, blocks in ("inuse", 30), ("alloc", 100):
            space, objects = self.measure(f"{index}_space"), self.measure(f"{index}_objects")
            self.assertEqual(
                {way: (objects.cum(way), space.cum(way)) for way in sizes},
                {way: (blocks, blocks * size) for way, size in sizes.items()},
            )
        live = self.measure("inuse_space")
        self.assertEqual((live.cum("first_size"), live.cum("second_size")), (0, 100000))

        # 1,250 samples of each way, so 15% is over five standard deviations.
        self.record(65536, program, 0, 80000)
        live, allocated = self.measure("inuse_space"), self.measure("alloc_space")
        for way, size in sizes.items():
            self.assertAlmostEqual(allocated.cum(way) / (80000 * size), 1, delta=0.15, msg=way)
            self.assertEqual(live.cum(way), 0, way)

    def test_glibc(self):
        self.check("glibc")

    def test_jemalloc(self):
        self.check("jemalloc")

    def test_tcmalloc(self):
        self.check("tcmalloc")


class DeepBinding(MemoryCase):
    def setUp(self):
        self.plugin = build_host("profiles/deep_plugin.c", "-shared", "-fPIC", name="libdeep.so")

    def test_a_library_that_looks_in_libc_first_keeps_and_frees_like_any_other(self):
        for binding in "now", "lazy":
            with self.subTest(binding):
                self.record(1, build_host("profiles/deep_host.c"), self.plugin, binding)
                live, allocated = self.measure("inuse_space"), self.measure("alloc_space")
                self.assertEqual((live.cum("plugin_start"), live.cum("plugin_keep")), (MIB, 9 * MIB))
                for function, size in ("host_make", 16 * MIB), ("plugin_copy", 5):
                    self.assertEqual((allocated.cum(function), live.cum(function)), (size, 0))
                mapped = self.report("-t", "mmap", self.recording)
                self.assertEqual((mapped.cum("plugin_map"), mapped.cum("host_make")), (8 * MIB, 0))

    def test_it_keeps_libcs_allocator_where_the_program_has_another(self):
        script = (
            "import ctypes; libc = ctypes.CDLL('libc.so.6'); where = ctypes.c_void_p\n"
            "print(*(ctypes.cast(f, where).value for f in (libc.malloc, libc['__libc_malloc'])))"
        )
        env = {"LD_PRELOAD": f"{harness.LIBRARY} libjemalloc.so.2"}
        found, libcs = self.execute("/usr/bin/python3", "-c", script, env=env).stdout.split()
        self.assertEqual(found, libcs)


class Heap(MemoryCase):
    def test_small_and_large_blocks_land_on_their_functions(self):
        self.record(65536, build_host("profiles/block_sizes.c"))
        live, objects = self.measure("inuse_space"), self.measure("inuse_objects")
        allocated = self.report("-t", "allocs", self.recording)
        for name, size in ("small", 64), ("medium", 32768), ("large", 4 * MIB):
            for estimate in (
                live.cum(f"keep_{name}"),
                objects.cum(f"keep_{name}") * size,
                allocated.cum(f"free_{name}"),
            ):
                self.assertAlmostEqual(estimate / (96 * MIB), 1, delta=0.15, msg=name)
            self.assertEqual(live.cum(f"free_{name}"), 0)

    def test_totals_hold_while_the_rate_adapts_to_a_storm(self):
        truth = self.record(None, build_host("profiles/heap_storm.c"))
        live, allocated = self.measure("inuse_space"), self.measure("alloc_space")
        self.assertAlmostEqual(allocated.total / sum(truth.values()), 1, delta=0.15)
        for function, size in truth.items():
            self.assertAlmostEqual(allocated.cum(function) / size, 1, delta=0.15, msg=function)
            self.assertEqual(live.cum(function), 0)

    def test_what_was_freed_while_the_ring_was_full_is_no_leak(self):
        program = build_host("profiles/overflow.c", *LINK_LIBRARY)
        host = self.start_host(program, stdin=subprocess.PIPE, bufsize=0)
        host.wait_for_output("did start")
        self.assertEqual(self.report("-t", "heap", host.socket).cum("freed"), 100 * 100)
        stream, collector = self.stream(host.socket), collector_of(host.socket)
        os.kill(collector, signal.SIGSTOP)
        try:
            host.stdin.write(b"\n")
            host.wait_for_output("did overflow")
        finally:
            os.kill(collector, signal.SIGCONT)
        wait_until(
            lambda: any(row.get("samples_lost") for row in stream.until("tick")[-1]["processes"]),
            "the losses to be counted",
        )
        heap, mapped = (self.report("-t", kind, host.socket) for kind in ("heap", "mmap"))
        self.assertEqual((heap.cum("kept"), heap.total - heap.cum("step_done")), (1000, 1000))
        self.assertEqual([mapped.cum(site) / MIB for site in ("kept", "halved")], [8, 4])
        self.assertEqual(mapped.total / MIB, 12)

    @harness.needs("redis-server")
    def test_redis_agrees_with_its_own_count(self):
        path = self.dir / "redis.sock"
        options = ("--port", 0, "--unixsocket", path, "--save", "")
        if " v=6." not in self.execute("redis-server", "--version").stdout:
            options += ("--enable-debug-command", "yes")
        host = self.start_host("redis-server", *options, env={"PROFTOP_HEAP_RATE": 65536})
        wait_until(lambda: harness.answers(path), "redis to listen")

        def ask(command):
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(path))
                client.sendall(f"{command}\r\nQUIT\r\n".encode())
                return client.makefile().read()

        def both_counts():
            own = int(ask("INFO memory").partition("used_memory:")[2].split()[0])
            return own, self.report("-t", "heap", host.socket).total

        before = both_counts()
        ask("DEBUG POPULATE 200000 key 500")
        full = both_counts()
        ask("FLUSHALL")
        emptied = both_counts()
        growth = full[0] - before[0]
        self.assertGreater(growth, 100e6)
        self.assertAlmostEqual((full[1] - before[1]) / growth, 1, delta=0.15)
        self.assertLess(emptied[1] - before[1], 0.02 * growth)


class QuietSites(MemoryCase):
    def check(self, *arguments):
        truth = self.record(None, build_host("profiles/quiet_in_storm.c"), "heap", *arguments)
        live, allocated = self.measure("inuse_objects"), self.measure("alloc_objects")
        # Unthinned, the leak has 200 samples and an error of 7%; at the storm's rate it has none.
        self.assertAlmostEqual(live.cum("quiet") / truth["quiet"], 1, delta=0.4)
        self.assertLess(live.functions["quiet"]["cum_error"], 0.15 * truth["quiet"])
        self.assertAlmostEqual(allocated.cum("storm") / truth["storm"], 1, delta=0.25)

    def test_a_leak_shows_beside_a_storm_behind_the_same_wrapper(self):
        self.check(1, 1)

    def test_also_where_the_callers_are_on_the_next_page_of_the_stack(self):
        self.check(1, 1, "edge")

    def test_also_on_a_fiber_that_ends_at_a_guard_page(self):
        self.check(1, 1, "fiber")

    def test_also_beside_many_sites_and_threads(self):
        self.check(64, 2)

    def test_a_quiet_mapping_keeps_its_stack(self):
        truth = self.record(None, build_host("profiles/quiet_in_storm.c"), "mmap", 1, 1)
        mapped = self.report("-t", "mmap", "--sample-index", "inuse_objects", self.recording)
        self.assertEqual(mapped.cum("wrapper"), truth["quiet"])
        self.assertGreater(mapped.cum("quiet"), 0.9 * truth["quiet"])


class Margins(MemoryCase):
    def rough_functions(self, kind):
        lines = self.proftop("report", "-t", kind, "-n", 0, self.recording).stdout.splitlines()
        return {line.split()[-1] for line in lines[2:] if "~" in line and "%  " in line}

    def test_errors_are_those_of_the_sampling(self):
        self.record(65536, build_host("profiles/block_sizes.c"))
        live, allocated = self.measure("inuse_space"), self.measure("alloc_space")
        # 96 MiB of small blocks give 1,536 samples. A block of 4 MiB is never missed.
        for profile, site in (live, "keep_small"), (allocated, "free_small"):
            error = profile.functions[site]["cum_error"]
            self.assertAlmostEqual(error / (96 * MIB / 1536**0.5), 1, delta=0.1)
        self.assertEqual(live.functions["keep_large"]["cum_error"], 0)
        self.assertNotIn("keep_small", self.rough_functions("heap"))

    def test_an_estimate_from_few_samples_is_marked(self):
        self.record(4 * MIB, build_host("profiles/block_sizes.c"))
        self.assertLessEqual({"keep_small", "keep_medium"}, self.rough_functions("heap"))
        self.assertIn("free_small", self.rough_functions("allocs"))

    def test_a_file_without_variances_claims_no_error(self):
        self.record(65536, build_host("profiles/block_sizes.c"))
        self.proftop("convert", "-t", "heap", "-o", self.dir / "heap.pb.gz", self.recording)
        self.assertNotIn("cum_error", self.report(self.dir / "heap.pb.gz").functions["keep_small"])


class MarginsOnScreen(MemoryCase, ScreenCase):
    def test_the_memory_view_gives_the_error_of_a_rough_site(self):
        self.record(4 * MIB, build_host("profiles/block_sizes.c"))
        screen = self.terminal(120, 40)
        screen.run(self.recording)
        screen.wait_for("5 Memory")
        screen.press("5")
        screen.wait_for(r"\+/-", r" [1-5]\d% .* heap +keep_small")


class Mappings(MemoryCase):
    def check(self, *flags):
        truth = self.record(None, build_host("profiles/mappings.c", *flags))
        mapped = self.report("-t", "mmap", self.recording)
        self.assertEqual({site: mapped.cum(site) for site in truth}, truth)
        self.assertEqual(mapped.total, sum(truth.values()))

    def test_cut_moved_and_reserved_mappings_are_exact(self):
        self.check()

    def test_the_mappings_of_jemalloc_are_left_to_the_heap(self):
        self.check("-ljemalloc")
