"""Under a service manager: its filters, its guess of the main process, its stops and restarts."""

import functools
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

from harness import (
    COLLECTOR, LIBRARY, LINK_LIBRARY, STAGE, answers, build_host, is_running, wait_until,
)
from watching import HostCase, collector_of

ONE_LINE = r"\Aproftop: [^\n]*{}[^\n]*; the program runs on unwatched\n\Z"


@functools.cache
def call_numbers():
    macros = subprocess.run(
        ["cc", "-E", "-dM", "-include", "sys/syscall.h", "-xc", "/dev/null"],
        capture_output=True, text=True, check=True,
    ).stdout
    return dict(re.findall(r"#define __NR_(\w+) (\d+)", macros))


def filtered(action, *calls, flags=()):
    numbers = ",".join(call_numbers()[call] for call in calls)
    return [build_host("faults/filtered.c", "-ldl", *flags), action, numbers]


class ServiceCase(HostCase):
    runs = 0

    def preload(self, output=None):
        """Each run has its own socket and file, so that it meets no collector that lingers."""
        self.runs += 1
        self.socket = self.dir / f"{self.runs}.sock"
        self.output = output = output or f"{self.runs}.folded"
        return [
            "env", f"LD_PRELOAD={LIBRARY}", f"PROFTOP_SOCKET={self.socket}",
            f"PROFTOP_OUTPUT={output}",
        ]

    def run_plain(self, *command, **options):
        """Runs few_calls behind the command, and returns its standard error."""
        done = self.execute(*command, build_host("faults/few_calls.c"), **options)
        self.assertEqual(done.stdout, "ok\n")
        return done.stderr

    def assert_profiled(self, *command, **options):
        self.assertEqual(self.run_plain(*command, **options), "")
        self.assertGreater(self.report(self.await_output()).cum("work"), 0)

    def await_output(self):
        wait_until(lambda: not answers(self.socket), "the collector to finish")
        wait_until((self.dir / self.output).exists, "the output")
        wait_until(lambda: not (self.dir / f".{self.output}.keep").exists(), "the last write")
        return self.output

    def namespaces(self, *more):
        command = ["unshare", "--user", "--map-root-user", "--mount", *more]
        if self.execute(*command, "mount", "-t", "tmpfs", "none", "/sys", status=None).returncode:
            self.skipTest("namespaces are forbidden")
        return command

    def write_unit(self, files, name="shop.service"):
        """Lays out a user's service, and returns the start of a command that runs as it."""
        folder = self.dir / ".config/systemd/user"
        shutil.rmtree(folder, ignore_errors=True)
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(f"[Service]\n{text}\n")
        self.group = f"/user@1.service/{name}"
        (self.dir / "cgroup").write_text(f"0::{self.group}\n")
        script = 'mount --bind cgroup /proc/$$/cgroup && SYSTEMD_EXEC_PID=$$ exec "$@"'
        return ["env", "INVOCATION_ID=1", "sh", "-c", script, "sh"]


