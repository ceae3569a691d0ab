"""Only the owner and root see a host's stacks, and what a host says of itself stays text."""

import gzip
import json
import os
import subprocess
import unittest
from pathlib import Path

from harness import IS_ROOT, LIBRARY, PROFTOP, USER, build_host, wait_until
from watching import HostCase

STRANGER = {"privileged": True, "user": 54321, "group": 54321, "extra_groups": []}


@unittest.skipUnless(IS_ROOT, "needs two users")
class Strangers(HostCase):
    def test_the_default_socket_is_private(self):
        host = self.start(build_host("faults/serve_until_eof.c"), env={"LD_PRELOAD": LIBRARY}, stdin=subprocess.PIPE)
        path = self.dir / "proftop" / f"{host.pid}.sock"
        wait_until(path.exists, "the default socket")
        self.assertEqual((path.parent.stat().st_mode & 0o777, path.stat().st_mode & 0o777), (0o700, 0o600))
        self.assertTrue(self.threads(path, privileged=True))

    def test_a_stranger_cannot_view_even_if_the_mode_lets_them_in(self):
        host = self.start_serving()
        self.assertRegex(self.execute(PROFTOP, "threads", host.socket, status=1, **STRANGER).stderr, "permission denied")
        host.socket.chmod(0o777)
        done = self.execute("socat", "-u", f"UNIX-CONNECT:{host.socket}", "-", **STRANGER)
        self.assertEqual([json.loads(line)["type"] for line in done.stdout.splitlines()], ["hello", "error"])
        self.assertNotIn("serve_until", done.stdout)

    def test_a_stranger_cannot_join_a_root_collector(self):
        # A host trusts root's collector, so here it is the collector that must refuse.
        host = self.start_serving(privileged=True)
        host.socket.chmod(0o777)
        settings = {"LD_PRELOAD": LIBRARY, "PROFTOP_SOCKET": host.socket}
        stranger = self.start(build_host("faults/serve_until_eof.c"), env=settings, stdin=subprocess.PIPE, **STRANGER)
        self.order(stranger, "work")
        self.assertEqual({thread["pid"] for thread in self.threads(host.socket, privileged=True)}, {host.pid})
        self.assertEqual(self.report(host.socket, privileged=True).cum("after_the_fault"), 0)
        self.assert_unharmed(stranger)

    def test_a_planted_collector_gets_no_stacks(self):
        os.chmod(self.dir, 0o777)
        planted = self.start_serving(**STRANGER)
        planted.socket.chmod(0o777)
        settings = {"LD_PRELOAD": LIBRARY, "PROFTOP_SOCKET": planted.socket}
        for is_root in False, True:
            victim = self.start(build_host("faults/serve_until_eof.c"), env=settings, stdin=subprocess.PIPE, privileged=is_root)
            self.order(victim, "work")
            self.assertIn("belongs to another user", victim.output())
            self.assertNotIn("proftop-ring", Path(f"/proc/{victim.pid}/maps").read_text())
            self.assert_unharmed(victim)

    def test_a_planted_default_folder_is_not_used(self):
        target = self.dir / "theirs"
        target.mkdir(0o777)
        os.chmod(target, 0o777)
        (self.dir / f"proftop-{USER.pw_uid}").symlink_to(target)
        done = self.execute("/bin/echo", "ok", env={"LD_PRELOAD": LIBRARY, "XDG_RUNTIME_DIR": None})
        self.assertIn("not private", done.stderr)
        self.assertEqual((done.stdout, list(target.iterdir())), ("ok\n", []))

    def test_a_setuid_host_ignores_the_settings(self):
        program = self.dir / "setuid"
        flags = [f"-L{LIBRARY.parent}", f"-Wl,-rpath,{LIBRARY.parent}", "-Wl,--no-as-needed", "-lproftop"]
        program.write_bytes(build_host("faults/serve_until_eof.c", *flags).read_bytes())
        os.chown(program, STRANGER["user"], 0)
        program.chmod(0o4755)
        os.chmod(self.dir, 0o777)
        host = self.start(program, env={"PROFTOP_SOCKET": self.dir / "s.sock"}, stdin=subprocess.PIPE)
        self.order(host, "work")
        if f"\t{STRANGER['user']}\t" not in Path(f"/proc/{host.pid}/status").read_text():
            self.skipTest("setuid has no effect here")
        self.assertFalse((self.dir / "s.sock").exists())


class NamesAreData(HostCase):
    THREAD = 'a;b\\x0a\\x1b[31m\ufffd"\\<'

    def test_strange_names_stay_text_everywhere(self):
        program = self.dir / os.fsdecode(b"p\n\x1b[2J;\xff")
        renaming = ["objcopy", "--redefine-sym", os.fsdecode(b"after_the_fault=f;n\n\x1b]0\xfe")]
        subprocess.run([*renaming, "--strip-debug", build_host("faults/serve_until_eof.c"), program], check=True)
        host = self.start_host(program, stdin=subprocess.PIPE)
        self.order(host, "rename")
        self.order(host, "work")
        self.assertIn(self.THREAD, [thread["name"] for thread in self.threads(host.socket)])
        self.assertGreater(self.report(host.socket).cum("f;n\\x0a\\x1b]0\ufffd"), 0)

        files = [self.dir / f"out{extension}" for extension in (".folded", ".json", ".svg", ".txt", ".proftop")]
        self.proftop("record", "--group", "thread", *(word for path in files for word in ("-o", path)), host.socket)
        outputs = [gzip.decompress(path.read_bytes()) if path.suffix == ".proftop" else path.read_bytes() for path in files]
        outputs += [self.proftop(command, host.socket).stdout.encode() for command in ("threads", "report")]
        for output in outputs:
            self.assertNotRegex(output.decode("utf-8"), r"[\x00-\x08\x0b-\x1f\x7f]")
        for line in files[0].read_text().splitlines():
            self.assertRegex(line, r"^\[[^;]+\];.* \d+$")
        self.assertIn(";main;", files[0].read_text())
