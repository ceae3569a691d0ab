"""Wrong usage and bad sources get one line that says what to do; help matches the manuals."""

import os
import re
import shutil
import socket
import threading
import unittest
from pathlib import Path

import workshop
from harness import BUILD, IS_ROOT, PROFTOP, SOURCE, needs


class Usage(workshop.TestCase):
    def test_version(self) -> None:
        self.assertRegex(self.proftop("--version").stdout, r"\Aproftop \d+\.\d+\.\d+\n\Z")

    def test_each_command_lists_only_its_own_options(self) -> None:
        self.assertIn("--sort", self.proftop("report", "--help").stdout)
        self.assertNotIn("--sort", self.proftop("record", "--help").stdout)
        self.assertEqual(self.proftop("help", "serve").stdout, self.proftop("serve", "-h").stdout)

    def test_every_command_takes_tags_and_clock_times(self) -> None:
        commands = re.findall(r"^ +proftop ([a-z]+) ", self.proftop("--help").stdout, re.M)
        self.assertIn("memory", commands)
        for command in commands:
            options = self.proftop(command, "--help").stdout.split()
            self.assertLessEqual({"--tag", "--group", "--from", "--to"}, set(options), command)

    def test_manuals_name_every_option(self) -> None:
        text = self.proftop("--help").stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 80)
        options = re.findall(r"^  (?:-\w,|   ) (--[a-z-]+)", text, re.M)
        self.assertIn("--sample-index", options)
        for path in (SOURCE / "docs/commands.md", BUILD / "docs/man/proftop.1"):
            manual = path.read_text().replace("\\-", "-")
            self.assertEqual([option for option in options if option not in manual], [], path)

    def test_wrong_usage(self) -> None:
        self.write("a.folded", "main 1\n")
        for line, phrase in {
            "--bogus": "unknown option --bogus",
            "record --sort cum a.folded": "of proftop report",
            "record a.folded": "-o",
            "record -o a.png a.folded": ".pb.gz",
            "report": "name a source",
            "report --": "after --",
            "report sleep 1": "put -- before",
            "report -p 1 a.folded": "only one source",
            "report -p self": "number of a process",
            "report a.folded -n": "needs a value",
            "report -n -1 a.folded": "whole number",
            "report --json=yes a.folded": "takes no value",
            "report --sort name a.folded": "flat or cum",
            "report --thread ( a.folded": "regular expression",
            "report -d nan -- true": "seconds",
            "report -d 0 -- true": "seconds",
            "report -d 1 --last 1 -- true": "either",
            "report -d 1 a.folded": "--last",
            "report --hz 1001 -- true": "from 1 to 1000",
            "report --hz 9 a.folded": "already sampled",
            "report --probes cpu,gpu -- true": "offcpu",
            "report --exit-output a.png -- true": ".proftop",
            "report --socket s a.folded": "-- COMMAND",
            "report --normalize a.folded": "--base",
            "convert -o b.svg": "files to read",
        }.items():
            with self.subTest(line):
                self.assert_refused(line.split(), phrase, status=2)

    def test_messages_cannot_drive_the_terminal(self) -> None:
        self.assert_refused(["report", "a\x1b[2J\nb"], r"a\x1b[2J")

    @needs("bash")
    def test_completion(self) -> None:
        script = f"""{(SOURCE / "tui/completion/proftop").read_text()}
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _proftop "$1" "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[*]}}"
        """
        for line, expected in {
            "re": "record report",
            "report --so": "--sort --socket",
            "record --so": "--socket",
            "record -t thr": "threads threadcreate",
        }.items():
            done = self.execute("bash", "-c", script, "bash", PROFTOP, *line.split())
            self.assertEqual(done.stdout.strip(), expected)


class BadSources(workshop.TestCase):
    def bind(self, mode: int = 0o777) -> socket.socket:
        server = socket.socket(socket.AF_UNIX)
        self.addCleanup(server.close)
        server.bind(str(self.dir / "s"))
        (self.dir / "s").chmod(mode)
        return server

    def speak_once(self, words: bytes) -> None:
        def speak() -> None:
            with server.accept()[0] as connection:
                connection.sendall(words)

        server = self.bind()
        server.listen()
        threading.Thread(target=speak, daemon=True).start()

    def test_missing(self) -> None:
        self.assert_refused(["report", "gone.sock"], "gone.sock", "no such")
        self.assert_refused(["gone.sock"], "no such")
        self.assert_refused(["report", "4121"], "-p 4121")
        beyond_the_last = Path("/proc/sys/kernel/pid_max").read_text().strip()
        self.assert_refused(["report", "-p", beyond_the_last], "no process")

    def test_stale_socket(self) -> None:
        self.bind()
        self.assert_refused(["report", "s"], "stale")

    def test_forbidden_socket(self) -> None:
        self.bind(mode=0).listen()
        self.assert_refused(["threads", "s"], "permission denied", "owner")

    def test_socket_of_another_program(self) -> None:
        self.speak_once(b"220 mail ready\r\n")
        self.assert_refused(["report", "s"], "not a proftop stream")

    def test_collector_that_refuses(self) -> None:
        self.speak_once(b'{"type":"hello","version":1}\n{"type":"error","text":"go away"}\n')
        self.assert_refused(["report", "s"], "go away")

    def test_no_terminal_runs_nothing(self) -> None:
        self.assert_refused(["--", "touch", "ran"], "terminal")
        self.assertFalse((self.dir / "ran").exists())

    def test_unwritable_output_runs_nothing(self) -> None:
        self.assert_refused(["record", "-o", "no/a.svg", "--", "touch", "ran"], "no/a.svg")
        self.assertFalse((self.dir / "ran").exists())

    def test_unusable_socket_runs_nothing(self) -> None:
        self.assert_refused(["report", "--socket", "no/s", "--", "touch", "ran"], "no/s")
        self.assert_refused(["report", "--socket", "s" * 120, "--", "touch", "ran"], "shorter")
        self.assertFalse((self.dir / "ran").exists())

    def test_command_that_cannot_run(self) -> None:
        record = ["record", "-o", "a.folded", "--"]
        self.assert_refused([*record, "./missing"], "./missing", status=127)
        self.assert_refused([*record, self.write("plain", "")], "Permission denied", status=126)
        self.assertFalse((self.dir / "a.folded").exists())

    @unittest.skipUnless(IS_ROOT, "needs a second user")
    def test_setuid_command(self) -> None:
        if os.statvfs(self.dir).f_flag & os.ST_NOSUID:
            self.skipTest("/tmp is mounted nosuid")
        os.chmod(shutil.copy("/bin/true", self.dir), 0o4755)
        self.assert_refused(["report", "--", "./true"], "setuid", "-p PID")