class InheritedFilters(ServiceCase):
    timeout = 600

    def test_no_forbidden_call_kills_the_host(self):
        program = build_host("faults/few_calls.c")
        # Of the collector's code, only the sanitizers' runtime calls open rather than openat.
        for call in sorted(self.calls_of_ours() & set(call_numbers()) - {"clone", "open"}):
            launcher = filtered("kill", call)
            if self.execute(*launcher, "env", program, status=None).returncode:
                continue
            with self.subTest(call):
                said = self.run_plain(*launcher, *self.preload())
                if said:
                    self.assertRegex(said, ONE_LINE.format(f"system call {call},"))
                else:
                    self.await_output()

    def calls_of_ours(self):
        """All that the sources name, and what libc and libunwind call for the collector."""
        source = Path(__file__).parents[2]
        paths = [*source.glob("probes/**/*.[ch]"), *source.glob("core/**/*.c")]
        text = "".join(path.read_text() for path in paths)
        return set(re.findall(r"(?:SYS_|CALL\()(\w+)", text)) | {"msync", "clock_nanosleep"}

    def test_the_canary_leaves_no_trace(self):
        def prepare():
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
            most = resource.getrlimit(resource.RLIMIT_CORE)[1]
            resource.setrlimit(resource.RLIMIT_CORE, (most, most))

        program = build_host("faults/few_calls.c")
        for action, call in ("kill", "memfd_create"), ("trap", "flock"), ("kill", "prctl"):
            command = [*filtered(action, call), *self.preload(), program, "check"]
            done = self.execute(*command, preexec_fn=prepare)
            self.assertEqual(done.stdout, "ok\n")
            self.assertRegex(done.stderr, ONE_LINE.format(call))
            self.assertEqual(os.listdir(self.dir), [])

    def test_descendants_do_not_complain_again(self):
        said = self.run_plain(*filtered("kill", "flock"), *self.preload(), "env", "env")
        self.assertRegex(said, ONE_LINE.format("flock"))

    def test_a_filter_that_allows_what_is_needed_changes_nothing(self):
        spared = "reboot", "mincore", "pidfd_open", "perf_event_open", "sched_getscheduler"
        for action in "kill", "refuse":
            with self.subTest(action):
                self.assert_profiled(*filtered(action, *spared), *self.preload())

    def test_a_refused_call_is_named(self):
        for call in "socket", "clone", "accept4", "epoll_create1", "sigaltstack":
            with self.subTest(call):
                said = self.run_plain(*filtered("refuse", call), *self.preload())
                self.assertRegex(said, ONE_LINE.format(f"{call}, which proftop needs, fails"))

    def test_a_refusal_that_costs_only_stacks_gets_a_notice(self):
        for call in "process_vm_readv", "memfd_create", "timer_create":
            with self.subTest(call):
                program = build_host("faults/serve_until_eof.c")
                host = self.start(*filtered("refuse", call), *self.preload(), program,
                                  stdin=subprocess.PIPE)
                self.order(host, "work")
                wait_until(lambda: call in self.report(self.socket).stderr, "the notice")
                self.assert_unharmed(host)

    def test_a_filter_set_unseen_before_an_exec(self):
        said = self.run_plain(*self.preload(), *filtered("kill", "memfd_create"))
        self.assertRegex(said, ONE_LINE.format("memfd_create"))
        self.assert_profiled(*self.preload(), *filtered("kill", "flock"))

    def test_a_filter_seen_to_forbid_clone_gets_no_canary(self):
        self.assert_profiled(*self.preload(), *filtered("kill", "clone"), "hooked")

    def test_descendants_under_the_same_filters_hold_no_trial(self):
        # A reaped canary would count among a process's children's page faults.
        def faults_of_children(*more):
            command = [*filtered("kill", "reboot"), *self.preload(), "sh", "-c", '"$@"; :', "sh"]
            stat = self.execute(*command, *more, "cat", "/proc/self/stat").stdout
            return int(stat.rpartition(") ")[2].split()[8])

        self.assertEqual(faults_of_children(), 0)
        self.assertGreater(faults_of_children(*filtered("kill", "swapon")), 0)

    def test_proftop_start(self):
        flags = "-Wl,--no-as-needed", *LINK_LIBRARY
        for call, how in ("flock", []), ("memfd_create", []), ("clone", ["hooked"]):
            done = self.execute(*filtered("kill", call, flags=flags), *how, "start")
            self.assertIn(f"system call {call},", done.stdout)
        done = self.execute(*filtered("kill", "reboot", flags=flags), "start")
        self.assertEqual(done.stdout, "success\n")

    def test_a_unit_that_forbids_clone_gets_no_canary(self):
        many = " ".join(["getpid"] * 1000)
        for name, files in {
            "shop.service": {"shop.service": "SystemCallFilter=~@mount @process"},
            "few.service": {"few.service": "SystemCallFilter=@basic-io \\\n# clone\n @signal"},
            "long.service": {"long.service": f"SystemCallFilter = ~{many} \\\n {many} clone"},
            "a-b@c.service": {
                "a-b@.service": "SystemCallFilter=@system-service\nSystemCallErrorNumber=EPERM",
                "a-.service.d/2.conf": "SystemCallFilter=~clone",
                "a-b@c.service.d/1.conf": "SystemCallFilter=clone",
                "service.d/3.conf": "SystemCallErrorNumber=",
            },
        }.items():
            with self.subTest(name):
                unit = [*self.namespaces(), *self.write_unit(files, name)]
                said = self.run_plain(*unit, *filtered("kill", "clone"), *self.preload())
                self.assertRegex(said, ONE_LINE.format("system call clone,"))

    def test_a_unit_that_allows_clone_is_profiled(self):
        for files in [
            {"shop.service": "SystemCallFilter=@system-service\nSystemCallFilter=~@privileged"},
            {"shop.service": "SystemCallFilter=~clone", "service.d/a.conf": "SystemCallFilter="},
        ]:
            unit = [*self.namespaces(), *self.write_unit(files)]
            self.assert_profiled(*unit, *filtered("kill", "reboot"), *self.preload())


