"""The tags `on` and `awaits`, on small programs whose every wait is known."""

import fcntl
import os
import socket
import subprocess
import unittest
from contextlib import suppress
from pathlib import Path

import harness
from harness import LIBRARY, build_host, needs, total_under, wait_until
from terminal import ScreenCase
from test_services import filtered
from watching import collector_of, self_measured

NEW_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]

# For each thread of each_wait.c: what it awaits, and on what.
EACH_WAIT = {
    "tcp": ("answer", "tcp 127.0.0.1:{db}"),
    "tcp6": ("answer", "tcp [::1]:{six}"),
    "mapped": ("answer", "tcp 127.0.0.1:{db}"),
    "accept": ("work", "listen :{door}"),
    "client": ("work", "clients of :{shop}"),
    "dual-client": ("work", "clients of :{dual}"),
    "slow-client": ("answer", "client 127.0.0.1 of :{shop}"),
    "sendfile": ("answer", "client 127.0.0.1 of :{shop}"),
    "splice": ("answer", "tcp 127.0.0.1:{db}"),
    "connect": ("answer", "tcp 127.0.0.1:{full}"),
    "connecting": ("answer", "tcp 127.0.0.1:{full}"),
    "udp": ("answer", "udp 127.0.0.1:{names}"),
    "udp-server": ("work", "udp :{names}"),
    "poll": ("answer", "tcp 127.0.0.1:{db}, tcp 127.0.0.2:{cache}"),
    "select": ("answer", "tcp 127.0.0.1:{db}"),
    "stalled-loop": ("answer", "tcp 127.0.0.1:{db}"),
    "idle-loop": ("work", "clients of :{shop}, listen :{shop}"),
    "pooled-loop": ("work", "clients of :{shop}, listen :{shop}, tcp 127.0.0.1:{pool}"),
    "many": ("work", "many descriptors"),
    "unix": ("answer", "unix store.sock (store)"),
    "unix-client": ("work", "clients of shop.sock (visitor)"),
    "unix-accept": ("work", "listen shop.sock"),
    "pair": ("answer", "unix (helper)"),
    "pipe-read": ("answer", "pipe (producer)"),
    "pipe-write": ("answer", "pipe (log-shipper)"),
    "pipe-input": ("work", "pipe (upstream)"),
    "splice-out": ("answer", "pipe (drain)"),
    "own-pipe": ("work", "pipe (each_wait)"),
    "fifo": ("work", "pipe {dir}/jobs.fifo (feeder)"),
    "fifo-open": ("work", "pipe {dir}/unwritten.fifo"),
    "fifo-open-out": ("answer", "pipe {dir}/unread.fifo"),
    "flock": ("answer", "flock {dir}/ledger.lock (nightly-backup)"),
    "posix-lock": ("answer", "flock {dir}/posix.lock (migration)"),
    "ofd-lock": ("answer", "flock {dir}/ofd.lock (compactor)"),
    "waitpid": ("answer", "child gzip"),
    "waitid": ("answer", "child convert"),
    "pidfd": ("answer", "child convert"),
    "join": ("answer", "thread indexer"),
    "indexer": ("time", None),
    "condition": ("work", None),
    "mutex": ("answer", "lock rates_lock"),
    "eventfd": ("work", "eventfd"),
    "row-lock": ("answer", "lock in acquire_row_lock"),
}

# What /proc/PID/net cannot tell, and sock_diag would: who spoke last, and the other half of a pair.
WITHOUT_SOCK_DIAG = {"pooled-loop": ("answer", "tcp 127.0.0.1:{pool}"), "pair": ("work", "unix")}


def sockets_of(pid):
    links = set()
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            links.add(os.readlink(fd))
    return {link for link in links if link.startswith("socket:")}


