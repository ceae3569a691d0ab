"""The fds profile, the descriptors' series and their view, on programs with known answers."""

import gzip
import os
import re
import subprocess
import urllib.request

from harness import (
    LINK_LIBRARY,
    PROFTOP,
    answers,
    build_host,
    free_port,
    parse_folded,
    total_under,
    wait_until,
)
from terminal import ScreenCase
from version_1 import Viewer

STANDARD = 3


class DescriptorCase(ScreenCase):
    maxDiff = None

    def launch(self, step, *words, source="descriptors.c", flags=(), attached=False, **options):
        start = self.start if attached else self.start_host
        program = build_host(f"profiles/{source}", *flags)
        host = start(program, *words, stdin=subprocess.PIPE, **options)
        host.wait_for_output(f"did {step}")
        return host

    def go_on(self, host, step):
        host.stdin.write(b"\n")
        host.stdin.flush()
        host.wait_for_output(f"did {step}")

    def number(self, host, name):
        return int(re.search(rf"{name} (\d+)", host.output())[1])

    def expect(self, wanted, *arguments, **options):
        """Waits for these counts, by function or group; None stands for the total."""
        seen = {}

        def holds():
            report = self.report("-t", "fds", *arguments, **options)
            seen.update({name: report.cum(name) if name else report.total for name in wanted})
            return seen == wanted

        try:
            wait_until(holds, "the descriptors")
        except AssertionError:
            self.assertEqual(seen, wanted)
            raise

    def serve(self, *arguments, **options):
        port = free_port()
        self.start(PROFTOP, "serve", "--listen", f"127.0.0.1:{port}", *arguments, **options)
        wait_until(lambda: answers(port), "the server")
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return lambda path: opener.open(f"http://127.0.0.1:{port}{path}").read().decode()

    def expect_metrics(self, get, **wanted):
        lines = {f"proftop_{name} {value}" for name, value in wanted.items()}
        wait_until(lambda: lines <= set(get("/metrics").splitlines()), str(lines))


class Stacks(DescriptorCase):
    def test_each_way_of_opening_is_named(self):
        host = self.launch("open", "ways")
        ways = re.findall(r"by_\w+", host.output())
        self.assertGreater(len(ways), 25)
        wanted = {way: 2 if "pipe" in way or "pair" in way else 1 for way in ways}
        wanted[None] = len(os.listdir(f"/proc/{host.pid}/fd"))
        self.expect(wanted, "--tag", f"pid=^{host.pid}$", host.socket)

    def test_a_reused_number_has_neither_the_old_stack_nor_the_old_target(self):
        host = self.launch("open", "reuse")
        made = f"[file {self.dir}/made]"
        self.expect({"main": 5, made: 1}, "--group", "on", host.socket)
        self.go_on(host, "reuse")
        wanted = {"main": 1, "by_eventfd": 1, "[eventfd]": 1, made: 0, "[file /dev/zero]": 1}
        self.expect({**wanted, None: STANDARD + 4}, "--group", "on", host.socket)

    def test_a_slow_leak_is_named_beside_a_storm_through_the_same_wrapper(self):
        host = self.launch("storm", "storm")
        self.expect({"leak_slowly": 50, "serve_request": 0, None: STANDARD + 50}, host.socket)

    def test_a_program_that_ends_at_once_shows_what_it_left_open(self):
        report = self.report("-t", "fds", "--", build_host("profiles/descriptors.c"), "pile")
        self.assertEqual((report.cum("by_open"), report.cum("forget_client")), (30, 20))

    def test_stacks_go_through_fork_and_exec_and_a_child_of_vfork_changes_none(self):
        host = self.launch("fork", "family")
        parent = ("--tag", f"pid=^{host.pid}$", host.socket)
        child = ("--tag", f"pid=^{self.number(host, 'child')}$", host.socket)
        self.expect({"by_open": 1, "by_eventfd": 0, "by_fcntl": 1}, *parent)
        self.expect({"by_open": 1, "by_eventfd": 1, "by_fcntl": 1}, *child)
        self.go_on(host, "exec")
        self.expect({"by_open": 1, "by_eventfd": 1, "by_fcntl": 0, None: STANDARD + 2}, *child)

    def test_without_the_probe_there_are_targets_and_a_word_on_the_stacks(self):
        released = "cpu,offcpu,heap,mmap,locks,threads"
        host = self.launch("start", "pile", env={"PROFTOP_PROBES": released})
        self.expect({"by_open": 0, "[file /dev/null]": 30}, "--group", "on", host.socket)
        self.assertIn("fds probe", self.proftop("report", "-t", "fds", host.socket).stderr)

    def test_a_released_viewer_sees_and_sets_only_the_probes_that_it_knows(self):
        host = self.launch("start", "pile")
        stream = self.stream(host.socket)

        def told():
            kinds = "later_probes", "sampling"
            return [each["probes"] for each in stream.until("sampling") if each["type"] in kinds]

        later, first = told()
        self.assertEqual(first, "cpu,offcpu,heap,mmap,locks,threads")
        self.assertIn("fds", later.split(","))
        for request, lists in (
            ({"probes": "cpu"}, ["cpu"]),
            ({"probes": "heap", "later_probes": "fds"}, ["fds", "heap"]),
            ({"probes": "none"}, ["none", "none"]),
        ):
            stream.send(type="set", **request)
            self.assertEqual(told(), lists)