# As PID 1, it runs the launcher, and then lists its own children as systemd does.
MANAGER = """
    mount -t tmpfs none /sys/fs && mkdir -p "/sys/fs/cgroup$GROUP" && cd "/sys/fs/cgroup$GROUP"
    seq 2 200 >cgroup.procs
    if [ "$ANNEX" ]; then mkdir proftop && ln -s "$HOME/annex" proftop/cgroup.procs; fi
    cd && "$@" && read -r children </proc/1/task/1/children
    echo "children: $children."
    read -r _
"""


class ForkingServices(ServiceCase):
    def launch(self, *arguments, unit="Type=forking", annex=""):
        """Returns the manager's children, and the daemon's pid."""
        manager = self.start(
            *self.namespaces("--pid", "--fork", "--mount-proc"), "sh", "-c", MANAGER, "sh",
            *self.write_unit({"shop.service": unit}), *self.preload(),
            build_host("faults/forking_service.c"), "pid", *arguments,
            env={"GROUP": self.group, "ANNEX": annex}, stdin=subprocess.PIPE,
        )
        manager.wait_for_output(".\n")
        pid = self.dir / "pid"
        daemon = wait_until(lambda: pid.exists() and pid.read_text().strip(), "the daemon")
        wait_until(lambda: self.report(self.socket).cum("in_daemon"), "the daemon's samples")
        return re.fullmatch(r"children: (.*)\.\n", manager.output())[1].split(), daemon

    def assert_only_child(self, *arguments):
        children, daemon = self.launch(*arguments)
        self.assertEqual(children, [daemon])

    def test_one_fork(self):
        self.assert_only_child()

    def test_one_fork_and_a_launcher_that_waits(self):
        self.assert_only_child("waits")

    def test_two_forks(self):
        self.assert_only_child("twice", "waits")

    def test_with_a_pid_file_the_collector_is_left_to_the_manager(self):
        children, _ = self.launch(unit="Type=forking\nPIDFile=/run/shop.pid")
        self.assertEqual(len(children), 2)

    def test_the_collector_moves_to_a_group_below_where_it_may(self):
        self.execute("touch", "annex")
        self.launch(annex="yes")
        self.assertEqual((self.dir / "annex").read_text(), "0")