class TargetCase(harness.TestCase):
    maxDiff = None

    def waits(self, *source, **options):
        threads = self.threads(*source, **options)
        return {row["name"]: (row["tags"].get("awaits"), row["on"]) for row in threads}

    def expect_waits(self, expected, *source, **options):
        """Waits until the named threads are all found so."""
        found = {}

        def is_right():
            waits = self.waits(*source, **options)
            found.update({name: waits.get(name) for name in expected})
            return found == expected

        try:
            wait_until(is_right)
        except AssertionError:
            self.assertEqual(found, expected)
            raise

    def time_by_target(self, *arguments):
        """Nanoseconds for each value of `on`."""
        report = self.report("-t", "offcpu", "--group", "on", "--tag", "on=.", *arguments)
        stacks = self.folded("-t", "offcpu", "--group", "on", "--tag", "on=.", *arguments)
        return {stack[0][1:-1]: report.cum(stack[0]) for stack in stacks}


# Only the first pid namespace lists a lock whose taker has exited.
IS_NESTED = os.readlink("/proc/self/ns/pid") != "pid:[4026531836]"
IN_THIS_NAMESPACE = {"flock": ("answer", "flock {dir}/ledger.lock")} if IS_NESTED else {}


class EachKind(TargetCase):
    def begin(self, *wrapper, is_launched, changes=None):
        command = [*wrapper, build_host("waits/each_wait.c", "-w")]
        host = (self.start_host if is_launched else self.start)(*command, stdin=subprocess.PIPE)
        host.wait_for_output("ready")
        facts = {name: int(port) for name, port in self_measured(host.output()).items()}
        expected = {
            name: (awaits, on and on.format(dir=self.dir, **facts))
            for name, (awaits, on) in {**EACH_WAIT, **IN_THIS_NAMESPACE, **(changes or {})}.items()
        }
        return host, expected

    def assert_unharmed(self, host):
        host.stdin.close()
        self.assertEqual(host.finish(), 0, host.output())

    def test_launched(self):
        host, expected = self.begin(is_launched=True)
        self.expect_waits(expected, host.socket)
        self.assertIn(f", on {expected['tcp'][1]}]:\n", self.proftop("threads", host.socket).stdout)

        self.assertEqual(sockets_of(host.pid) & sockets_of(collector_of(host.socket)), set())

        self.proftop("record", "-d", 0.5, "-o", "run.proftop", host.socket)
        self.assert_unharmed(host)
        self.expect_waits(expected, "run.proftop")
        self.assertLessEqual(
            {on for _, on in expected.values() if on}, set(self.time_by_target("run.proftop"))
        )
        answers = self.folded("-t", "offcpu", "--tag", "awaits=answer", "run.proftop")
        self.assertGreater(total_under(answers, "flock"), 0)
        self.assertEqual(total_under(answers, "in_accept"), 0)

    def test_attached(self):
        host, expected = self.begin(is_launched=False)
        self.expect_waits(expected, "-p", host.pid)
        self.assert_unharmed(host)

    @needs("unshare")
    def test_attached_in_other_network_and_pid_namespaces(self):
        wrapper = [*NEW_NETWORK, "--pid", "--fork"]
        # The first process of a pid namespace adopts its orphans.
        adopted = {
            "pipe-input": ("answer", "pipe (upstream)"),
            "fifo": ("answer", "pipe {dir}/jobs.fifo (feeder)"),
        }
        changes = {**WITHOUT_SOCK_DIAG, **adopted}
        host, expected = self.begin(*wrapper, is_launched=False, changes=changes)
        pid = Path(f"/proc/{host.pid}/task/{host.pid}/children").read_text().strip()
        self.expect_waits(expected, "-p", pid)
        self.assert_unharmed(host)

    def test_under_a_filter_that_kills_for_the_optional_calls(self):
        path = self.dir / "filtered.sock"
        wrapper = filtered("kill", "pidfd_getfd", "getxattr", "getpeername")
        wrapper += ["env", f"LD_PRELOAD={LIBRARY}", f"PROFTOP_SOCKET={path}"]
        # Until a connection is accepted, only a copy of the descriptor tells where it leads.
        changes = {"unix": ("work", "unix")}
        host, expected = self.begin(*wrapper, is_launched=False, changes=changes)
        self.expect_waits(expected, path)
        self.assert_unharmed(host)