class Targets(DescriptorCase):
    def test_a_pile_of_close_wait_is_named_and_is_all_of_the_growth(self):
        host = self.launch("start", "pile")
        clients = f"[clients of :{self.number(host, 'port')}]"
        self.expect({None: STANDARD + 32, "[listening]": 1}, "--group", "socket", host.socket)
        self.proftop("record", "-o", "before.proftop", host.socket)
        self.go_on(host, "pile")
        piled = ("--group", "on", "--tag", "socket=close-wait")
        self.expect({None: 20, clients: 20, "forget_client": 20}, *piled, host.socket)
        for name in "after.proftop", "after.pb.gz":
            self.proftop("record", "-t", "fds", "-o", name, host.socket)
            self.expect({None: 20, clients: 20, "forget_client": 20}, *piled, name)
        text = self.proftop("report", "-t", "fds", "--base", "before.proftop", "after.proftop")
        self.assertRegex(text.stdout, r"\+20 .*forget_client")
        listed = self.proftop("report", "-t", "fds", "--group", "on", "-n", 0, "after.proftop")
        self.assertRegex(listed.stdout, r"20 +\+20  close-wait +clients of :\d+, 20 by forget_cl")
        self.assertIn(f"process {host.pid}, with 55 of ", listed.stdout)
        self.assertRegex(listed.stdout, r"<b>[^\033]*log \(deleted\)")

    def growths(self, *arguments):
        text = self.proftop("report", "-t", "fds", "--group", "on", "-n", 0, *arguments).stdout
        rows = re.findall(r"(?m)^ +(\d+) +([-+]\d+)  ", text)
        return sum(int(row[0]) for row in rows), {int(row[1]) for row in rows}

    def test_what_was_open_before_an_attach_is_no_growth(self):
        host = self.launch("start", "pile", attached=True)
        self.assertEqual(self.growths("-d", 1, "-p", host.pid), (STANDARD + 32, {0}))

    def test_what_was_open_before_the_range_is_no_growth(self):
        host = self.launch("start", "pile")
        self.expect({"[file /dev/null]": 30}, "--group", "on", host.socket)
        self.proftop("report", "-d", 1.5, host.socket)
        for flags in ("--last", 0.5), ("--from", "-500ms"):
            self.assertEqual(self.growths(*flags, host.socket), (STANDARD + 32, {0}))

    def check_attached(self, env):
        host = self.launch("start", "pile", attached=True)
        get = self.serve("-p", host.pid, env=env)
        self.expect_metrics(get, fds=STANDARD + 32, fd_limit=200)
        self.go_on(host, "pile")
        self.expect_metrics(get, fds=STANDARD + 52, fds_fullest=STANDARD + 52, fd_limit=60)
        arguments = ("--group", "socket", "-d", 0.5, "-p", host.pid)
        report = self.report("-t", "fds", *arguments, env=env)
        self.assertEqual(report.cum("[close-wait]"), 20)

    def test_attached_there_are_targets_a_count_and_a_limit(self):
        self.check_attached(None)

    def test_the_count_is_right_where_the_kernel_does_not_give_it(self):
        shim = build_host("profiles/sizeless_folders.c", "-shared", "-fPIC")
        self.check_attached({"LD_PRELOAD": shim, "ASAN_OPTIONS": "verify_asan_link_order=0"})

    def test_of_several_processes_the_one_nearest_its_limit_counts(self):
        program = build_host("profiles/descriptors.c")
        tight = self.launch("open", "many", 20)
        self.start_host(program, "pile", socket=tight.socket, stdin=subprocess.PIPE)
        get = self.serve(tight.socket)
        self.expect_metrics(get, fds=2 * STANDARD + 52, fds_fullest=STANDARD + 20, fd_limit=36)

    def test_endless_file_names_are_folded_into_their_folder(self):
        host = self.launch("open", "many", 900)
        wanted = {"by_mkstemp": 900, f"[file {self.dir}/*]": 900 - 256}
        self.expect(wanted, "--group", "on", host.socket)


