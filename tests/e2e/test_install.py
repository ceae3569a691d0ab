"""What `make install` and `make deb` give works, wherever it is put."""

import re
from pathlib import Path

import workshop
from harness import BUILD, HOSTS, SOURCE, needs

FILES = [
    "bin/proftop",
    "include/proftop.h",
    "lib/libproftop.so",
    "lib/libproftop.so.0",
    "lib/pkgconfig/proftop.pc",
    "libexec/proftop/proftop-collector",
    "share/bash-completion/completions/proftop",
    "share/man/man1/proftop.1",
    "share/man/man3/proftop.3",
]


class Installed(workshop.TestCase):
    # Two makes at once in one folder could trip over each other.
    runs_alone = True

    def make(self, *arguments: str) -> None:
        self.execute("make", "-C", BUILD, *arguments, privileged=True, timeout=self.timeout)

    def assert_does_the_main_job(self, prefix: Path) -> None:
        command = ["record", "-t", "wall", "-o", "-", "--", workshop.program(), 1]
        self.assertRegex(self.execute(prefix / "bin/proftop", *command).stdout, ";nap;")


class Prefix(Installed):
    def install(self, name: str) -> Path:
        """Installs, and then moves the prefix."""
        self.make("install", f"DESTDIR={self.dir}/stage")
        staged = next((self.dir / "stage").glob("**/bin/proftop")).parents[1]
        return staged.rename(self.dir / name)

    def test_files_and_main_job(self) -> None:
        prefix = self.install("my tools:v1")
        found = sorted(
            str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_file()
        )
        self.assertEqual(found, FILES)
        self.assert_does_the_main_job(prefix)
        (prefix / "libexec/proftop/proftop-collector").unlink()
        done = self.execute(prefix / "bin/proftop", "report", "--", "true", status=1)
        self.assertIn("proftop-collector is missing", done.stderr)

    @needs("pkg-config", "readelf")
    def test_program_links_by_pkg_config(self) -> None:
        prefix = self.install("moved")
        env = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
        flags = self.execute("pkg-config", "--cflags", "--libs", "proftop", env=env).stdout.split()
        self.execute("cc", HOSTS / "commands/linked.c", *flags, "-o", "linked", privileged=True)
        self.assertIn("[libproftop.so.0]", self.execute("readelf", "-d", "linked").stdout)
        self.execute("./linked", "own.folded", env=env)
        self.assertIn("main;linked_work", (self.dir / "own.folded").read_text())

    @needs("groff")
    def test_man_pages(self) -> None:
        pages = {}
        for path in (BUILD / "docs/man/proftop.1", SOURCE / "docs/man/proftop.3"):
            done = self.execute(
                "groff", "-man", "-ww", "-Tascii", "-P-cbou", input=path.read_text()
            )
            self.assertEqual(done.stderr, "")
            pages[path.suffix] = done.stdout
        self.assertRegex(pages[".1"], r"(?s)\nKEYS\n.*Space.*\nENVIRONMENT\n")
        functions = re.findall(r"\bproftop_\w+(?=\()", (SOURCE / "probes/proftop.h").read_text())
        self.assertEqual([name for name in functions if f"{name}(" not in pages[".3"]], [])


@needs("dpkg", "dpkg-shlibdeps")
class Package(Installed):
    def test_installs_and_runs(self) -> None:
        self.make("deb", f"DEB_DIR={self.dir}")
        package = next(self.dir.glob("proftop_*.deb"))
        self.assertIn("libcjson", self.execute("dpkg-deb", "-f", package, "Depends").stdout)
        self.execute("mkdir", "root")
        # Into an empty root, which lacks the libraries that this machine has.
        root = [f"--root={self.dir}/root", "--log=/dev/null", "--force-not-root", "--force-depends"]
        self.execute("dpkg", *root, "--install", package)
        self.assert_does_the_main_job(self.dir / "root/usr")