class TwoPeers(TargetCase):
    def record(self, way, stacks):
        program = build_host("waits/two_peers.c", "-w")
        truth = self_measured(
            self.proftop("record", "-o", "run.proftop", "--", program, way, stacks, 3).stdout
        )
        slow, fast = (f"[tcp 127.0.0.1:{truth[name]:.0f}]" for name in ("slow_port", "fast_port"))
        return truth, slow, fast, self.folded("-t", "offcpu", "--group", "on", "run.proftop")

    def test_one_stack_shows_which_peer_is_slow(self):
        truth, slow, fast, stacks = self.record("read", "one-stack")
        slow_time, fast_time = (total_under(stacks, peer, "ask") for peer in (slow, fast))
        expected = truth["slow"] / (truth["slow"] + truth["fast"])
        self.assertAlmostEqual(slow_time / (slow_time + fast_time), expected, delta=0.1)
        waits = self.folded("-t", "offcpu", "--tag", "state=read", "run.proftop")
        self.assertGreater(slow_time + fast_time, 0.9 * total_under(waits, "ask"))

    def check_reuse(self, way):
        _, slow, fast, stacks = self.record(way, "two-stacks")
        self.assertGreater(total_under(stacks, slow, "ask_slow"), 0)
        self.assertGreater(total_under(stacks, fast, "ask_fast"), 0)
        self.assertEqual(total_under(stacks, slow, "ask_fast"), 0)
        self.assertEqual(total_under(stacks, fast, "ask_slow"), 0)

    def test_a_reused_descriptor_never_has_the_old_target_in_poll(self):
        self.check_reuse("poll")

    def test_a_reused_descriptor_never_has_the_old_target_in_epoll(self):
        self.check_reuse("epoll")

    def test_a_brief_request_from_an_event_loop_is_not_taken_for_idling(self):
        self.record("epoll", "brief")
        polls = "-t", "offcpu", "--tag", "state=poll", "--group", "awaits", "run.proftop"
        report = self.report(*polls)
        self.assertGreater(report.cum("[answer]"), 0)
        self.assertLess(report.share("[work]"), 5)


class Traffic(TargetCase):
    def wait_for_traffic(self, program, arguments, traffic, function):
        """Returns the samples of the waits, by their traffic, once some have this one."""
        command = [build_host(f"gallery/{program}"), *arguments]
        self.start(*command, "outside")
        query = ["-t", "offcpu", "--group", "traffic", self.start_host(*command).socket]
        wait_until(lambda: total_under(self.folded(*query), f"[{traffic}]", function), traffic)
        return self.folded(*query)

    def test_a_request_that_nagle_keeps_back(self):
        self.wait_for_traffic("nagle.c", [], "held", "call_cache")

    def test_news_that_was_not_asked_for(self):
        stacks = self.wait_for_traffic("lone_reader.c", ["healthy"], "received", "next_price")
        self.assertEqual(total_under(stacks, "[sent]") + total_under(stacks, "[held]"), 0)


class Column(ScreenCase):
    def test_a_narrow_table_keeps_the_port_and_a_wider_one_the_address(self):
        listener = socket.create_server(("127.100.100.1", 0))
        self.addCleanup(listener.close)
        address, port = listener.getsockname()
        host = self.start_host("bash", "-c", f"read </dev/tcp/{address}/{port}")
        for width, shown in (80, rf"tcp \S*~\S*:{port} "), (110, f"tcp {address}:{port} "):
            screen = self.terminal(width, 24)
            screen.run(host.socket)
            screen.wait_for("LIVE")
            screen.press("2")
            screen.wait_for(shown)


