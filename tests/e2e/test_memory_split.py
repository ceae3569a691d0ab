"""What the resident memory is made of, in programs with known amounts of each part."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import harness
import workshop
from harness import build_host, wait_until
from terminal import ScreenCase
from watching import self_measured, status_of

MIB = 1 << 20
OLD_RECORDING = harness.SOURCE / "tests/recordings/version-1.proftop"


class SplitCase(workshop.TestCase, ScreenCase):
    def play(self, *scene, probes=True, flags=(), source="memory_parts.c", **env):
        start = self.start_host if probes else self.start
        program = build_host(f"profiles/{source}", *flags)
        env = {"PROFTOP_HEAP_RATE": 16384, **env}
        self.host = start(program, *scene, stdin=subprocess.PIPE, bufsize=0, env=env)
        self.host.wait_for_output("did start")
        self.source = (self.host.socket,) if probes else ("-p", self.host.pid)

    def memory(self, *source):
        split = json.loads(self.proftop("memory", "--json", *(source or self.source)).stdout)
        sizes = [part["bytes"] for part in split["parts"].values()]
        self.assertEqual(sum(sizes), split["resident"])
        self.assertGreaterEqual(min(sizes), 0)
        return split

    def settles_at(self, margin=3, **wanted):
        """Waits for a survey that has these parts, in MiB."""
        seen = {}

        def matches():
            split = self.memory()
            parts = {**split["parts"], **split["besides"], "all": {"bytes": split["resident"]}}
            seen.update(dict.fromkeys(wanted, 0), **{k: v["bytes"] / MIB for k, v in parts.items()})
            is_near = all(abs(seen[key] - size) <= margin for key, size in wanted.items())
            return split if is_near and not split["unsurveyed"] else None

        try:
            return wait_until(matches, str(wanted))
        except AssertionError as failure:
            raise AssertionError(f"{failure}; saw {seen}") from None


class Parts(SplitCase):
    def test_launched(self):
        self.play("parts")
        split = self.settles_at(
            static=12, mapped=16, shared=28, heap=32, stacks=8, retained=48, other_anonymous=0
        )
        self.assertEqual(split["resident"], split["rss_sum"])
        rss = status_of(self.host.pid, "VmRSS") << 10
        self.assertAlmostEqual(split["resident"], rss, delta=MIB)
        estimates = {key for key, part in split["parts"].items() if part["estimate"]}
        self.assertEqual(estimates, {"heap", "retained"})
        text = self.proftop("memory", *self.source).stdout
        self.assertRegex(text, r"~4\d\.\dMiB +[23]\d\.\d% +\+4\d\.\dMiB +kept by malloc")

        metrics = self.serve(*self.source).metrics()
        parts = {name: value for name, value in metrics.items() if "rss_part_bytes" in name}
        self.assertEqual(sum(parts.values()), metrics["proftop_rss_bytes"])
        self.assertEqual(parts['proftop_rss_part_bytes{part="shared"}'], 28 * MIB)

    def test_attached(self):
        self.play("parts", probes=False)
        self.assertEqual(self.memory()["unsurveyed"], 0)
        self.settles_at(static=12, shared=28, stacks=8, arenas=48, other_anonymous=48, retained=0)

    def test_nothing_is_called_freed_without_the_heap_probe(self):
        self.play("parts", PROFTOP_PROBES="cpu,mmap", PROFTOP_HEAP_RATE=None)
        self.settles_at(mapped=16, arenas=48, retained=0, heap=0)

    def test_jemalloc_keeps_what_was_freed(self):
        self.play("parts", flags=("-ljemalloc",), MALLOC_CONF="dirty_decay_ms:-1")
        # It gives back the arena of a thread that ends, and keeps the other and its own tables.
        self.settles_at(margin=5, mapped=16, heap=32, retained=26, other_anonymous=0)

    def test_untouched_blocks_and_raw_mappings_are_not_what_malloc_keeps(self):
        self.play("decoys")
        self.settles_at(retained=24)

    def test_stacks_of_threads_that_were_never_joined(self):
        self.play("unjoined", probes=False)
        wait_until(lambda: status_of(self.host.pid, "Threads") == 1, "the threads to end")
        split = self.memory()
        self.assertEqual(split["ended_stacks"], 200)
        self.assertGreater(split["parts"]["stacks"]["bytes"], 200 * 4096)
        self.assertIn("200 stacks are of ended", self.proftop("memory", *self.source).stdout)

    def test_huge_pages_are_those_of_smaps(self):
        self.play("huge")
        rollup = Path(f"/proc/{self.host.pid}/smaps_rollup").read_text()
        self.settles_at(huge=int(re.search(r"AnonHugePages: +(\d+)", rollup)[1]) / 1024, mapped=48)

    def test_terabytes_of_address_space_are_surveyed_at_once(self):
        self.play("sparse", probes=False)
        self.settles_at(other_anonymous=16)


class Forks(SplitCase):
    def test_shared_pages_count_once(self):
        self.play("forks", 64)
        split = self.settles_at(heap=64, shared=32, retained=0)
        self.assertGreater(split["rss_sum"], (5 * 64 + 4 * 32) * MIB)
        self.assertLess(split["resident"], 112 * MIB)
        self.assertEqual(sum(each["adds"] for each in split["processes"]), split["resident"])
        server = self.serve(*self.source)
        self.assertAlmostEqual(server.metrics()["proftop_rss_bytes"] / MIB, 104, delta=8)
        self.assertAlmostEqual(server.metrics()["proftop_rss_anonymous_bytes"] / MIB, 66, delta=3)

        worker = split["processes"][-1]["pid"]
        alone = self.memory("-p", worker)
        self.assertAlmostEqual(alone["resident"], status_of(worker, "VmRSS") << 10, delta=MIB)
        self.assertGreater(alone["parts"]["duplicates"]["bytes"], 95 * MIB)
        tagged = self.memory("--tag", f"pid=^{worker}$", "--group", "process", self.host.socket)
        self.assertEqual([each["pid"] for each in tagged["processes"]], [worker])
        self.assertEqual([each["bytes"] for each in tagged["groups"]], [tagged["resident"]])
        text = self.proftop("memory", "--group", "thread", self.host.socket).stdout
        self.assertRegex(text, r"~6\d\.\dMiB .* heap +\[memory_parts")
        self.assert_refused(["memory", "--tag", "process=absent", self.host.socket], "no process")

        # Copies of what was inherited are in use, though no heap profile has them.
        self.host.stdin.write(b"\n")
        self.settles_at(heap=64, arenas=32, retained=0)
        self.addCleanup(os.killpg, self.host.pid, signal.SIGKILL)
        self.host.stdin.write(b"\n")
        self.settles_at(heap=0, arenas=32 + 56, shared=32, retained=0)

    def test_no_tick_counts_a_fork_twice(self):
        self.play("forks", 64)
        self.settles_at(heap=64)
        for message in self.stream(self.host.socket).until("live"):
            rows = message.get("processes", [])
            held = sum(r.get("rss_anonymous", 0) - r.get("duplicate_anonymous", 0) for r in rows)
            self.assertLess(held, 70 * MIB)

    def test_attached(self):
        self.play("forks", 64, probes=False)
        self.settles_at(arenas=64, shared=32)

    def test_a_process_too_large_to_read_whole(self):
        self.play("forks", 1100, probes=False)
        self.settles_at(margin=25, all=1135)


class OtherWays(SplitCase):
    def assert_sites(self, kind):
        truth = self_measured(self.host.output().partition("did ")[0])
        profile = self.report("-t", kind, *self.source)
        self.assertEqual({site: profile.cum(site) for site in truth}, truth)
        return profile

    def test_segments_the_break_memfd_and_dev_zero_are_in_the_mmap_profile(self):
        self.play(source="other_mappings.c")
        self.assertEqual(self.report("-t", "mmap", *self.source).cum("by_shmat"), 6 * MIB)
        self.host.stdin.write(b"\n")
        self.host.wait_for_output("did detach")
        self.assertEqual(self.assert_sites("mmap").total, 20 * MIB)

    @harness.needs_mimalloc
    def test_mimalloc_by_its_own_names(self):
        self.play(source="mimalloc.c", flags=("-lmimalloc",), PROFTOP_HEAP_RATE=1)
        self.assert_sites("heap")
        self.assertNotIn("no hook", self.proftop("memory", *self.source).stderr)

    @harness.needs_mimalloc
    def test_names_without_a_hook_are_told_of_and_not_called_freed(self):
        self.play(source="mimalloc.c", flags=("-DOWN_HEAP", "-lmimalloc"))
        self.settles_at(margin=6, heap=7, arenas=43, retained=0)
        self.assertIn("no hook", self.proftop("report", "-t", "heap", *self.source).stderr)


class Screens(SplitCase):
    def test_the_parts_show_at_every_size(self):
        self.play("parts")
        screen = self.terminal(160, 45)
        screen.run(*self.source)
        screen.wait_for("Overview")
        screen.press("5")
        screen.wait_for(r"kept by malloc +~4\d.*freed but not given back", r"stacks +8\.\d+MiB")
        self.assertLess(sum(not line.strip() for line in screen.text().splitlines()), 4)
        screen.resize(80, 24)
        screen.wait_for(r"resident 1\d\dMiB +kept by malloc ~4\d", "every_part|main")


class Cgroups(SplitCase):
    # In a mount namespace of our own, made-up files hide each cgroup mount, in both spellings.
    SCRIPT = """
        for top in $(awk '/ - cgroup2? / { print $5 }' /proc/self/mountinfo); do
            mount -B "$PWD/made-up" "$top"
        done
        (read _ <go; cp later.stat made-up/next; mv made-up/next made-up/cpu.stat) &
        exec "$@"
    """

    def test_limits_and_throttling_are_kept_in_a_recording(self):
        stat = "nr_periods {}\nnr_throttled {}\nthrottled_usec {}\n"
        files = {
            ("memory.max", "memory.limit_in_bytes"): 100 * MIB,
            ("memory.current", "memory.usage_in_bytes"): 95 * MIB,
            ("memory.stat",): f"hierarchical_memory_limit {100 * MIB}",
            ("cpu.max",): "50000 100000",
            ("cpu.cfs_quota_us",): 50000,
            ("cpu.cfs_period_us",): 100000,
            ("cpu.stat",): stat.format(1000, 500, 9000000),
        }
        self.execute("mkdir", "made-up")
        for names, text in files.items():
            for name in names:
                (self.dir / "made-up" / name).write_text(f"{text}\n")
        (self.dir / "later.stat").write_text(stat.format(1010, 504, 9200000))
        command = ("unshare", "-Urm", "sh", "-ec", self.SCRIPT)
        self.execute("mkfifo", "go")
        settings = (f"LD_PRELOAD={harness.LIBRARY}", f"PROFTOP_SOCKET={self.dir}/s.sock")
        self.start(*command, "sh", "env", *settings, "sleep", 600)
        self.source = (self.dir / "s.sock",)
        wait_until(lambda: harness.answers(self.source[0]), "the socket")
        wait_until(lambda: self.proftop("memory", *self.source, status=None).stdout, "a tick")
        self.execute("sh", "-c", "echo >go")
        wait_until(lambda: self.memory()["cgroup_cpu"]["periods"], "the throttling")

        self.proftop("record", "-o", "a.proftop", *self.source)
        split = self.memory("a.proftop")
        self.assertEqual(split["cgroup_memory"], dict(limit=100 * MIB, used=95 * MIB, cache=0))
        self.assertEqual(
            split["cgroup_cpu"],
            dict(quota_cores=0.5, periods=10, throttled_periods=4, throttled_ns=200_000_000),
        )
        metrics = self.serve(*self.source).metrics()
        self.assertEqual(metrics["proftop_cgroup_cpu_throttled_seconds_total"], 0.2)
        self.assertEqual(metrics["proftop_cgroup_cpu_quota_cores"], 0.5)
        screen = self.terminal(250, 40)
        screen.run("a.proftop")
        screen.wait_for("Cgroup 95.0MiB|Cgroup .*used 95.0MiB", "Throttled")
        screen.press("5")
        screen.wait_for(r"uses 95.0MiB of its 100MiB \(95%\)", "50% throttled it for 200ms")


class OldRecordings(SplitCase):
    def test_they_show_what_they_have(self):
        recording = self.dir / "old.proftop"
        recording.write_bytes(OLD_RECORDING.read_bytes())
        split = self.memory(recording)
        self.assertFalse(split["counts_shared_once"])
        self.assertLessEqual(set(split["parts"]), {"other_anonymous", "files", "shared"})
        self.assertIn("summed over processes", self.proftop("memory", recording).stdout)