class CrashRecords(ServiceCase):
    def serve(self, output):
        host = self.start_serving(env={"PROFTOP_OUTPUT": output})
        self.order(host, "work")
        return host, collector_of(host.socket)

    def holds_the_crash(self, name):
        done = self.proftop("report", "-n", 0, name, status=None)
        return "after_the_fault" in done.stdout

    def run_normally(self, output):
        self.assertEqual(self.run_normally_saying(output), "")
        self.await_output()

    def run_normally_saying(self, output):
        said = self.execute(*self.preload(output), build_host("faults/few_calls.c")).stderr
        wait_until(lambda: not answers(self.socket), "the collector to finish")
        return said

    def assert_kept(self, collector, extension):
        wait_until(lambda: not is_running(collector), "the collector to go")
        for _ in range(2):
            self.run_normally(f"last.{extension}")
        names = [path.name for path in self.dir.glob(f"*last*.{extension}*")]
        self.assertEqual(sorted(names), [f"last.crash-1.{extension}", f"last.{extension}"])
        self.assertTrue(self.holds_the_crash(f"last.crash-1.{extension}"))
        self.assertFalse(self.holds_the_crash(f"last.{extension}"))

    def test_later_runs_replace_each_other_but_not_a_crash(self):
        for extension in "proftop", "pb.gz", "folded":
            with self.subTest(extension):
                host, collector = self.serve(f"last.{extension}")
                os.write(host.stdin.fileno(), b"crash\n")
                self.assert_kept(collector, extension)

    def test_a_watchdog_aborts_the_collector_too(self):
        host, collector = self.serve("last.folded")
        os.kill(collector, signal.SIGABRT)
        self.assert_kept(collector, "folded")

    def test_the_collector_is_killed_with_the_host(self):
        for extension in "proftop", "folded":
            with self.subTest(extension):
                host, collector = self.serve(f"last.{extension}")
                name = "last.proftop" if extension == "proftop" else "last.partial.folded"
                wait_until(lambda: self.holds_the_crash(name), "a first write")
                self.assertFalse((self.dir / "last.folded").exists())
                os.kill(collector, signal.SIGKILL)
                host.kill()
                self.assert_kept(collector, extension)

    def test_a_stop_is_no_crash(self):
        host, collector = self.serve("last.folded")
        for number in signal.SIGUSR1, signal.SIGRTMIN, signal.SIGTERM:
            os.kill(collector, number)
        wait_until(lambda: not is_running(collector), "the collector to go")
        self.assertTrue(self.holds_the_crash("last.folded"))
        self.run_normally("last.folded")
        self.assertEqual([path.name for path in self.dir.glob("*last*")], ["last.folded"])

    def test_a_run_that_is_still_going_keeps_its_file(self):
        self.serve("last.proftop")
        wait_until(lambda: self.holds_the_crash("last.proftop"), "a first write")
        self.assertRegex(self.run_normally_saying("last.proftop"), r"\A\Z|another run")
        self.assertTrue(self.holds_the_crash("last.proftop"))

    def test_the_first_and_the_latest_crashes_are_kept(self):
        for number in range(1, 11):
            path = self.dir / f"last.crash-{number}.folded"
            path.write_text("old 1\n")
            os.utime(path, (0, 100 if number == 7 else 200 if number > 5 else 0))
        host, collector = self.serve("last.folded")
        host.kill()
        wait_until(lambda: not is_running(collector), "the collector to go")
        self.run_normally("last.folded")
        records = list(self.dir.glob("last.crash-*"))
        self.assertEqual(len(records), 10)
        replaced = [path.name for path in records if path.read_text() != "old 1\n"]
        self.assertEqual(replaced, ["last.crash-7.folded"])


class UnrunnableCollector(ServiceCase):
    def test_a_noexec_mount_is_named(self):
        script = 'mount --bind "$0" "$0" && mount -o remount,bind,noexec "$0" && exec "$@"'
        said = self.run_plain(*self.namespaces(), "sh", "-c", script, COLLECTOR, *self.preload())
        self.assertRegex(said, ONE_LINE.format(f"{STAGE}.*noexec.*ExecPaths="))