class Changes(TargetCase):
    def test_a_child_is_renamed_by_its_exec_while_the_parent_stays_parked(self):
        script = "sh -c 'read -r _; exec sleep 100'; true"
        host = self.start_host("bash", "-c", script, stdin=subprocess.PIPE, bufsize=0)
        self.expect_waits({"bash": ("answer", "child sh")}, host.socket)
        host.stdin.write(b"\n")
        self.expect_waits({"bash": ("answer", "child sleep")}, host.socket)

    def test_a_file_lock_passes_to_another_holder(self):
        hold = ["flock", "--no-fork", "--shared", "ledger.lock"]
        first = self.start(*hold, "sleep", 100)
        wait_until(lambda: Path(f"/proc/{first.pid}/comm").read_text() == "sleep\n", "the lock")
        host = self.start_host("flock", "ledger.lock", "true")
        lock = f"flock {self.dir}/ledger.lock"
        self.expect_waits({"flock": ("answer", f"{lock} (sleep)")}, host.socket)
        second = self.start(*hold, "cat", stdin=subprocess.PIPE)
        wait_until(lambda: Path(f"/proc/{second.pid}/comm").read_text() == "cat\n", "the lock")
        first.stop()
        self.expect_waits({"flock": ("answer", f"{lock} (cat)")}, host.socket)

    def test_the_file_that_is_synced(self):
        # /tmp may be in memory, where a sync does not wait.
        path = Path(self.execute("mktemp", "-p", "/var/tmp").stdout.strip())
        self.addCleanup(path.unlink)
        host = self.start_host(build_host("waits/syncs.c"), path)
        query = ["-t", "offcpu", "--group", "on", "--tag", "awaits=answer", host.socket]
        root = f"[file {path}]"
        wait_until(lambda: total_under(self.folded(*query), root, "fsync"), "a wait in fsync")

    @unittest.skipUnless(os.access("/dev/fuse", os.W_OK) and harness.IS_ROOT, "needs FUSE as root")
    def test_a_file_system_that_hangs_is_named_and_holds_up_nothing(self):
        host = self.start_host(build_host("waits/hung_files.c", "-w"), privileged=True)
        expected = {
            "read": ("answer", f"file {self.dir}/hung/data"),
            "stat": ("answer", f"file {self.dir}/hung/other"),
        }
        self.expect_waits(expected, host.socket, privileged=True)
        self.expect_waits(expected, "-p", host.pid, privileged=True)


class HostsText(TargetCase):
    RAW = b"a;b\n\x1b[2J\xff\"\\<c>"
    CLEAN = 'a;b\\x0a\\x1b[2J\ufffd"\\<c>'

    def test_a_path_stays_text(self):
        path = os.fsdecode(os.fsencode(self.dir) + b"/" + self.RAW)
        with open(path, "w") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            host = self.start_host("flock", path, "true")
            holder = Path("/proc/self/comm").read_text().strip()
            on = f"flock {self.dir}/{self.CLEAN} ({holder})"
            self.expect_waits({"flock": ("answer", on)}, host.socket)
            self.proftop("record", "-d", 0.3, "-o", "run.proftop", host.socket)
        self.assertIn(f"on {on}]:\n", self.proftop("threads", "run.proftop").stdout)
        report = self.report("-t", "offcpu", "--group", "on", "run.proftop")
        self.assertGreater(report.cum(f"[{on}]"), 0)
        stacks = self.folded("-t", "offcpu", "--group", "on", "--tag", "on=^flock", "run.proftop")
        self.assertTrue(any(stack[0].endswith(f"<c> ({holder})]") for stack in stacks), stacks)

    def test_a_peers_name_and_an_abstract_address_stay_text(self):
        name = f"{self.dir.name}\0\n"
        with socket.socket(socket.AF_UNIX) as server:
            comm = Path("/proc/self/comm")
            self.addCleanup(comm.write_bytes, comm.read_bytes().strip())
            comm.write_bytes(self.RAW)
            server.bind(f"\0{name}")
            server.listen()
            script = f"import socket; s = socket.socket(1); s.connect({chr(0) + name!r}); s.recv(1)"
            host = self.start_host("python3", "-c", script)
            on = f"unix @{self.dir.name}@\\x0a ({self.CLEAN})"
            self.expect_waits({"python3": ("answer", on)}, host.socket)