class View(DescriptorCase):
    def test_the_view_shows_the_limit_the_pile_and_its_stack_live_and_recorded(self):
        host = self.launch("start", "pile")
        screen = self.terminal(100, 36)
        screen.run(host.socket)
        screen.wait_for("LIVE")
        screen.press("D")
        screen.wait_for("open 35", "limit 200", r"30 .* file /dev/null +by_open")
        screen.press("r")
        self.go_on(host, "pile")
        row = r"20 .* \+20 +close-wait +clients of :\d+ +forget_client"
        screen.wait_for(row, "92% of the limit of 60", r"20 open, \+20 .*\n +forget_client")
        screen.press("Enter")
        screen.wait_for("forget_client", "close-wait", without="by_open")
        screen.press("Escape")
        screen.wait_for(row)

        self.proftop("record", "-o", "run.proftop", host.socket)
        recorded = self.terminal(100, 36)
        recorded.run("run.proftop")
        recorded.wait_for("FILE")
        recorded.press("D")
        recorded.wait_for(row, "open 55", "limit 60")


class OwnProfiles(DescriptorCase):
    def test_a_program_keeps_its_own_fds_and_faults(self):
        host = self.launch("start", source="own_fds.c", flags=LINK_LIBRARY)
        get = self.serve(host.socket)
        self.expect({"open_one": 1}, host.socket)
        self.assertIn("open_one", get("/debug/pprof/fds?format=folded"))
        self.go_on(host, "create")

        def written(name, function):
            return total_under(parse_folded((self.dir / name).read_text()), function)

        self.assertEqual(written("built-in.folded", "open_one"), 1)
        self.assertEqual(written("own.folded", "add_keys"), 7)
        self.assertEqual(written("spare.folded", "open_one"), 1)
        wait_until(lambda: "add_keys 7" in get("/debug/pprof/fds?format=folded"), "its own")
        self.proftop("record", "-o", "run.proftop", host.socket)
        for source in host.socket, "run.proftop":
            self.expect({"add_keys": 7, None: 7}, source)
            self.assertEqual(self.report("-t", "faults", source).total, 5)
            self.assertEqual(self.report("-t", "proftop.fds", source).cum("open_one"), 1)

        recording = self.dir / "run.proftop"
        text = gzip.decompress(recording.read_bytes())
        self.assertEqual(text.count(b'"profile","name":"fds"'), 1)
        viewer = Viewer.of_file(recording)
        self.assertEqual(viewer.total(viewer.profiles["fds"]["measures"][0]), 7)
