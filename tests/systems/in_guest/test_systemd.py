"""The package and the units of docs/production.md, under a real systemd."""

import json
import pwd
import re
import shutil
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path

from guest_case import GuestCase
from harness import BUILD, CACHE, SOURCE, answers, build_host, wait_until

MANUAL = (SOURCE / "docs/production.md").read_text()
UNITS = Path("/etc/systemd/system")
SOCKET = Path("/run/shop/proftop.sock")
STATE = Path("/var/lib/shop")
PID_FILE = Path("/run/shop/pid")


def from_manual(*starts):
    """The settings that the manual gives in its running text."""
    return [re.search(f"`({re.escape(start)}[^`]*)`", MANUAL)[1] for start in starts]


class Service(GuestCase):
    @classmethod
    def setUpClass(cls):
        for command in (
            ["make", "-C", BUILD, "deb", f"DEB_DIR={CACHE}"],
            ["sh", "-c", f"dpkg --install {CACHE}/proftop_*.deb"],
            ["systemd-sysusers", "--inline", "u shop -"],
        ):
            done = subprocess.run(command, capture_output=True, text=True)
            assert done.returncode == 0, done.stdout + done.stderr

    def setUp(self):
        self.set_kernel("yama/ptrace_scope", 1)
        self.set_kernel("perf_event_paranoid", 3)
        for path, text in re.findall(r"```ini\n# (\S+)\n(.*?)```", MANUAL, re.S):
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).write_text(text)
        self.systemctl("daemon-reload")
        self.addCleanup(shutil.rmtree, STATE, ignore_errors=True)
        self.addCleanup(self.systemctl, "reset-failed")
        self.addCleanup(self.systemctl, "stop", "shop", "shop-proftop")

    def systemctl(self, *arguments):
        return self.execute("systemctl", *arguments, privileged=True).stdout.strip()

    def property(self, name):
        return self.systemctl("show", "--value", "-p", name, "shop")

    def start_shop(self, *settings, source="faults/forking_service.c", arguments=None, user="shop"):
        shutil.copy(build_host(source), "/usr/bin/shop")
        arguments = f"{PID_FILE} stays" if arguments is None else arguments
        lines = ["[Service]", f"User={user}", f"ExecStart=/usr/bin/shop {arguments}"]
        (UNITS / "shop.service").write_text("\n".join([*lines, *settings, ""]))
        self.systemctl("daemon-reload")
        self.systemctl("start", "shop")
        wait_until(lambda: answers(SOCKET), "the socket")

    def as_shop(self, *arguments, **options):
        user = pwd.getpwnam("shop")
        identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        return self.execute("/usr/bin/proftop", *arguments, **identity, **options).stdout

    def assert_is_watched(self):
        wall = self.as_shop("record", "-t", "wall", "-d", 3, "-o", "-", SOCKET)
        self.assertIn("main;in_daemon", wall)
        self.assertRegex(wall, "main;usleep;.*nanosleep")

    def assert_stops_cleanly(self):
        self.systemctl("stop", "shop")
        self.assertEqual(self.property("Result"), "success")
        self.assertFalse(Path("/sys/fs/cgroup/system.slice/shop.service").exists())

    def test_the_drop_in_keeps_a_history_for_its_user_and_root(self):
        self.start_shop()
        self.assert_is_watched()
        record = ["record", "--last", 600, "-o", "incident.proftop", SOCKET]
        self.execute("/usr/bin/proftop", *record, privileged=True)
        self.assertGreater(self.report("incident.proftop", privileged=True).cum("in_daemon"), 0)
        self.assert_refused(["report", SOCKET], str(SOCKET))
        self.assert_stops_cleanly()

    def test_a_hardened_service_is_watched(self):
        self.start_shop(
            *from_manual("SystemCallFilter=@"),
            "PrivateTmp=yes", "ProtectSystem=strict", "ProtectHome=yes", "NoNewPrivileges=yes",
            "MemoryDenyWriteExecute=yes", "SystemCallArchitectures=native", "LockPersonality=yes",
            "RestrictAddressFamilies=AF_UNIX", "PrivateDevices=yes", "ProtectProc=invisible",
            "NoExecPaths=/", "ExecPaths=/usr/bin/shop /usr/lib /usr/libexec/proftop",
        )
        self.assert_is_watched()
        self.assert_stops_cleanly()

    def test_a_filter_that_kills_for_our_calls_leaves_it_running_unwatched(self):
        self.start_shop()
        for calls in "flock", "@process":
            with self.subTest(calls):
                kept = "SystemCallFilter=execve wait4 waitid exit exit_group"
                with open(UNITS / "shop.service", "a") as unit:
                    unit.write(f"SystemCallFilter=\nSystemCallFilter=~{calls}\n{kept}\n")
                    unit.write(f"StandardError=truncate:{self.dir}/errors\n")
                self.systemctl("daemon-reload")
                self.systemctl("restart", "shop")
                wait_until(PID_FILE.exists, "the service to reach its work")
                self.assertIn("runs on unwatched", (self.dir / "errors").read_text())
                self.assertEqual(self.property("ActiveState"), "active")

    def test_serve_outlives_a_restart(self):
        def scrape():
            with suppress(OSError), urllib.request.urlopen("http://127.0.0.1:6060/metrics") as page:
                return "proftop_cpu_seconds_total" in page.read().decode()

        self.start_shop()
        self.systemctl("start", "shop-proftop")
        wait_until(scrape, "the first scrape")
        self.systemctl("restart", "shop")
        profile = "http://127.0.0.1:6060/debug/pprof/profile?seconds=2&debug=1"

        def has_samples():
            with suppress(OSError), urllib.request.urlopen(profile) as page:
                return b"in_daemon" in page.read()

        wait_until(has_samples, "a profile of the new process")
        self.assertEqual(self.systemctl("show", "--value", "-p", "NRestarts", "shop-proftop"), "0")

    def test_a_crash_is_kept_past_the_restart(self):
        self.start_shop(*from_manual("StateDirectory=", "Environment=PROFTOP_OUTPUT="),
                        "Restart=always")
        self.assert_is_watched()
        self.execute("kill", "-SEGV", self.property("MainPID"), privileged=True)
        crash = STATE / "last.crash-1.proftop"
        wait_until(crash.exists, "the record of the crash")
        self.assertGreater(self.report(crash, privileged=True).cum("in_daemon"), 0)

    def test_a_condition_saves_an_incident(self):
        (when,) = from_manual('Environment="PROFTOP_WHEN=')
        self.start_shop(*from_manual("StateDirectory=", "Environment=PROFTOP_INCIDENTS="), when,
                        source="answers/cpu_split.c", arguments="1000")
        wait_until(lambda: any("cpu>90%" in each.read_text() for each in STATE.glob("*/*.txt")))

    def check_forking(self, user, *settings):
        for arguments in "", "twice", "waits":
            with self.subTest(arguments):
                self.start_shop("Type=forking", *settings, arguments=f"{PID_FILE} {arguments}",
                                user=user)
                wait_until(lambda: PID_FILE.exists() and PID_FILE.read_text())
                self.assertEqual(self.property("MainPID"), PID_FILE.read_text().strip())
                report = self.report("-d", 2, SOCKET, privileged=True)
                self.assertGreater(report.cum("in_daemon"), 0)
                self.assert_stops_cleanly()

    def test_a_forking_service_of_root_keeps_its_main_process(self):
        self.check_forking("root")

    def test_a_forking_service_of_a_user_keeps_its_main_process(self):
        self.check_forking("shop")

    def test_a_forking_service_with_its_own_cgroup_keeps_its_main_process(self):
        self.check_forking("shop", "Delegate=yes")

    def test_a_cpu_quota_is_named_as_the_cause(self):
        self.start_shop("CPUQuota=30%", source="answers/cpu_split.c", arguments="1000")
        findings = json.loads(self.as_shop("why", "--json", "-d", 20, SOCKET, status=None))
        self.assertEqual(findings[0]["kind"], "throttled", findings)
        limits = json.loads(self.as_shop("memory", "--json", SOCKET))["cgroup_cpu"]
        self.assertAlmostEqual(limits["quota_cores"], 0.3)
        self.assertGreater(limits["throttled_periods"], limits["periods"] / 2)

    def test_a_memory_limit_is_foreseen_and_the_kill_is_recorded(self):
        output = from_manual("StateDirectory=", "Environment=PROFTOP_OUTPUT=")
        self.start_shop("MemoryMax=96M", *output, source="faults/eats_memory.c", arguments="")
        findings = json.loads(self.as_shop("why", "--json", "-d", 12, SOCKET, status=None))
        self.assertEqual((findings[0]["kind"], findings[0]["function"]), ("leak", "keep_forever"))
        self.assertIn("limit", findings[0]["summary"])
        limits = json.loads(self.as_shop("memory", "--json", SOCKET))["cgroup_memory"]
        self.assertEqual(limits["limit"], 96 << 20)
        wait_until(lambda: self.property("Result") == "oom-kill", "the kernel to kill it")
        wait_until(lambda: self.property("ActiveState") == "failed", "the service to end")
        heap = self.report("-t", "heap", STATE / "last.proftop", privileged=True)
        self.assertGreater(heap.cum("keep_forever"), 48 << 20)
